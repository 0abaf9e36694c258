// Fixes for a matrix descriptor that does not read its tensor: another descriptor, or another
// layout and swizzle.
#include <algorithm>

#include "src/catalogue/matrix_readers.h"
#include "src/fix/proposals.h"
#include "src/layout/algebra.h"
#include "src/semantics/derive_descriptor.h"

namespace atomcheck {
namespace {

constexpr int64_t kGroupRows = 8;

class OperandRemedies {
 public:
  OperandRemedies(const Version& faulty, size_t index, const OperandIssue& issue, Proposals& out)
      : faulty_(faulty),
        id_(faulty.step_ids[index]),
        step_(std::get<OperandStep>(faulty.document.steps[index].action)),
        issue_(issue),
        decl_(*faulty.FindTensor(faulty.document.steps[index].from)),
        tensor_(*faulty.program.FindTensor(decl_.name)),
        out_(out) {}

  void Propose() {
    AdvanceWithTheLayout();
    TrueDescriptor();
    if (Changes aligned = Aligned(*issue_.descriptor.mode); !aligned.empty()) out_.Add({aligned});
    if (step_.descriptor) return LayOutFor(*issue_.descriptor.mode);
    std::vector<const DescriptorMode*> modes;
    for (const DescriptorMode& mode : AllDescriptorModes()) modes.push_back(&mode);
    std::ranges::stable_sort(modes, std::greater(),
                             [](const DescriptorMode* mode) { return mode->swizzle->span_bytes; });
    for (const DescriptorMode* mode : modes) LayOutFor(*mode);
  }

 private:
  void AdvanceWithTheLayout() {
    if (!step_.advance_bytes) return;
    out_.Add(Cat("advance the descriptor of ", id_, " as ", decl_.name, " is laid out"),
             [id = id_](Draft& draft) { draft.action<OperandStep>(id).advance_bytes.reset(); });
  }

  void TrueDescriptor() {
    const MatrixKind& kind = *issue_.instruction.kind;
    DerivedDescriptor derived = DeriveDescriptor(
        tensor_, kind, issue_.instruction.ExtentOf(issue_.operand, issue_.space), std::nullopt);
    if (!derived.obstacle.empty()) return;
    Changes changes;
    if (derived.major != issue_.major) {
      changes.push_back({Cat("read ", decl_.name, ' ', derived.major, "-major in ", id_),
                         [id = id_, major = derived.major](Draft& draft) {
                           auto& step = draft.action<OperandStep>(id);
                           if (step.instruction_descriptor) {
                             *step.instruction_descriptor ^= TransposeBit(step.operand);
                           } else {
                             step.major = major;
                           }
                         }});
    }
    if (step_.descriptor) {
      // It keeps the base and the stage that its author gave it.
      MatrixDescriptor& fields = derived.descriptor;
      const Expr own_start_bytes = tensor_.layout.offset * tensor_.type.pitch_bits / kByteBits;
      fields.start_bytes = DecodeDescriptor(*step_.descriptor, kind.family).start_bytes -
                           step_.start_bytes + own_start_bytes;
      fields.base_offset = Assignment()(fields.base_offset);
      const auto bits = static_cast<uint64_t>(Assignment()(fields.Encoded(kind.family)));
      changes.push_back(
          {Cat("give ", id_, " the descriptor ", DescriptorText(bits), " (", FieldsText(fields),
               ')'),
           [id = id_, bits](Draft& draft) { draft.action<OperandStep>(id).descriptor = bits; }});
    }
    if (!changes.empty()) out_.Add({changes});
  }

  Changes Aligned(const DescriptorMode& mode) const {
    const int64_t period_bytes = std::max(mode.swizzle->pattern.period(), kDescriptorUnitBytes);
    if (decl_.address_bytes || decl_.align_bytes >= period_bytes) return {};
    return {Align(decl_.name, period_bytes)};
  }

  // Groups of 8 rows as wide as the swizzle, down the tile and then across, which is how TMA's
  // boxes leave them.
  std::optional<TensorLayout> LayoutFor(const DescriptorMode& mode) const {
    const int64_t width =
        std::max(mode.swizzle->span_bytes, kChunkBytes) * kByteBits / tensor_.type.pitch_bits;
    std::vector<int64_t> shape = tensor_.ConcreteLayout().mode_sizes();
    const bool is_transposed = issue_.major == Major::kMn;
    if (is_transposed) std::swap(shape[0], shape[1]);
    if (!mode.offset(issue_.major) || shape[0] % kGroupRows != 0 || shape[1] % width != 0)
      return std::nullopt;
    std::vector<Layout> modes =
        CoalesceModes(TileToShape(Layout({Layout(kGroupRows, width), Layout(width, 1)}), shape))
            .modes();
    if (is_transposed) std::swap(modes[0], modes[1]);
    TensorLayout layout = TensorLayout::From(Layout(modes));
    layout.swizzle = mode.swizzle->pattern;
    if (layout.swizzle.bits != 0)
      layout.swizzle.base += BitLength(kByteBits) - BitLength(tensor_.type.pitch_bits);
    return layout;
  }

  void LayOutFor(const DescriptorMode& mode) {
    const std::optional<TensorLayout> layout = LayoutFor(mode);
    if (!layout) return;
    Changes changes;
    for (size_t i = 0; i < faulty_.document.maps.size(); ++i) {
      const TensorMap& map = faulty_.document.maps[i].map;
      const bool loads_it = std::ranges::any_of(faulty_.UsesOfMap(map.name), [&](size_t use) {
        return faulty_.document.steps[use].to == decl_.name;
      });
      if (loads_it && map.swizzle != mode.swizzle)
        changes.push_back(UseSwizzle(map, *mode.swizzle));
    }
    changes.push_back(LayOut(decl_.name, *layout));
    changes.append_range(Aligned(mode));
    out_.Add({changes, Rule::kTmaSwizzleSpan});
  }

  const Version& faulty_;
  StepId id_;
  const OperandStep& step_;
  const OperandIssue& issue_;
  const TensorDecl& decl_;
  const Tensor& tensor_;
  Proposals& out_;
};

}  // namespace

void ProposeForOperands(const Version& faulty, const Finding& finding, Proposals& out) {
  const std::optional<size_t> index = finding.subject.step();
  if (!index || (finding.rule != Rule::kWrongElement && finding.rule != Rule::kMisaligned)) return;
  const Step& step = faulty.program.steps[*index];
  const auto* issue = std::get_if<OperandIssue>(&step.issue);
  if (issue && issue->space == Space::kShared && !step.from.empty())
    OperandRemedies(faulty, *index, *issue, out).Propose();
}

}  // namespace atomcheck
