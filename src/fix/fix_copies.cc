// Fixes for tiled copies and raw instructions.
#include <algorithm>
#include <numeric>

#include "src/fix/other_atoms.h"
#include "src/fix/proposals.h"
#include "src/layout/algebra.h"
#include "src/lower/tiling.h"

namespace atomcheck {
namespace {

std::optional<int> ContiguousMode(const TensorLayout& layout) {
  for (int mode = 0; mode < layout.rank(); ++mode) {
    if (layout.modes[mode][0].stride.Is(1) && !layout.modes[mode][0].extent.Is(1)) return mode;
  }
  return std::nullopt;
}

// Two modes, of which `fast` has stride 1.
Layout Compact(int fast, int64_t fast_extent, int64_t slow_extent) {
  std::vector<Leaf> leaves = {{fast_extent, 1}, {slow_extent, fast_extent}};
  if (fast == 1) std::swap(leaves[0], leaves[1]);
  return Layout::FromLeaves(leaves);
}

TensorLayout WithStaticUnitStrides(TensorLayout layout) {
  for (std::vector<SymbolicLeaf>& mode : layout.modes) {
    for (SymbolicLeaf& leaf : mode) leaf.dynamic_stride &= !leaf.stride.Is(1);
  }
  return layout;
}

// Those in memory, shared first: their layouts are the kernel's own to change.
std::vector<const TensorDecl*> TensorsOf(const Version& faulty, const StepDecl& step) {
  std::vector<const TensorDecl*> found = {faulty.FindTensor(step.from), faulty.FindTensor(step.to)};
  std::erase_if(found, [](const TensorDecl* tensor) {
    return !tensor || tensor->space == Space::kRegisters;
  });
  std::ranges::stable_sort(
      found, {}, [](const TensorDecl* tensor) { return tensor->space != Space::kShared; });
  return found;
}

class CopyRemedies {
 public:
  CopyRemedies(const Version& faulty, size_t index, Proposals& out)
      : faulty_(faulty),
        id_(faulty.step_ids[index]),
        decl_(faulty.document.steps[index]),
        copy_(std::get<CopyStep>(decl_.action)),
        issue_(std::get_if<LaneIssue>(&faulty.program.steps[index].issue)),
        tiling_(copy_.tiling ? std::get_if<ThreadsAndValues>(&*copy_.tiling) : nullptr),
        tensors_(TensorsOf(faulty, decl_)),
        out_(out) {}

  void For(Rule rule) {
    switch (rule) {
      case Rule::kMisaligned:
        Pitches();
        [[fallthrough]];
      case Rule::kNotContiguous:
        OtherAxis();
        OtherSwizzles();
        [[fallthrough]];
      case Rule::kAtomShape:
        return Atoms();
      case Rule::kWriteRace:
        WholeBytes();
        [[fallthrough]];
      case Rule::kOutOfBounds:
      case Rule::kNotCovered:
        ExactThreads();
        Predicate();
        return OtherAxis();
      case Rule::kCuteRefuses:
        return StaticStrides();
      default:
        return;
    }
  }

 private:
  // The words name the step only where the document has several.
  Change Edit(const std::string& words, std::function<void(CopyStep&)> edit) const {
    return {faulty_.document.steps.size() == 1 ? words : Cat("in ", id_, ", ", words),
            [id = id_, edit = std::move(edit)](Draft& draft) { edit(draft.action<CopyStep>(id)); }};
  }

  Change Retile(const std::string& purpose, const ThreadsAndValues& tiling) const {
    return Edit(Cat(purpose, ": threads = ", tiling.threads, ", values = ", tiling.values),
                [tiling](CopyStep& copy) { copy.tiling = tiling; });
  }

  void Atoms() {
    Ladder& ladder = out_.ladders.emplace_back();
    for (const std::string& name : OtherAtoms(copy_.atom))
      ladder.push_back({{Edit("use " + name, [name](CopyStep& copy) { copy.atom.name = name; })}});
  }

  // Puts each thread's values along the contiguous mode, with no more threads than the tile can
  // use.
  void OtherAxis() {
    if (!tiling_ || tensors_.empty()) return;
    const TensorDecl& near = *tensors_.front();
    const std::optional<Layout> tile = near.layout.Concrete();
    const std::optional<int> fast = ContiguousMode(tensors_.back()->layout);
    if (!tile || tile->rank() < 2 || !fast || *fast > 1) return;
    const std::vector<int64_t> shape = tile->mode_sizes();
    const int64_t along = shape[*fast], other = shape[1 - *fast];
    const int64_t values = std::gcd(tiling_->values.size(), along);
    const int64_t across = std::gcd(tiling_->threads.size(), along / values);
    const int64_t down = std::gcd(tiling_->threads.size() / across, other);
    const Change turned = Retile(Cat("put the vector along mode ", *fast),
                                 {Compact(*fast, across, down), Compact(*fast, values, 1)});
    out_.Add({{turned}});
    if (near.space != Space::kShared) return;
    // Each stage stays where it is.
    TensorLayout layout = TensorLayout::From(Compact(*fast, along, other));
    layout.modes.insert(layout.modes.end(), near.layout.modes.begin() + kMatrixRank,
                        near.layout.modes.end());
    out_.Add({{turned, LayOut(near.name, layout)}});
  }

  void WholeBytes() {
    const int64_t bits = faulty_.FindTensor(decl_.to)->type.bits;
    const bool shares_bytes = bits < kByteBits && kByteBits % bits == 0;
    if (!tiling_ || tiling_->threads.rank() != 1 || !shares_bytes) return;
    const Layout values(kByteBits / bits, 1);
    const int64_t elements = tiling_->threads.size() * tiling_->values.size();
    out_.Add({{Retile("give each thread a whole byte",
                      {Layout(CeilDiv(elements, values.size()), 1), values})}});
  }

  void ExactThreads() {
    if (!copy_.launched_threads) return;
    const Tensor& to = *faulty_.program.FindTensor(decl_.to);
    const Tensor& registers = to.in_memory() ? *faulty_.program.FindTensor(decl_.from) : to;
    const int64_t threads = (copy_.tiling ? MakeTiling(*copy_.tiling) : registers.tiling).threads();
    out_.Add({{Edit(Cat("let exactly ", threads, " threads copy"),
                    [threads](CopyStep& copy) { copy.launched_threads = threads; })}});
  }

  // What a predicate skips keeps its old contents, which matters if a later step takes them into
  // registers. An atom that fills with zero then does better.
  void Predicate() {
    const auto predicate = [](CopyStep& copy) { copy.predicated = true; };
    const auto loads_tile = [&](const StepDecl& step) {
      const TensorDecl* to = faulty_.FindTensor(step.to);
      return step.from == decl_.to && to && to->space == Space::kRegisters;
    };
    if (copy_.predicated) return;
    if (faulty_.FindTensor(decl_.from)->space != Space::kGlobal ||
        std::ranges::none_of(faulty_.document.steps, loads_tile))
      return out_.Add({{Edit("predicate the copy", predicate)}});
    Ladder& ladder = out_.ladders.emplace_back();
    if (const std::optional<std::string> name = ZeroFillingForm(copy_.atom)) {
      ladder.push_back({{Edit(Cat("predicate the copy and use ", *name), [=](CopyStep& copy) {
        predicate(copy);
        copy.atom.name = *name;
      })}});
    }
    ladder.push_back(
        {{Edit(Cat("predicate the copy, which leaves the rest of ", decl_.to, " for you to clear"),
               predicate)}});
  }

  void StaticStrides() {
    out_.Add("write the unit stride as _1",
             [names = std::array{decl_.from, decl_.to}](Draft& draft) {
               for (const std::string& name : names)
                 draft.tensor(name).layout = WithStaticUnitStrides(draft.tensor(name).layout);
             });
  }

  void Pitches() {
    if (!issue_) return;
    for (const TensorDecl* tensor : tensors_) {
      const Side side = tensor->name == decl_.to ? Side::kDst : Side::kSrc;
      ProposePitch(faulty_, *tensor, issue_->instruction->operand(side).align_bits, out_);
    }
  }

  void OtherSwizzles() {
    for (const TensorDecl* tensor : tensors_) {
      if (issue_ && tensor->layout.swizzle.bits != 0) ProposeForBanks(faulty_, *tensor, out_);
    }
  }

  const Version& faulty_;
  StepId id_;
  const StepDecl& decl_;
  const CopyStep& copy_;
  const LaneIssue* issue_;
  const ThreadsAndValues* tiling_;
  std::vector<const TensorDecl*> tensors_;
  Proposals& out_;
};

}  // namespace

void ProposeForCopies(const Version& faulty, const Finding& finding, Proposals& out) {
  for (size_t i = 0; i < faulty.document.steps.size(); ++i) {
    const StepDecl& step = faulty.document.steps[i];
    const auto* copy = std::get_if<CopyStep>(&step.action);
    const bool is_about_its_atom = copy && finding.subject == Subject::OfAtom(copy->atom.name);
    if (finding.subject.step() != i && !is_about_its_atom) continue;
    if (copy) CopyRemedies(faulty, i, out).For(finding.rule);
    if (finding.rule != Rule::kBankConflict) continue;
    for (const TensorDecl* tensor : TensorsOf(faulty, step)) ProposeForBanks(faulty, *tensor, out);
  }
}

}  // namespace atomcheck
