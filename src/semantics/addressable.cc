// The ends of the spaces.
#include "src/semantics/meaning.h"

namespace atomcheck {

void RequireAddressable(const Access& access, const std::vector<Expr>& block, const Target& target,
                        Location location, Part& part) {
  // Registers have no end, and an instruction that reaches tensor memory is held to it already.
  if (access.space != Space::kGlobal && access.space != Space::kShared) return;
  const Architecture& architecture = *target.architecture;
  const bool is_shared = access.space == Space::kShared;
  const Expr ends_in_time =
      !is_shared || access.bit + access.run_bits <= architecture.shared_bytes * kByteBits;
  const auto describe = [=, limit_bytes = architecture.shared_bytes](const Assignment& at) {
    const Int byte = FloorDiv<Int>(at(access.bit), kByteBits);
    return Cat("thread ", at(access.thread), ' ', access.effect, " byte ", byte, " of ",
               access.space, " memory, which ",
               byte < 0 ? "starts at 0" : Cat("has ", limit_bytes, " bytes"));
  };
  part.requirements.push_back(
      {.rule = Rule::kOutOfBounds,
       .location = location,
       .claim = Holds{Concat(block, access.index), access.guard, access.bit >= 0 && ends_in_time},
       .describe = describe,
       .shown = {{"thread", access.thread}, {"address", access.bit / kByteBits}},
       .consequence = is_shared && architecture.clips_shared ? Consequence::kWrongResult
                                                             : Consequence::kIllegalAddress,
       .after = {Rule::kOutOfBounds}});
}

}  // namespace atomcheck
