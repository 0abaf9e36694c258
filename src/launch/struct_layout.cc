#include "src/launch/struct_layout.h"

#include <algorithm>
#include <set>

#include "src/base/text.h"
#include "src/ir/hardware.h"

namespace atomcheck {
namespace {

constexpr size_t kMostSearchedFields = 512;

int64_t SizeBytes(PtxType type) { return BitsOf(type) / kByteBits; }

class FieldSearch {
 public:
  FieldSearch(const std::vector<std::optional<FieldRoom>>& fields, const PtxVariable& parameter,
              const std::vector<ParameterLoad>& loads)
      : fields_(fields), parameter_(parameter), loads_(loads) {}

  // Whether the fields from this one on can follow byte `end_byte`. It then has their types.
  bool Place(size_t field, int64_t end_byte) {
    if (end_byte > parameter_.size_bytes || !tried_.emplace(field, end_byte).second) return false;
    if (field == fields_.size()) {
      return RoundUp(end_byte, parameter_.align_bytes) >= parameter_.size_bytes &&
             !IsLoadedWithin(end_byte, parameter_.size_bytes);
    }
    if (const std::optional<FieldRoom>& room = fields_[field])
      return Place(field + 1, RoundUp(end_byte, room->align_bytes) + room->size_bytes);
    for (const PtxType width : {PtxType::kB32, PtxType::kB64, PtxType::kB16, PtxType::kB8}) {
      const int64_t first_byte = RoundUp(end_byte, SizeBytes(width));
      const std::optional<PtxType> type = TypeAt(first_byte, width);
      if (!type || IsLoadedWithin(end_byte, first_byte)) continue;
      types.push_back(*type);
      if (Place(field + 1, first_byte + SizeBytes(width))) return true;
      types.pop_back();
    }
    return false;
  }

  std::vector<PtxType> types;

 private:
  static bool Overlaps(const ParameterLoad& load, int64_t first_byte, int64_t end_byte) {
    return std::max(load.offset_bytes, first_byte) <
           std::min(load.offset_bytes + SizeBytes(load.type), end_byte);
  }

  bool IsLoadedWithin(int64_t first_byte, int64_t end_byte) const {
    return std::ranges::any_of(
        loads_, [&](const ParameterLoad& load) { return Overlaps(load, first_byte, end_byte); });
  }

  // Compilers move floats with integer loads too, so only a float's load says more than a width.
  std::optional<PtxType> TypeAt(int64_t first_byte, PtxType width) const {
    std::optional<PtxType> type;
    for (const ParameterLoad& load : loads_) {
      if (!Overlaps(load, first_byte, first_byte + SizeBytes(width))) continue;
      if (load.offset_bytes != first_byte || BitsOf(load.type) != BitsOf(width))
        return std::nullopt;
      type = IsFloat(load.type) ? load.type : type.value_or(width);
    }
    const bool is_usual = width == PtxType::kB32 || width == PtxType::kB64;
    return type || !is_usual ? type : width;
  }

  const std::vector<std::optional<FieldRoom>>& fields_;
  const PtxVariable& parameter_;
  const std::vector<ParameterLoad>& loads_;
  std::set<std::pair<size_t, int64_t>> tried_;
};

}  // namespace

std::vector<ParameterLoad> LoadsOfParameter(const PtxFunction& entry, uint32_t variable) {
  std::vector<ParameterLoad> loads;
  for (const PtxInstruction& instruction : entry.instructions) {
    if (!instruction.mnemonic.starts_with("ld.param") || instruction.operands.size() != 2) continue;
    const PtxOperand &values = instruction.operands[0], &address = instruction.operands[1];
    if (address.kind != PtxOperand::Kind::kAddress) continue;
    const PtxOperand& base = address.parts.at(0);
    const std::optional<PtxType> type = PtxTypeNamed(Split(instruction.mnemonic, '.').back());
    if (base.kind != PtxOperand::Kind::kVariable || base.index != variable || !type) continue;
    const int64_t first_byte = static_cast<int32_t>(address.bits + base.bits);
    for (int64_t i = 0; i < std::max<int64_t>(std::ssize(values.parts), 1); ++i)
      loads.push_back({first_byte + i * SizeBytes(*type), *type});
  }
  return loads;
}

std::vector<PtxType> TypesOfOpenFields(const std::vector<std::optional<FieldRoom>>& fields,
                                       const PtxVariable& parameter,
                                       const std::vector<ParameterLoad>& loads) {
  FieldSearch search(fields, parameter, loads);
  if (fields.size() <= kMostSearchedFields && search.Place(0, 0)) return search.types;
  const auto open_fields = std::ranges::count(fields, false, &std::optional<FieldRoom>::has_value);
  return {static_cast<size_t>(open_fields), PtxType::kB32};
}

}  // namespace atomcheck
