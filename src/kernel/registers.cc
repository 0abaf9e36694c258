#include "src/kernel/registers.h"

#include <algorithm>

namespace atomcheck {

Tag TagOf(const Lineage& lineage) {
  static const Remarks kNoRemarks(true);
  if (lineage.greatest.is_plain()) return {};
  const Tag tag = kNoRemarks.TagOf(lineage, 0);
  return tag.kind() == Tag::Kind::kPeek ? ScheduledBy(kNoPc) : tag;
}

RegisterFile::RegisterFile(const Code& code)
    : code_(&code),
      bytes_(code.register_file_bytes),
      tags_(code.register_file_bytes),
      states_(code.registers.size()) {}

void RegisterFile::Start(const WarpPosition& position) {
  std::ranges::fill(states_, State{});
  LaneValues values;
  for (Reg reg = 0; reg < states_.size(); ++reg) {
    const RegisterInfo& preset = info(reg);
    if (preset.literal) {
      values.fill(*preset.literal);
    } else if (preset.shared_address) {
      values.fill(*preset.shared_address + (position.rank << kRankBit));
    } else if (preset.special) {
      for (int lane = 0; lane < kLanes; ++lane)
        values[lane] = preset.special->value(position, lane, preset.special->axis);
    } else {
      continue;
    }
    Store(reg, kAllLanes, values);
    MakePlain(reg, kAllLanes);
    if (!preset.special || !preset.special->is_scheduled) continue;
    for (int lane = 0; lane < kLanes; ++lane) Retag(reg, lane, ScheduledBy(kNoPc));
  }
}

void RegisterFile::Load(Reg reg, LaneValues& values) const {
  if (info(reg).pitch_bytes == sizeof(uint32_t)) {
    std::array<uint32_t, kLanes> words;
    std::memcpy(words.data(), BytesOf(reg, 0), sizeof words);
    std::ranges::copy(words, values.begin());
  } else {
    for (int lane = 0; lane < kLanes; ++lane) values[lane] = Value(reg, lane);
  }
}

void RegisterFile::Store(Reg reg, LaneMask lanes, const LaneValues& values) {
  const RegisterInfo& shape = info(reg);
  uint8_t* const bytes = BytesOf(reg, 0);
  if (shape.pitch_bytes > static_cast<int>(sizeof(uint32_t))) {
    for (const int lane : LanesOf(lanes))
      std::memcpy(bytes + ptrdiff_t{lane} * shape.pitch_bytes, &values[lane], sizeof(uint64_t));
    return;
  }
  const uint32_t mask = UINT32_MAX >> (kRegisterBits - shape.bits);
  std::array<uint32_t, kLanes> words;
  for (int lane = 0; lane < kLanes; ++lane)
    words[lane] = static_cast<uint32_t>(values[lane]) & mask;
  if (lanes == kAllLanes) {
    std::memcpy(bytes, words.data(), sizeof words);
  } else {
    for (const int lane : LanesOf(lanes))
      std::memcpy(bytes + lane * sizeof(uint32_t), &words[lane], sizeof(uint32_t));
  }
}

void RegisterFile::Fill(Reg reg) {
  State& state = states_[reg];
  const int pitch_bytes = info(reg).pitch_bytes;
  const Tag unwritten = Birthplace{Birthplace::Kind::kRegister, reg}.tag();
  for (const int lane : LanesOf(~state.stored)) {
    Tag* const tags = TagsToSet(reg) + ptrdiff_t{lane} * pitch_bytes;
    std::fill_n(tags, pitch_bytes, Tag{});
    if ((state.plain & OneLane(lane)) == 0) std::fill_n(tags, used_bytes(reg), unwritten);
  }
  state.stored = kAllLanes;
}

void RegisterFile::NoteTags(Reg reg, LaneMask lanes) {
  State& state = states_[reg];
  const int pitch_bytes = info(reg).pitch_bytes;
  state.stored |= lanes;
  state.plain &= ~lanes;
  for (const int lane : LanesOf(lanes)) {
    const Tag* const tags = TagsToSet(reg) + ptrdiff_t{lane} * pitch_bytes;
    if (tags[0].is_plain() &&
        std::all_of(tags, tags + pitch_bytes, [](Tag tag) { return tag.is_plain(); }))
      state.plain |= OneLane(lane);
  }
}

Lineage RegisterFile::LineageOf(Reg reg, int lane) {
  return Lineage::Of(TagsOf(reg, lane), std::min<int>(used_bytes(reg), sizeof(uint64_t)),
                     Value(reg, lane));
}

void RegisterFile::Set(Reg reg, int lane, uint64_t value, Tag first_tag) {
  LaneValues values{};
  values[lane] = value;
  Store(reg, OneLane(lane), values);
  Retag(reg, lane, first_tag);
}

void RegisterFile::Retag(Reg reg, int lane, Tag first_tag) {
  if (first_tag.is_plain()) return MakePlain(reg, OneLane(lane));
  Tag* const tags = TagsToSet(reg) + ptrdiff_t{lane} * info(reg).pitch_bytes;
  std::fill_n(tags, info(reg).pitch_bytes, Tag{});
  Spread(first_tag, tags, used_bytes(reg));
  NoteTags(reg, OneLane(lane));
}

}  // namespace atomcheck
