#include "src/origin/statement.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

#include "src/base/text.h"

namespace atomcheck {
namespace {

class StatementBinder {
 public:
  StatementBinder(BoundStatement& statement, std::span<TrackedBuffer> buffers)
      : statement_(statement), buffers_(buffers) {}

  BoundTerm Element(const EnsureTerm& term) {
    const auto tracked = std::ranges::find_if(buffers_, [&](const TrackedBuffer& candidate) {
      return candidate.buffer->name == term.name && candidate.buffer->tensor;
    });
    if (tracked == buffers_.end()) throw std::logic_error("a statement names no buffer's tensor");
    BoundTerm element{.buffer = tracked - buffers_.begin()};
    for (const EnsureTerm& subscript : term.subscripts) {
      const int64_t extent = tracked->map.shape().at(element.subscripts.size());
      element.subscripts.push_back(subscript.subscripts.empty() ? Index(subscript.name, extent)
                                                                : Lookup(subscript));
    }
    return element;
  }

 private:
  BoundTerm Index(const std::string& name, int64_t extent) {
    auto& indices = statement_.indices;
    const size_t index =
        std::ranges::find(indices, name, &BoundStatement::Index::name) - indices.begin();
    if (index == indices.size()) indices.push_back({name, extent});
    if (indices[index].extent != extent) {
      throw InputError(Cat("the index `", name, "` has both ", indices[index].extent, " and ",
                           extent, " values"),
                       statement_.source->location);
    }
    return {.index = index};
  }

  BoundTerm Lookup(const EnsureTerm& term) {
    BoundTerm element = Element(term);
    TrackedBuffer& tracked = buffers_[*element.buffer];
    const GlobalBuffer& buffer = *tracked.buffer;
    if (buffer.initial != InitialData::kGiven) {
      statement_.obstacle = Cat("it looks up in ", buffer.name,
                                ", whose entries are not given; load them with --load");
    } else if (buffer.data != nullptr && tracked.table.empty()) {
      tracked.table.assign(buffer.data, buffer.data + buffer.size_bytes);
    }
    return element;
  }

  BoundStatement& statement_;
  std::span<TrackedBuffer> buffers_;
};

// The right side means what its tensors hold at the launch.
void FindWrittenOperand(const BoundTerm& term, BoundStatement& statement,
                        std::span<const TrackedBuffer> buffers) {
  if (!term.buffer) return;
  const TrackedBuffer& tracked = buffers[*term.buffer];
  const bool is_another_output = tracked.is_output && term.buffer != statement.left.buffer;
  if (is_another_output || tracked.buffer->initial == InitialData::kUnwritten) {
    statement.obstacle = Cat("its right side has ", tracked.buffer->name,
                             ", which the kernel is to write; state it in terms of the inputs");
  }
  for (const BoundTerm& subscript : term.subscripts)
    FindWrittenOperand(subscript, statement, buffers);
}

Int TableEntry(const TrackedBuffer& tracked, std::span<const int64_t> coordinate) {
  if (tracked.table.empty()) return 0;
  const int bits = BitsOf(tracked.type);
  uint64_t entry = 0;
  std::memcpy(&entry,
              &tracked.table.at(tracked.map.FirstBitOf(tracked.map.SlotOf(coordinate)) / kByteBits),
              bits / kByteBits);
  const bool is_negative = IsSignedInteger(tracked.type) && entry >> (bits - 1) != 0;
  return Int{entry} - (is_negative ? Int{1} << bits : 0);
}

}  // namespace

bool BoundTerm::Mentions(size_t wanted_index) const {
  if (!buffer) return index == wanted_index;
  return std::ranges::any_of(
      subscripts, [&](const BoundTerm& subscript) { return subscript.Mentions(wanted_index); });
}

bool BoundStatement::IsSummed(const BoundTerm& term) const {
  for (size_t index = free_indices; index < indices.size(); ++index) {
    if (term.Mentions(index)) return true;
  }
  return false;
}

std::vector<BoundStatement> BindStatements(std::span<const Ensure> statements,
                                           std::span<TrackedBuffer> buffers) {
  std::vector<BoundStatement> all;
  for (const Ensure& source : statements) {
    BoundStatement& statement = all.emplace_back(&source);
    StatementBinder binder(statement, buffers);
    statement.left = binder.Element(source.left);
    statement.free_indices = statement.indices.size();
    buffers[*statement.left.buffer].is_output = true;
    for (const EnsureTerm& factor : source.factors) {
      statement.factors.push_back(binder.Element(factor));
      buffers[*statement.factors.back().buffer].is_factor = true;
    }
  }
  for (BoundStatement& statement : all) {
    for (const BoundTerm& factor : statement.factors)
      FindWrittenOperand(factor, statement, buffers);
  }
  return all;
}

std::optional<std::string> FindCoordinate(const BoundTerm& term, std::span<const int64_t> indices,
                                          std::span<const TrackedBuffer> buffers,
                                          std::vector<int64_t>& coordinate) {
  const TrackedBuffer& tracked = buffers[*term.buffer];
  coordinate.resize(tracked.map.shape().size());
  if (term.subscripts.empty()) std::ranges::fill(coordinate, 0);
  for (size_t mode = 0; mode < term.subscripts.size(); ++mode) {
    const BoundTerm& subscript = term.subscripts[mode];
    if (!subscript.buffer) {
      coordinate[mode] = indices[subscript.index];
      continue;
    }
    std::vector<int64_t> entry_coordinate;
    if (auto reason = FindCoordinate(subscript, indices, buffers, entry_coordinate)) return reason;
    const TrackedBuffer& table = buffers[*subscript.buffer];
    const Int entry = TableEntry(table, entry_coordinate);
    if (entry < 0 || entry >= tracked.map.shape()[mode]) {
      return Cat(table.map.NameOf(entry_coordinate), " is ", entry, ", but mode ", mode, " of ",
                 tracked.buffer->name, " runs from 0 to ", tracked.map.shape()[mode] - 1);
    }
    coordinate[mode] = static_cast<int64_t>(entry);
  }
  return std::nullopt;
}

}  // namespace atomcheck
