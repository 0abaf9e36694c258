#include "src/origin/derivation.h"

#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kMostRemarks = size_t{1} << (Tag::kPayloadBits - Remarks::kHashBitsBesideRemark);
// Rows that are never stored may hold any number of faults. They must not crowd out the others.
constexpr int kMostDescribedFaultsOfPlace = 4096;
constexpr size_t kMostDescribedFaults = kMostRemarks / 4 * 3;

uint64_t RemarkKey(Remark::Kind kind, uint64_t first, uint64_t second) {
  return MixHash(MixHash(static_cast<uint64_t>(kind), first), second);
}

}  // namespace

Tag SignFill(Tag top) {
  if (top.is_plain() || top.kind() > Tag::Kind::kDerived) return top;
  return {Tag::Kind::kDerived, top.is_unknown(),
          MixHash(Tag::kPayloadMask, top.bits()) >> (64 - Remarks::kHashBitsBesideRemark)};
}

uint32_t Remarks::Keep(uint64_t key, const std::function<Remark()>& make) {
  if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
  if (hash_bits_ == Tag::kPayloadBits || remarks_.size() == kMostRemarks) return 0;
  Remark remark = make();
  remarks_.push_back(std::move(remark));
  return numbers_[key] = static_cast<uint32_t>(remarks_.size() - 1);
}

uint32_t Remarks::Lost(uint64_t operation_hash, const PtxInstruction& place,
                       Remark::Source source) {
  return Keep(RemarkKey(Remark::Kind::kLost, operation_hash, static_cast<uint64_t>(source)),
              [&] { return Remark{.place = &place, .source = source}; });
}

uint32_t Remarks::Zero(ValueType type, uint8_t provisos) {
  return Keep(RemarkKey(Remark::Kind::kZero, static_cast<uint64_t>(type), provisos), [&] {
    return Remark{.kind = Remark::Kind::kZero, .type = type, .provisos = provisos};
  });
}

uint32_t Remarks::Fault(uint64_t hash, const PtxInstruction& place,
                        const std::function<Explanation()>& keep) {
  const uint64_t key = RemarkKey(Remark::Kind::kFault, hash, 0);
  if (const auto known = numbers_.find(key); known != numbers_.end()) return known->second;
  int& described = described_faults_[&place];
  if (described < kMostDescribedFaultsOfPlace && remarks_.size() < kMostDescribedFaults) {
    ++described;
    if (Explanation explain = keep())
      return Keep(key, [&] { return Remark{Remark::Kind::kFault, &place, explain}; });
  }
  return Keep(RemarkKey(Remark::Kind::kFault, std::hash<std::string>{}(place.mnemonic), 1), [&] {
    const auto explain = [&place](SumPosition) {
      return Blame{&place, nullptr,
                   Cat("the operands of `", place.mnemonic, "` belong to no one sum")};
    };
    return Remark{Remark::Kind::kFault, &place, explain};
  });
}

}  // namespace atomcheck
