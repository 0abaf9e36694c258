#include "src/mend/mbarrier_rings.h"

#include <algorithm>

#include "src/base/text.h"

namespace atomcheck {

std::string MbarrierRing::AddressText(int64_t stage) const {
  const int64_t offset_bytes = first_byte + stage * pitch_bytes;
  return offset_bytes == 0 ? variable->name : Cat(variable->name, '+', offset_bytes);
}

void MbarrierRings::OnMbarrierSignal(const Executed& executed, const PtxVariable& variable,
                                     int64_t offset_bytes) {
  signalled_[executed.instruction].emplace(&variable, offset_bytes);
}

MbarrierRings::Places MbarrierRings::JoinedWithOthers(Places places) const {
  const auto is_among = [&](const auto& place) { return places.contains(place); };
  for (size_t known = 0; known != places.size();) {
    known = places.size();
    for (const auto& [instruction, others] : signalled_) {
      if (std::ranges::any_of(others, is_among)) places.insert(others.begin(), others.end());
    }
  }
  return places;
}

void MbarrierRings::RunOnce() {
  if (options_.observer) return;
  options_.observer = this;
  RunKernel(launch_, options_);
}

std::vector<MbarrierRing> MbarrierRings::OfArrivals() {
  RunOnce();
  std::vector<MbarrierRing> rings;
  for (const auto& [instruction, places] : signalled_) {
    if (instruction->mnemonic.contains("_tx")) continue;
    const std::optional<MbarrierRing> ring = SignalledBy(instruction);
    if (ring && !std::ranges::contains(rings, *ring)) rings.push_back(*ring);
  }
  return rings;
}

std::optional<MbarrierRing> MbarrierRings::SignalledBy(const PtxInstruction* instruction) {
  RunOnce();
  if (!signalled_.contains(instruction)) return std::nullopt;
  const Places places = JoinedWithOthers(signalled_.at(instruction));
  MbarrierRing ring{.variable = places.begin()->first,
                    .first_byte = places.begin()->second,
                    .stages = std::ssize(places)};
  if (ring.stages > 1) ring.pitch_bytes = std::next(places.begin())->second - ring.first_byte;
  for (int64_t stage = 0; stage < ring.stages; ++stage) {
    if (!places.contains({ring.variable, ring.first_byte + stage * ring.pitch_bytes}))
      return std::nullopt;
  }
  return ring;
}

}  // namespace atomcheck
