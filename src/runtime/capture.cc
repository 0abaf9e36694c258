#include "src/runtime/capture.h"

#include <algorithm>
#include <bit>
#include <cstring>
#include <set>

#include "src/base/files.h"
#include "src/catalogue/tables.h"
#include "src/document/writer.h"
#include "src/launch/arguments.h"
#include "src/toml/values.h"

namespace atomcheck {
namespace {

constexpr size_t kWordBytes = 4, kAddressBytes = 8;
// A kernel may be given a pointer outside its allocation, and add an offset to it.
constexpr uint64_t kFarthestStrayBytes = uint64_t{1} << 30;

int64_t SignedValue(std::string_view bytes) {
  uint64_t bits = 0;
  std::memcpy(&bits, bytes.data(), bytes.size());
  const size_t spare_bits = (sizeof bits - bytes.size()) * kByteBits;
  return static_cast<int64_t>(bits << spare_bits) >> spare_bits;
}

std::string_view BytesIn(const GlobalBuffer& buffer) {
  return {reinterpret_cast<const char*>(buffer.data), static_cast<size_t>(buffer.size_bytes)};
}

std::string_view WithoutLastZeros(std::string_view bytes) {
  return bytes.substr(0, bytes.find_last_not_of('\0') + 1);
}

// One launch's document. A buffer is in it if an argument, a variable that has changed, or the data
// of a buffer that is in it holds its address.
class CapturedLaunch {
 public:
  explicit CapturedLaunch(const KernelLaunch& launch) : launch_(launch) {
    for (const GlobalBuffer& buffer : launch.buffers) {
      if (buffer.size_bytes > 0) buffers_[buffer.address] = &buffer;
    }
    for (size_t i = 0; i < launch.arguments.size(); ++i)
      arguments_.push_back(
          ArgumentOf(VariableAt(launch.entry->parameters[i].index), launch.arguments[i]));
    for (const auto& [index, address] : launch.variable_addresses) {
      if (!buffers_.contains(address)) continue;
      const GlobalBuffer& buffer = *buffers_.at(address);
      const std::string first = LeadingBytesOf(VariableAt(index), launch.variable_addresses);
      if (WithoutLastZeros(BytesIn(buffer)) != WithoutLastZeros(first)) Reach(buffer);
    }
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows on the way.
    for (size_t i = 0; i < reached_.size(); ++i) FollowPointersIn(*reached_[i]);
  }

  // Writes the data, and gives the document.
  std::string Write(const std::filesystem::path& stem, const std::string& ptx_file) const {
    DocumentWriter out;
    out.SetArchitecture(*launch_.architecture);
    out.SetType(FindType("u8"));
    for (const GlobalBuffer* buffer : reached_) out.Add(WriteTensor(*buffer, stem));
    for (const MapDecl& map : maps_) out.Add(map);
    KernelDecl kernel{.file = ptx_file,
                      .name = launch_.entry->name,
                      .grid = {launch_.grid.begin(), launch_.grid.end()},
                      .block = {launch_.block.begin(), launch_.block.end()},
                      .shared_bytes = launch_.dynamic_shared_bytes,
                      .arguments = arguments_};
    if (launch_.cluster != Dim3{1, 1, 1})
      kernel.cluster = {launch_.cluster.begin(), launch_.cluster.end()};
    out.Add(kernel);
    return out.Text();
  }

 private:
  const PtxVariable& VariableAt(uint32_t index) const { return launch_.module->variables[index]; }

  static std::string NameOf(const GlobalBuffer& buffer) {
    std::string name = buffer.name;
    std::ranges::replace_if(name, std::not_fn(IsNameCharacter), '_');
    return name;
  }

  void Reach(const GlobalBuffer& buffer) {
    if (is_reached_.insert(&buffer).second) reached_.push_back(&buffer);
  }

  // In or near a buffer, which is then reached.
  std::optional<ArgumentDecl::Address> PointerOf(uint64_t address) {
    const auto next = buffers_.upper_bound(address);
    const GlobalBuffer* nearest = nullptr;
    uint64_t distance_bytes = kFarthestStrayBytes;
    if (next != buffers_.end() && next->first - address < distance_bytes) {
      nearest = next->second;
      distance_bytes = next->first - address;
    }
    if (next != buffers_.begin()) {
      const GlobalBuffer* const before = std::prev(next)->second;
      if (address - before->address < before->size_bytes + distance_bytes) nearest = before;
    }
    if (!nearest) return std::nullopt;
    Reach(*nearest);
    return ArgumentDecl::Address{NameOf(*nearest),
                                 static_cast<int64_t>(address - nearest->address)};
  }

  std::optional<ArgumentDecl::Map> MapIn(std::string_view bytes) {
    std::optional<TensorMap> map = IsTensorMap(bytes) ? DecodeTensorMap(bytes) : std::nullopt;
    if (!map || EncodeTensorMap(*map) != bytes) return std::nullopt;
    const auto start = PointerOf(static_cast<uint64_t>(map->address_bytes.constant().value()));
    if (!start) return std::nullopt;
    map->name = Cat("map_", maps_.size() + 1);
    map->address_bytes = start->offset_bytes;
    maps_.push_back({.map = *map, .addressed_tensor = start->name});
    return ArgumentDecl::Map{map->name};
  }

  // PTX does not tell a struct's fields, so all but its maps and pointers are ints.
  ArgumentDecl::Struct FieldsOf(const PtxVariable& parameter, std::string_view bytes) {
    const size_t whole_bytes = bytes.size();
    const auto fits = [&](size_t align_bytes) {
      return whole_bytes % align_bytes == 0 && bytes.size() % align_bytes == 0;
    };
    ArgumentDecl::Struct fields;
    const auto add = [&](auto value, size_t size_bytes) {
      fields.push_back({.value = std::move(value)});
      bytes.remove_prefix(size_bytes);
    };
    while (!bytes.empty()) {
      const bool may_be_map =
          fits(MapAlignBytes(parameter)) && std::ssize(bytes) >= kTensorMapBytes;
      if (const auto map = may_be_map ? MapIn(bytes.substr(0, kTensorMapBytes)) : std::nullopt) {
        add(*map, kTensorMapBytes);
      } else if (const auto pointer = fits(kAddressBytes)
                                          ? PointerOf(SignedValue(bytes.substr(0, kAddressBytes)))
                                          : std::nullopt) {
        add(*pointer, kAddressBytes);
      } else if (fits(kWordBytes)) {
        add(ArgumentDecl::Number{Expr(SignedValue(bytes.substr(0, kWordBytes)))}, kWordBytes);
      } else {
        add(ArgumentDecl::Number{Expr(SignedValue(bytes.substr(0, 1))), FindType("s8")}, 1);
      }
    }
    return fields;
  }

  ArgumentDecl ArgumentOf(const PtxVariable& parameter, std::string_view bytes) {
    if (parameter.is_array) {
      const ArgumentDecl::Struct fields = FieldsOf(parameter, bytes);
      if (fields.size() == 1 && std::holds_alternative<ArgumentDecl::Map>(fields[0].value))
        return fields[0];
      // In an inner list a number is an int, however the kernel loads it.
      return {.value = ArgumentDecl::Struct(1, {.value = fields})};
    }
    if (bytes.size() > kAddressBytes)
      throw InputError(Cat("--capture cannot write a parameter of type .", parameter.type));
    const int64_t bits = SignedValue(bytes);
    if (parameter.type == PtxType::kF32)
      return {.value =
                  ArgumentDecl::Number{double{std::bit_cast<float>(static_cast<int32_t>(bits))}}};
    if (parameter.type == PtxType::kF64)
      return {.value = ArgumentDecl::Number{std::bit_cast<double>(bits)}};
    if (const auto pointer = bytes.size() == kAddressBytes ? PointerOf(bits) : std::nullopt)
      return {.value = *pointer};
    return {.value = ArgumentDecl::Number{Expr(bits)}};
  }

  // The first and the end of each.
  std::vector<std::vector<int64_t>> WrittenRanges(const GlobalBuffer& buffer) const {
    std::vector<std::vector<int64_t>> ranges;
    int64_t first = 0;
    launch_.written_bytes.at(buffer.address)
        ->ForEachGap(0, buffer.size_bytes, [&](int64_t gap, int64_t end) {
          if (gap > first) ranges.push_back({first, gap});
          first = end;
        });
    if (first < buffer.size_bytes) ranges.push_back({first, buffer.size_bytes});
    return ranges;
  }

  std::string_view DataOf(const GlobalBuffer& buffer) const {
    const std::vector<std::vector<int64_t>> ranges = WrittenRanges(buffer);
    return BytesIn(buffer).substr(0, ranges.empty() ? 0 : ranges.back()[1]);
  }

  // A stored map has its tensor's address as a plain pointer too.
  void FollowPointersIn(const GlobalBuffer& buffer) {
    const std::string_view data = DataOf(buffer);
    captured_bytes_ += std::ssize(data);
    if (captured_bytes_ > kMostCapturedBytes)
      throw InputError("--capture writes at most 1 GiB of data for a launch; run a smaller size");
    for (size_t at = -buffer.address % kAddressBytes; at + kAddressBytes <= data.size();
         at += kAddressBytes)
      PointerOf(SignedValue(data.substr(at, kAddressBytes)));
  }

  TensorDecl WriteTensor(const GlobalBuffer& buffer, const std::filesystem::path& stem) const {
    TensorDecl tensor{.name = NameOf(buffer),
                      .layout = TensorLayout::From(Layout(buffer.size_bytes, 1)),
                      .address_bytes = static_cast<int64_t>(buffer.address)};
    const std::filesystem::path file = Cat(
        stem.string(), '.', std::ranges::find(reached_, &buffer) - reached_.begin() + 1, ".bin");
    const std::vector<std::vector<int64_t>> ranges = WrittenRanges(buffer);
    if (!ranges.empty()) {
      WriteFileAtomically(file, WithoutLastZeros(DataOf(buffer)));
      Put(tensor.source, "data", file.filename().string());
    }
    if (ranges.size() != 1 || ranges[0] != std::vector<int64_t>{0, buffer.size_bytes})
      Put(tensor.source, "written", ranges);
    for (const auto& [index, address] : launch_.variable_addresses) {
      if (address == buffer.address) Put(tensor.source, "variable", VariableAt(index).name);
    }
    return tensor;
  }

  const KernelLaunch& launch_;
  std::map<uint64_t, const GlobalBuffer*> buffers_;
  std::vector<const GlobalBuffer*> reached_;
  std::set<const GlobalBuffer*> is_reached_;
  std::vector<MapDecl> maps_;
  std::vector<ArgumentDecl> arguments_;
  int64_t captured_bytes_ = 0;
};

}  // namespace

Capture::Capture(const std::string& folder) : folder_(folder) { CreateDirectories(folder); }

void Capture::Write(int64_t number, const PtxFile& ptx, const KernelLaunch& launch) {
  const CapturedLaunch captured(launch);
  const auto [file, is_new] =
      ptx_files_.try_emplace(ptx.name(), Cat("module_", ptx_files_.size() + 1, ".ptx"));
  if (is_new) WriteFileAtomically(folder_ / file->second, ptx.text());
  const std::filesystem::path stem = folder_ / Cat("launch_", number);
  WriteFileAtomically(stem.string() + ".toml", captured.Write(stem, file->second));
}

}  // namespace atomcheck
