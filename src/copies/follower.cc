#include "src/copies/follower.h"

#include <algorithm>

#include "src/ir/tensor_memory.h"
#include "src/launch/kernel_report.h"
#include "src/origin/element_map.h"

namespace atomcheck {
namespace {

bool IsFrom(Tag tag, uint64_t element) {
  return tag.payload() == element && tag.kind() == Tag::Kind::kOrigin;
}

const GlobalBuffer* BufferAt(uint64_t address, const std::vector<GlobalBuffer>& buffers) {
  const auto found = std::ranges::find_if(buffers, [&](const GlobalBuffer& buffer) {
    return address - buffer.address < static_cast<uint64_t>(buffer.size_bytes);
  });
  return found == buffers.end() ? nullptr : &*found;
}

std::string GlobalName(uint64_t address, const std::vector<GlobalBuffer>& buffers) {
  const GlobalBuffer* buffer = BufferAt(address, buffers);
  if (!buffer) return Cat("global address 0x", Hex(address, 16));
  return ElementMap(*buffer).NameOf(static_cast<int64_t>(address - buffer->address));
}

// "line 40 (matmul.py:12)".
std::string LineText(const PtxInstruction& instruction, const PtxFile& ptx) {
  const std::optional<SourceLine> source = ptx.PlaceOf(instruction).source;
  return Cat("line ", instruction.location.line,
             source ? Cat(" (", Split(source->file, '/').back(), ':', source->line, ')') : "");
}

std::string PlaceText(const Landing& landing, int64_t byte, int64_t element_bits,
                      const std::vector<GlobalBuffer>& buffers) {
  const uint64_t address = landing.address + byte;
  switch (landing.space) {
    case Space::kGlobal:
      return GlobalName(address, buffers);
    case Space::kShared:
      return Cat("shared+", address);
    case Space::kRegisters:
      return Cat(address == 0 ? "" : Cat("byte ", address, " of "),
                 landing.name ? landing.name->name : "a register", " of thread ", landing.thread);
    case Space::kTensorMemory:
      return "tmem " + TmemPlaceText(landing.address * kTmemCellBits + byte * kByteBits);
    default:
      return Cat("the MMA's ", landing.operand, '(', landing.address, ',',
                 landing.thread + byte * kByteBits / element_bits, ')');
  }
}

}  // namespace

ElementFollower::ElementFollower(const std::vector<uint64_t>& elements) {
  for (const uint64_t element : elements) ways_[element];
}

std::optional<uint64_t> ElementFollower::Way::source() const {
  if (!last_write || last_write->tag.kind() != Tag::Kind::kOrigin) return std::nullopt;
  return last_write->tag.payload();
}

std::vector<uint64_t> ElementFollower::WithSources() const {
  std::vector<uint64_t> elements;
  for (const auto& [element, way] : ways_) {
    elements.push_back(element);
    if (const std::optional<uint64_t> source = way.source()) elements.push_back(*source);
  }
  return elements;
}

void ElementFollower::OnRestart() {
  for (auto& [element, way] : ways_) way = {};
}

void ElementFollower::OnLanding(const Executed& executed, const Landing& landing) {
  for (auto& [element, way] : ways_) {
    if (landing.space == Space::kGlobal && element - landing.address < landing.tags.size())
      way.last_write = {executed.instruction, executed.block,
                        landing.tags[element - landing.address]};
    for (size_t byte = 0; byte < landing.tags.size(); ++byte) {
      if (!IsFrom(landing.tags[byte], element)) continue;
      auto hop = std::ranges::find(way.hops, executed.instruction, &Hop::instruction);
      if (hop == way.hops.end()) {
        hop = way.hops.insert(hop, {executed.instruction, landing, static_cast<int64_t>(byte)});
        hop->first.tags = {};
      }
      ++hop->count;
    }
  }
}

std::string ElementFollower::HopsText(uint64_t element, const PtxFile& ptx,
                                      const std::vector<GlobalBuffer>& buffers) const {
  const GlobalBuffer* buffer = BufferAt(element, buffers);
  const int64_t element_bits = buffer && buffer->tensor ? buffer->tensor->type.bits : kByteBits;
  std::string text;
  for (const Hop& hop : ways_.at(element).hops) {
    text += Cat("  ", LineText(*hop.instruction, ptx), ", ", hop.instruction->mnemonic, ": ",
                PlaceText(hop.first, hop.byte, element_bits, buffers),
                hop.first.block == 0 ? "" : Cat(" in block ", hop.first.block),
                hop.count == 1 ? "" : Cat(", and ", Count(hop.count - 1, "more time")), '\n');
  }
  return text;
}

std::string ElementFollower::Text(uint64_t element, const PtxFile& ptx,
                                  const std::vector<GlobalBuffer>& buffers) const {
  const Way& way = ways_.at(element);
  const std::string name = GlobalName(element, buffers);
  std::string text;
  if (!way.hops.empty()) text = Cat(name, " goes to\n", HopsText(element, ptx, buffers));
  if (!way.last_write) return text.empty() ? Cat("no copy moves ", name, '\n') : text;
  const Write& write = *way.last_write;
  text += Cat(name, " is last written at ", LineText(*write.instruction, ptx), " by block ",
              write.block);
  const std::optional<uint64_t> source = way.source();
  if (!source) return text + ", with a value that is not a copy\n";
  text += Cat(", with a copy of ", GlobalName(*source, buffers));
  if (*source == element || !ways_.contains(*source)) return text + '\n';
  return Cat(text, ", which goes to\n", HopsText(*source, ptx, buffers));
}

std::vector<uint64_t> WithTheirSources(const std::vector<uint64_t>& elements,
                                       PreparedLaunch& prepared) {
  if (elements.empty() || !FindFaults(prepared.program()).empty()) return elements;
  ElementFollower follower(elements);
  RunPtx(prepared.ptx(), prepared.Launch(), {.observer = &follower});
  return follower.WithSources();
}

}  // namespace atomcheck
