// The shadow of one byte, in a register or in memory: what its value stands for.
#pragma once

#include <cstdint>

namespace atomcheck {

class Tag {
 public:
  // A result takes the greatest kind among its operands, or kDerived in place of those before it.
  enum class Kind : uint8_t {
    kPlain,      // It owes nothing to any tensor's data: a constant, a parameter, an address.
    kOrigin,     // It is what the global address in the payload held at the launch.
    kConverted,  // A byte of an element in another type.
    kSum,        // A byte of a sum of products.
    kDerived,    // Other arithmetic on data. Equal payloads mean that it was the same arithmetic.
    kPeek,       // It depends on whether a try_wait came early. The interpreter follows these.
    kScheduled,  // It depends on the schedule.
    kUnwritten,
  };
  static constexpr int kPayloadBits = 60;
  static constexpr uint64_t kPayloadMask = (uint64_t{1} << kPayloadBits) - 1;

  constexpr Tag() = default;
  constexpr Tag(Kind kind, bool is_unknown, uint64_t payload)
      : bits_(uint64_t{static_cast<uint8_t>(kind)} << (kPayloadBits + 1) |
              uint64_t{is_unknown} << kPayloadBits | (payload & kPayloadMask)) {}

  constexpr Kind kind() const { return static_cast<Kind>(bits_ >> (kPayloadBits + 1)); }
  // The value beside it is a stand-in, since it rests on data that nobody gave or computed.
  constexpr bool is_unknown() const { return (bits_ >> kPayloadBits & 1) != 0; }
  // Of the last two kinds, it says where that began, and is passed on as it is.
  constexpr uint64_t payload() const { return bits_ & kPayloadMask; }
  constexpr uint64_t bits() const { return bits_; }
  constexpr bool is_plain() const { return bits_ == 0; }

  // The tag of a later byte of the same origin.
  constexpr Tag operator+(uint64_t bytes) const {
    Tag later;
    later.bits_ = bits_ + bytes;
    return later;
  }
  constexpr bool operator==(const Tag&) const = default;

 private:
  uint64_t bits_ = 0;
};

}  // namespace atomcheck
