#include "src/kernel/route_tables.h"

#include <algorithm>

#include "src/expr/sweep.h"
#include "src/ir/tensor_memory.h"

namespace atomcheck {
namespace {

using PieceSource = RouteTable::Piece::Source;

constexpr size_t kMostRouteTables = 4096;

void AddPiece(std::vector<RouteTable::Piece>& pieces, const RouteTable::Piece& next) {
  RouteTable::Piece* const last = pieces.empty() ? nullptr : &pieces.back();
  const bool continues =
      last && last->source == next.source && last->to_bit + last->bits == next.to_bit &&
      (next.source != PieceSource::kOperand || last->from_bit + last->bits == next.from_bit);
  if (!continues) return pieces.push_back(next);
  last->bits += next.bits;
}

// `holders` has, for each byte of the operand's image, the lanes at the other end.
std::vector<RouteTable::Stretch> StretchesOf(const Instruction& entry, const Operand& operand,
                                             const std::vector<Expr>& parameters,
                                             uint64_t start_bytes,
                                             const std::vector<LaneMask>& holders) {
  std::vector<RouteTable::Stretch> stretches;
  if (!operand.in_memory()) return stretches;
  const size_t lane_bytes = operand.bits / kByteBits;
  const Expr byte = Expr::Index("byte", lane_bytes);
  const Expr address_bits =
      entry.AddressOf(operand, start_bytes * kByteBits, byte * kByteBits, parameters);
  const std::vector<int64_t> offsets =
      Tabulate({byte}, {ImageBit(operand.space, address_bits) / kByteBits - start_bytes})[0];
  for (uint32_t at = 0; at < holders.size(); ++at) {
    if (holders[at] == 0) continue;
    const RouteTable::Stretch next{static_cast<int>(at / lane_bytes), offsets[at % lane_bytes], at,
                                   1, holders[at]};
    RouteTable::Stretch* const last = stretches.empty() ? nullptr : &stretches.back();
    if (last && last->giver == next.giver && last->image_byte + last->size_bytes == at &&
        last->offset_bytes + last->size_bytes == next.offset_bytes) {
      ++last->size_bytes;
      last->holders |= next.holders;
    } else {
      stretches.push_back(next);
    }
  }
  return stretches;
}

RouteTable Tabulated(const Instruction& entry, const RouteParameters& values,
                     uint64_t start_bytes) {
  const std::vector<Expr> parameters(values.begin(), values.begin() + std::ssize(entry.parameters));
  const Route route = entry.BoundRoute(parameters);
  const auto bits = static_cast<uint32_t>(route.element_bits);
  const auto image_bit = [&](const Operand& operand, const Position& place) {
    return place.lane * operand.bits + place.element * bits;
  };
  const std::vector<std::vector<int64_t>> columns =
      Tabulate({route.each.lane, route.each.element},
               {route.writes, route.reads, route.defined, image_bit(entry.from, route.from),
                image_bit(entry.to, route.to)});
  RouteTable table{
      .from_bytes = static_cast<size_t>(entry.from.lanes * entry.from.bits / kByteBits),
      .to_bytes = static_cast<size_t>(entry.to.lanes * entry.to.bits / kByteBits)};
  std::vector<LaneMask> readers(table.from_bytes), writers(table.to_bytes);
  const auto mark = [&](std::vector<LaneMask>& holders, uint32_t first_bit, int64_t lane) {
    for (size_t byte = first_bit / kByteBits; byte * kByteBits < first_bit + bits; ++byte)
      holders.at(byte) |= OneLane(static_cast<int>(lane));
  };
  for (size_t point = 0; point < columns[0].size(); ++point) {
    if (columns[0][point] == 0) continue;
    const PieceSource source = columns[2][point] == 0   ? PieceSource::kUndefined
                               : columns[1][point] == 0 ? PieceSource::kZero
                                                        : PieceSource::kOperand;
    const RouteTable::Piece piece{
        source, source == PieceSource::kOperand ? static_cast<uint32_t>(columns[3][point]) : 0,
        static_cast<uint32_t>(columns[4][point]), bits};
    if (source == PieceSource::kOperand)
      mark(readers, piece.from_bit, piece.to_bit / entry.to.bits);
    mark(writers, piece.to_bit, piece.from_bit / entry.from.bits);
    AddPiece(table.pieces, piece);
  }
  table.reads = StretchesOf(entry, entry.from, parameters, start_bytes, readers);
  table.writes = StretchesOf(entry, entry.to, parameters, 0, writers);
  table.is_identity = table.pieces.size() == 1 && table.pieces[0].source == PieceSource::kOperand &&
                      table.pieces[0].from_bit == 0 &&
                      table.pieces[0].bits == table.to_bytes * kByteBits;
  return table;
}

}  // namespace

const RouteTable& RouteTables::Of(const Instruction& entry, const RouteParameters& parameters,
                                  uint64_t start_bytes) {
  const Key key{&entry, parameters, start_bytes};
  if (last_ && last_->first == key) return last_->second;
  auto found = tables_.find(key);
  if (found == tables_.end()) {
    if (tables_.size() == kMostRouteTables) tables_.clear();
    found = tables_.emplace(key, Tabulated(entry, parameters, start_bytes)).first;
  }
  last_ = &*found;
  return found->second;
}

}  // namespace atomcheck
