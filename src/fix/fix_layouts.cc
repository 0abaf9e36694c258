// Fixes that change a tensor's layout: a swizzle, or a pitch.
#include <algorithm>
#include <set>

#include "src/fix/proposals.h"
#include "src/lower/lower.h"

namespace atomcheck {
namespace {

constexpr int kMostSwizzleBits = 5;
constexpr int kLargestSwizzleShift = 10;
constexpr int64_t kBankRowBits = 1024;
constexpr size_t kMostPitches = 2;

// The strides at which a row ends and the next begins, smallest first.
std::vector<int64_t> Pitches(const TensorLayout& layout) {
  if (layout.map) return {};
  std::set<int64_t> strides;
  for (const SymbolicLeaf& leaf : layout.leaves()) {
    const Int stride = leaf.stride.constant().value_or(0);
    if (stride > 1 && !leaf.extent.Is(1)) strides.insert(Narrow(stride));
  }
  std::vector<int64_t> pitches(strides.begin(), strides.end());
  pitches.resize(std::min(pitches.size(), kMostPitches));
  return pitches;
}

// Strides that count whole rows grow with the rows.
TensorLayout Repitched(TensorLayout layout, int64_t pitch, int64_t new_pitch) {
  for (std::vector<SymbolicLeaf>& mode : layout.modes) {
    for (SymbolicLeaf& leaf : mode) {
      if (leaf.stride.constant().value_or(0) >= pitch)
        leaf.stride = (leaf.stride + pitch - 1) / pitch * new_pitch;
    }
  }
  return layout;
}

TensorLayout Unswizzled(TensorLayout layout) {
  layout.swizzle = {};
  layout.pointer_bits = 0;
  layout.map = nullptr;
  return layout;
}

// Every access to one shared tensor, were it to have another layout.
class BankAccesses {
 public:
  BankAccesses(const Version& faulty, const TensorDecl& tensor, const TensorLayout& layout) {
    Document document = faulty.document;
    std::ranges::find(document.tensors, tensor.name, &TensorDecl::name)->layout = layout;
    const Program program = Lower(document);
    base_bits_ = Narrow(Assignment()(program.FindTensor(tensor.name)->base_bytes)) * kByteBits;
    for (const Step& step : program.steps) {
      const auto* issue = std::get_if<LaneIssue>(&step.issue);
      for (const Side side : kSides) {
        if (!issue || step.tensor(side) != tensor.name) continue;
        tests_.push_back(ConflictTest(*issue, side, *program.architecture, {}));
        widest_bits_ = std::max(widest_bits_, issue->instruction->operand(side).align_bits);
      }
    }
  }

  int64_t widest_bits() const { return widest_bits_; }

  bool AreConflictFree(const Swizzle& swizzle, int64_t element_bits) const {
    const auto relocate = [&](int64_t bit) {
      return base_bits_ + swizzle((bit - base_bits_) / element_bits) * element_bits;
    };
    return std::ranges::all_of(tests_, [&](const auto& test) { return test(relocate); });
  }

 private:
  std::vector<std::function<bool(const Relocation&)>> tests_;
  int64_t base_bits_ = 0;
  int64_t widest_bits_ = 1;
};

// The fewest bits first. A swizzle must leave the widest access whole.
std::optional<Swizzle> FindSwizzle(const BankAccesses& accesses, int64_t element_bits) {
  const int least_base = BitLength(accesses.widest_bits() / element_bits / 2);
  for (int bits = 1; bits <= kMostSwizzleBits; ++bits) {
    for (int base = least_base; element_bits << (base + bits) <= 2 * kBankRowBits; ++base) {
      for (int shift = bits; shift <= kLargestSwizzleShift; ++shift) {
        if (accesses.AreConflictFree({bits, base, shift}, element_bits))
          return Swizzle{bits, base, shift};
      }
    }
  }
  return std::nullopt;
}

// The least multiple of `step` above `pitch` under which no access has a conflict.
std::optional<int64_t> FindPitch(const Version& faulty, const TensorDecl& tensor,
                                 const TensorLayout& layout, int64_t pitch, int64_t step) {
  const int64_t element_bits = tensor.type.pitch_bits;
  for (int64_t padded = RoundUp(pitch + 1, step); (padded - pitch) * element_bits <= kBankRowBits;
       padded += step) {
    if (BankAccesses(faulty, tensor, Repitched(layout, pitch, padded))
            .AreConflictFree({}, element_bits))
      return padded;
  }
  return std::nullopt;
}

Change Pad(const std::string& tensor, const TensorLayout& layout, int64_t pitch,
           int64_t new_pitch) {
  const TensorLayout padded = Repitched(layout, pitch, new_pitch);
  return {Cat("pad the stride of ", tensor, " from ", pitch, " to ", new_pitch, ": ", padded),
          [=](Draft& draft) { draft.tensor(tensor).layout = padded; }};
}

Change Reswizzle(const std::string& tensor, const Swizzle& swizzle) {
  return {swizzle.bits == 0 ? Cat("drop the swizzle of ", tensor)
                            : Cat("swizzle ", tensor, " with ", swizzle),
          [=](Draft& draft) {
            TensorLayout& layout = draft.tensor(tensor).layout;
            layout = Unswizzled(layout);
            layout.swizzle = swizzle;
          }};
}

bool HasCountableBanks(const TensorDecl& tensor) {
  return tensor.space == Space::kShared && tensor.layout.Concrete();
}

}  // namespace

Change LayOut(const std::string& tensor, const TensorLayout& layout) {
  return {Cat("lay out ", tensor, " as ", layout),
          [=](Draft& draft) { draft.tensor(tensor).layout = layout; }};
}

void ProposeForBanks(const Version& faulty, const TensorDecl& tensor, Proposals& out) {
  if (!HasCountableBanks(tensor)) return;
  const TensorLayout plain = Unswizzled(tensor.layout);
  const int64_t element_bits = tensor.type.pitch_bits;
  const BankAccesses accesses(faulty, tensor, plain);
  if (accesses.AreConflictFree({}, element_bits)) return out.Add({{Reswizzle(tensor.name, {})}});
  if (const std::optional<Swizzle> swizzle = FindSwizzle(accesses, element_bits))
    out.Add({{Reswizzle(tensor.name, *swizzle)}});
  const int64_t step = CeilDiv(accesses.widest_bits(), element_bits);
  for (const int64_t pitch : Pitches(plain)) {
    if (const std::optional<int64_t> padded = FindPitch(faulty, tensor, plain, pitch, step))
      return out.Add({{Pad(tensor.name, plain, pitch, *padded)}});
  }
}

// The nearest aligned pitch is often a whole row of banks, so one with no conflicts goes beside it.
void ProposePitch(const Version& faulty, const TensorDecl& tensor, int64_t align_bits,
                  Proposals& out) {
  const int64_t multiple = align_bits / Narrow(Gcd(align_bits, tensor.type.pitch_bits));
  for (const int64_t pitch : Pitches(tensor.layout)) {
    if (pitch % multiple == 0) continue;
    out.Add({{Pad(tensor.name, tensor.layout, pitch, RoundUp(pitch, multiple))}});
    if (!HasCountableBanks(tensor)) continue;
    if (const std::optional<int64_t> padded =
            FindPitch(faulty, tensor, tensor.layout, pitch, multiple))
      out.Add({{Pad(tensor.name, tensor.layout, pitch, *padded)}});
  }
}

}  // namespace atomcheck
