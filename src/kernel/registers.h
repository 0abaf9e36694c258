// One warp's registers: each lane's value, and the tag of each byte.
#pragma once

#include <cstring>
#include <memory>
#include <vector>

#include "src/kernel/code.h"
#include "src/origin/derivation.h"
#include "src/origin/tracker.h"

namespace atomcheck {

// Zeros that cost nothing until they are touched.
template <typename T>
class ZeroArray {
 public:
  explicit ZeroArray(size_t count)
      : items_(static_cast<T*>(std::calloc(count + 1, sizeof(T))), std::free) {
    if (!items_) throw std::bad_alloc();
  }
  T* data() const { return items_.get(); }

 private:
  std::unique_ptr<T, void (*)(void*)> items_;
};

// Where bits that nothing defines come from. It is the payload of their tag.
struct Birthplace {
  enum class Kind : uint8_t { kRegister, kShared, kTensorMemory, kLocal, kBuffer, kOperation };
  Kind kind;
  uint64_t number = 0;  // A register, an address or a Pc.

  static constexpr int kNumberBits = 56;
  static Birthplace Of(Tag tag) {
    return {static_cast<Kind>(tag.payload() >> kNumberBits),
            tag.payload() & ((uint64_t{1} << kNumberBits) - 1)};
  }
  Tag tag() const {
    return {Tag::Kind::kUnwritten, false,
            uint64_t{static_cast<uint8_t>(kind)} << kNumberBits | number};
  }
};

inline Tag ScheduledBy(Pc pc) { return {Tag::Kind::kScheduled, false, pc}; }

// The tag of what the interpreter itself works out from these inputs.
Tag TagOf(const Lineage& lineage);

inline constexpr Pc kNoPc = UINT32_MAX;

// What last happened to a register, in whichever lanes.
struct RegisterUse {
  Pc writer = kNoPc;
  Time written_at = 0;
  // A wgmma has it, until the warp has waited for what it issued at this time.
  Time held_until = 0;
  Pc holder = kNoPc;
  Effect held_for = Effect::kRead;
  uint16_t held_as = 0;  // Which of the accumulator's registers it is.
};

class RegisterFile {
 public:
  explicit RegisterFile(const Code& code);

  // Presets the literals and special registers, and leaves the others unwritten.
  void Start(const WarpPosition& position);

  uint64_t Value(Reg reg, int lane) const {
    uint64_t value = 0;
    const uint8_t* const bytes = BytesOf(reg, lane);
    if (info(reg).pitch_bytes == sizeof(uint32_t)) {
      std::memcpy(&value, bytes, sizeof(uint32_t));
    } else {
      std::memcpy(&value, bytes, sizeof(uint64_t));
    }
    return value;
  }
  void Load(Reg reg, LaneValues& values) const;
  // These leave the tags alone, and cut values to the register's width.
  void Store(Reg reg, LaneMask lanes, const LaneValues& values);
  uint8_t* BytesOf(Reg reg, int lane) const { return bytes_.data() + ByteOf(reg, lane); }

  bool IsPlain(Reg reg, LaneMask lanes) const { return (lanes & ~states_[reg].plain) == 0; }
  void MakePlain(Reg reg, LaneMask lanes) {
    states_[reg].plain |= lanes;
    states_[reg].stored &= ~lanes;
  }
  // Of all lanes, at the register's pitch.
  const Tag* TagsOf(Reg reg) { return Filled(reg, kAllLanes); }
  const Tag* TagsOf(Reg reg, int lane) {
    return Filled(reg, OneLane(lane)) + ptrdiff_t{lane} * info(reg).pitch_bytes;
  }
  Lineage LineageOf(Reg reg, int lane);
  // The caller sets every tag of these lanes, and then calls NoteTags.
  Tag* TagsToSet(Reg reg) { return tags_.data() + info(reg).first_byte; }
  void NoteTags(Reg reg, LaneMask lanes);

  // One lane's value and tags.
  void Set(Reg reg, int lane, uint64_t value, Tag first_tag = {});
  void Retag(Reg reg, int lane, Tag first_tag);

  const RegisterInfo& info(Reg reg) const { return code_->registers[reg]; }
  RegisterUse& use(Reg reg) { return states_[reg].use; }
  // A byte and its tag lie equally far into these.
  size_t ByteOf(Reg reg, int lane) const {
    return info(reg).first_byte + size_t{static_cast<unsigned>(lane)} * info(reg).pitch_bytes;
  }
  uint8_t* bytes() const { return bytes_.data(); }
  Tag* tags() const { return tags_.data(); }

 private:
  // A lane in neither mask is unwritten.
  struct State {
    LaneMask plain = 0;
    LaneMask stored = 0;  // Their tags are in `tags_`.
    RegisterUse use;
  };

  Tag* Filled(Reg reg, LaneMask lanes) {
    if ((lanes & ~states_[reg].stored) != 0) Fill(reg);
    return TagsToSet(reg);
  }
  void Fill(Reg reg);
  int used_bytes(Reg reg) const { return (info(reg).bits + 7) / 8; }

  const Code* code_;
  ZeroArray<uint8_t> bytes_;
  ZeroArray<Tag> tags_;
  std::vector<State> states_;
};

}  // namespace atomcheck
