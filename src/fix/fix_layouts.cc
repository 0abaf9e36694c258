// Fixes that change a tensor's layout: a swizzle, or a pitch.
#include <algorithm>
#include <set>

#include "src/fix/fixes.h"
#include "src/lower/lower.h"

namespace atomcheck {
namespace {

constexpr int kMostSwizzleBits = 5;
constexpr int kLargestSwizzleShift = 10;
constexpr int64_t kBankRowBits = 1024;
constexpr size_t kMostPitches = 2;

// The strides at which a row ends and the next begins, smallest first.
std::vector<int64_t> Pitches(const TensorLayout& layout) {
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
  return layout;
}

// Every access to one shared tensor, were it to have another layout.
class Accesses {
 public:
  Accesses(const Faulty& faulty, const TensorDecl& tensor, const TensorLayout& layout) {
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
std::optional<Swizzle> FindSwizzle(const Accesses& accesses, int64_t element_bits) {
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

Candidate WithPitch(const Faulty& faulty, const TensorDecl& tensor, const TensorLayout& layout,
                    int64_t pitch, int64_t new_pitch) {
  const TensorLayout padded = Repitched(layout, pitch, new_pitch);
  return {Cat("pad the stride of ", tensor.name, " from ", pitch, " to ", new_pitch, ": ", padded),
          WithLayout(faulty.Edit(), tensor, padded).Result()};
}

}  // namespace

Editor WithLayout(Editor editor, const TensorDecl& tensor, const TensorLayout& layout,
                  Entries more) {
  more.insert(more.begin(), {"layout", Quoted(ToString(layout))});
  return editor.SetOnTensor(tensor.source, more);
}

void ProposeForBanks(const Faulty& faulty, const TensorDecl& tensor, Candidates& out) {
  if (tensor.space != Space::kShared || !tensor.layout.Concrete()) return;
  const TensorLayout plain = Unswizzled(tensor.layout);
  const int64_t element_bits = tensor.type.pitch_bits;
  const Accesses accesses(faulty, tensor, plain);
  if (accesses.AreConflictFree({}, element_bits)) {
    out.push_back({Cat("drop the swizzle of ", tensor.name),
                   WithLayout(faulty.Edit(), tensor, plain).Result()});
    return;
  }
  if (const std::optional<Swizzle> swizzle = FindSwizzle(accesses, element_bits)) {
    TensorLayout swizzled = plain;
    swizzled.swizzle = *swizzle;
    out.push_back({Cat("swizzle ", tensor.name, " with ", *swizzle),
                   WithLayout(faulty.Edit(), tensor, swizzled).Result()});
  }
  const int64_t step = CeilDiv(accesses.widest_bits(), element_bits);
  for (const int64_t pitch : Pitches(plain)) {
    for (int64_t padded = RoundUp(pitch + 1, step); (padded - pitch) * element_bits <= kBankRowBits;
         padded += step) {
      if (!Accesses(faulty, tensor, Repitched(plain, pitch, padded))
               .AreConflictFree({}, element_bits))
        continue;
      out.push_back(WithPitch(faulty, tensor, plain, pitch, padded));
      return;
    }
  }
}

void ProposePitch(const Faulty& faulty, const TensorDecl& tensor, int64_t align_bits,
                  Candidates& out) {
  const int64_t multiple = align_bits / Narrow(Gcd(align_bits, tensor.type.pitch_bits));
  for (const int64_t pitch : Pitches(tensor.layout)) {
    if (pitch % multiple != 0)
      out.push_back(WithPitch(faulty, tensor, tensor.layout, pitch, RoundUp(pitch, multiple)));
  }
}

}  // namespace atomcheck
