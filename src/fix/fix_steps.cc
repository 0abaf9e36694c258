// Fixes for tiled copies and raw instructions.
#include <algorithm>
#include <numeric>

#include "src/fix/fixes.h"
#include "src/layout/algebra.h"
#include "src/lower/tiling.h"

namespace atomcheck {
namespace {

constexpr std::array<int64_t, 5> kRunBits = {128, 64, 32, 16, 8};

struct FaultyStep {
  const Faulty& faulty;
  const StepDecl& decl;
  const Step& step;

  const CopyStep* copy() const { return std::get_if<CopyStep>(&decl.action); }
  // Those in memory, shared first: their layouts are the kernel's own to change.
  std::vector<const TensorDecl*> tensors() const {
    std::vector<const TensorDecl*> found = {faulty.TensorNamed(decl.from),
                                            faulty.TensorNamed(decl.to)};
    std::erase_if(found, [](const TensorDecl* tensor) {
      return !tensor || tensor->space == Space::kRegisters;
    });
    std::ranges::stable_sort(
        found, {}, [](const TensorDecl* tensor) { return tensor->space != Space::kShared; });
    return found;
  }
  Candidate With(std::string summary, std::string_view key, const std::string& toml) const {
    return {std::move(summary), faulty.Edit().Set(decl.source, key, toml).Result()};
  }
};

// Atoms between the same spaces, in the spelling that the user chose, widest first.
std::vector<std::string> OtherAtoms(const Atom& atom) {
  std::vector<std::string> names;
  const std::string family = atom.name.substr(0, atom.name.find('<'));
  if (atom.name.contains('<') || atom.is_assignment) {
    const std::string narrower =
        atom.is_assignment ? "UniversalCopy" : ReplaceAll(family, "CACHEGLOBAL", "CACHEALWAYS");
    for (const int64_t bits : kRunBits) {
      if (!atom.traits || bits <= atom.traits->src.size())
        names.push_back(Cat(narrower, "<uint", bits, "_t>"));
    }
    return names;
  }
  if (atom.instructions.empty()) return names;
  const Instruction& current = *atom.instructions[0];
  std::vector<std::pair<int64_t, std::string>> by_width;
  // Reading every entry would take longer than all the rest, so only those of the same stem, such
  // as SM75 or ldmatrix.
  const auto stem = [](std::string_view name) {
    return Lowercase(name.substr(0, name.find_first_of("._")));
  };
  const std::string own_stem =
      stem(atom.traits ? ReplaceAll(atom.name, "cute::", "") : current.name);
  const bool is_named_outright = atom.source.kind == Node::Kind::kString;
  for (const std::string& name : atom.traits ? CuteAtomNames() : InstructionNames()) {
    if (is_named_outright && stem(name) != own_stem) continue;
    const std::vector<InstructionPtr> meanings =
        atom.traits ? FindCuteAtom(name + "<uint128_t>").value().instructions
                    : FindInstructions(name);
    if (meanings.empty()) continue;
    const Instruction& other = *meanings[0];
    const int64_t bits = std::min(other.from.bits, other.to.bits);
    if (other.from.space == current.from.space && other.to.space == current.to.space &&
        other.lanes == current.lanes && other.architectures == current.architectures &&
        other.ctas == current.ctas && bits <= std::min(current.from.bits, current.to.bits)) {
      by_width.emplace_back(-bits, name);
    }
  }
  std::ranges::stable_sort(by_width, {}, [](const auto& entry) { return entry.first; });
  for (const auto& [width, name] : by_width) names.push_back(name);
  return names;
}

void ProposeAtoms(const FaultyStep& s, Candidates& out) {
  if (!s.copy()) return;
  for (const std::string& name : OtherAtoms(s.copy()->atom))
    out.push_back(s.With("use " + name, "atom", Quoted(name)));
}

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

// Puts each thread's values along the contiguous mode, with no more threads than the tile can use.
void ProposeOtherAxis(const FaultyStep& s, Candidates& out) {
  const std::vector<const TensorDecl*> tensors = s.tensors();
  const auto* given =
      s.copy() && s.copy()->tiling ? std::get_if<ThreadsAndValues>(&*s.copy()->tiling) : nullptr;
  if (!given || tensors.empty()) return;
  const std::optional<Layout> tile = tensors.front()->layout.Concrete();
  const std::optional<int> fast = ContiguousMode(tensors.back()->layout);
  if (!tile || tile->rank() < 2 || !fast || *fast > 1) return;
  const std::vector<int64_t> shape = tile->mode_sizes();
  const int64_t values = std::gcd(given->values.size(), shape[*fast]);
  const int64_t across = std::gcd(given->threads.size(), shape[*fast] / values);
  const Layout threads =
      Compact(*fast, across, std::gcd(given->threads.size() / across, shape[1 - *fast]));
  const std::string value_text = *fast == 0 ? Cat('(', values, ",1)") : Cat("(1,", values, ')');
  Editor editor = s.faulty.Edit();
  editor.Set(s.decl.source, "threads", Quoted(ToString(threads)))
      .Set(s.decl.source, "values", Quoted(value_text));
  const std::string summary =
      Cat("put the vector along mode ", *fast, ": threads = ", threads, ", values = ", value_text);
  out.push_back({summary, editor.Result()});
  if (tensors.front()->space != Space::kShared || tile->rank() != 2) return;
  const TensorLayout turned = TensorLayout::From(Compact(*fast, shape[*fast], shape[1 - *fast]));
  out.push_back({Cat(summary, ", and ", tensors.front()->name, " = ", turned),
                 WithLayout(editor, *tensors.front(), turned).Result()});
}

// Gives each thread whole bytes.
void ProposeWholeBytes(const FaultyStep& s, Candidates& out) {
  const auto* given =
      s.copy() && s.copy()->tiling ? std::get_if<ThreadsAndValues>(&*s.copy()->tiling) : nullptr;
  const int64_t bits = s.faulty.TensorNamed(s.decl.to)->type.bits;
  if (!given || given->threads.rank() != 1 || kByteBits % bits != 0 || bits == kByteBits) return;
  const Layout values(kByteBits / bits, 1);
  const Layout threads(CeilDiv(given->threads.size() * given->values.size(), values.size()), 1);
  out.push_back({Cat("give each thread a whole byte: threads = ", threads, ", values = ", values),
                 s.faulty.Edit()
                     .Set(s.decl.source, "threads", Quoted(ToString(threads)))
                     .Set(s.decl.source, "values", Quoted(ToString(values)))
                     .Result()});
}

void ProposeFewerThreads(const FaultyStep& s, Candidates& out) {
  const CopyStep* copy = s.copy();
  if (!copy || !copy->launched_threads) return;
  const Tensor& to = *s.faulty.program.FindTensor(s.decl.to);
  const Tensor& from = *s.faulty.program.FindTensor(s.decl.from);
  const int64_t threads = (copy->tiling     ? MakeTiling(*copy->tiling)
                           : to.in_memory() ? from.tiling
                                            : to.tiling)
                              .threads();
  out.push_back(
      s.With(Cat("let exactly ", threads, " threads copy"), "launched_threads", ToString(threads)));
}

void ProposeStaticStride(const FaultyStep& s, Candidates& out) {
  Editor editor = s.faulty.Edit();
  for (const TensorDecl* tensor : s.tensors()) {
    TensorLayout layout = tensor->layout;
    for (std::vector<SymbolicLeaf>& mode : layout.modes) {
      for (SymbolicLeaf& leaf : mode) leaf.dynamic_stride &= !leaf.stride.Is(1);
    }
    if (ToString(layout) != ToString(tensor->layout)) editor = WithLayout(editor, *tensor, layout);
  }
  out.push_back({"write the unit stride as _1", editor.Result()});
}

void ProposePitches(const FaultyStep& s, Candidates& out) {
  const auto* issue = std::get_if<LaneIssue>(&s.step.issue);
  if (!issue || !s.copy()) return;
  for (const TensorDecl* tensor : s.tensors()) {
    const Operand& operand =
        tensor->name == s.decl.to ? issue->instruction->to : issue->instruction->from;
    ProposePitch(s.faulty, *tensor, operand.align_bits, out);
  }
}

void ProposeOtherSwizzles(const FaultyStep& s, Candidates& out) {
  if (!std::holds_alternative<LaneIssue>(s.step.issue) || !s.copy()) return;
  for (const TensorDecl* tensor : s.tensors()) {
    if (tensor->layout.swizzle.bits != 0) ProposeForBanks(s.faulty, *tensor, out);
  }
}

}  // namespace

void ProposeForSteps(const Faulty& faulty, const Finding& finding, Candidates& out) {
  for (size_t i = 0; i < faulty.document.steps.size(); ++i) {
    const FaultyStep s{faulty, faulty.document.steps[i], faulty.program.steps[i]};
    const bool about_its_atom = s.copy() && finding.subject == Subject::OfAtom(s.copy()->atom.name);
    if (finding.subject.step() != i && !about_its_atom) continue;
    switch (finding.rule) {
      case Rule::kMisaligned:
        ProposePitches(s, out);
        [[fallthrough]];
      case Rule::kNotContiguous:
        ProposeOtherAxis(s, out);
        ProposeOtherSwizzles(s, out);
        [[fallthrough]];
      case Rule::kAtomShape:
        ProposeAtoms(s, out);
        break;
      case Rule::kWriteRace:
        if (s.copy()) ProposeWholeBytes(s, out);
        [[fallthrough]];
      case Rule::kOutOfBounds:
      case Rule::kNotCovered:
        ProposeFewerThreads(s, out);
        if (s.copy()) out.push_back(s.With("predicate the copy", "predicated", "true"));
        ProposeOtherAxis(s, out);
        break;
      case Rule::kBankConflict:
        for (const TensorDecl* tensor : s.tensors()) ProposeForBanks(faulty, *tensor, out);
        break;
      case Rule::kCuteRefuses:
        ProposeStaticStride(s, out);
        break;
      case Rule::kMissingBarrier:
        out.push_back(
            {Cat("add a barrier before step ", i + 1),
             faulty.Edit()
                 .AddStepAfter(faulty.document.steps.at(i - 1).source, {{"barrier", "true"}})
                 .Result()});
        break;
      default:
        break;
    }
  }
}

}  // namespace atomcheck
