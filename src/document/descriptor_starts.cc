#include "src/document/descriptor_starts.h"

#include <algorithm>

#include "src/layout/preimage.h"

namespace atomcheck {
namespace {

// `from_addresses` overrides a descriptor's start.
bool StartsAtItsDescriptor(const StepDecl& step) {
  return step.source.Find("descriptor") && !step.source.Find("from_addresses");
}

bool TakesADescriptor(const StepDecl& step) {
  const auto* raw = std::get_if<RawStep>(&step.action);
  return raw && raw->instructions[0]->reads_descriptor();
}

template <typename Step>
auto& StartOf(Step& step) {
  auto* raw = std::get_if<RawStep>(&step.action);
  return raw ? *raw->from_addresses : std::get<OperandStep>(step.action).start_bytes;
}

Int StartBytes(const StepDecl& step) { return StartOf(step).bounds().low; }

int FirstStageMode(const Document& document, const StepDecl& step, int last) {
  if (step.to.empty()) return kMatrixRank;
  const int partner_rank = document.TensorNamed(step.source.Get("to")).layout.rank();
  return step.stage && last >= int{kMatrixRank} ? std::min(partner_rank, last) : partner_rank;
}

// Stage -> the bytes from the tensor's base to that stage's.
Layout StagesInBytes(const Document& document, const StepDecl& step, const TensorDecl& tensor) {
  const std::optional<Layout> layout = tensor.layout.Concrete();
  const int last = tensor.layout.rank() - 1;
  const int first = FirstStageMode(document, step, last);
  std::vector<Leaf> leaves = {{1, 0}};
  for (int mode = first; layout && mode <= last; ++mode) {
    for (const Leaf& leaf : layout->mode(mode).leaves())
      leaves.push_back({leaf.extent, CheckedMul(leaf.stride, tensor.type.pitch_bits) / kByteBits});
  }
  return Layout::FromLeaves(leaves);
}

// The stage that the descriptor was made for. A step for several stages advances it to the others.
Expr StageOfDescriptor(const StepDecl& step, const Layout& stages, Int bytes_from_base) {
  if (step.stage && step.stage->constant()) return *step.stage;
  return Preimage(stages, std::clamp<Int>(bytes_from_base, 0, stages.cosize() - 1));
}

// The base at which the lowest descriptor points at the start of its tile.
std::optional<int64_t> ImpliedAddress(const Document& document, const TensorDecl& tensor) {
  const Int offset_bytes = tensor.layout.offset.bounds().low * tensor.type.pitch_bits / kByteBits;
  std::optional<Int> least;
  for (const StepDecl& step : document.steps) {
    if (step.from != tensor.name || !(TakesADescriptor(step) || StartsAtItsDescriptor(step)))
      continue;
    if (!StartsAtItsDescriptor(step) || StartBytes(step) <= offset_bytes) return std::nullopt;
    const Layout stages = StagesInBytes(document, step, tensor);
    const Int base =
        StartBytes(step) - offset_bytes - stages(StageOfDescriptor(step, stages, 0)).bounds().low;
    least = std::min(base, least.value_or(base));
  }
  if (!least || *least < 0 || *least % tensor.align_bytes != 0) return std::nullopt;
  return Narrow(*least);
}

}  // namespace

void ResolveDescriptorStarts(Document& document) {
  for (TensorDecl& tensor : document.tensors) {
    if (tensor.space != Space::kShared) continue;
    if (!tensor.address_bytes) {
      tensor.address_bytes = ImpliedAddress(document, tensor);
      if (!tensor.address_bytes) continue;
      tensor.guesses.push_back(
          Cat("it is taken to lie at ", *tensor.address_bytes,
              ", where its descriptor starts; if it does not, give its `address`"));
    }
    for (StepDecl& step : document.steps) {
      if (step.from != tensor.name || !StartsAtItsDescriptor(step)) continue;
      const Layout stages = StagesInBytes(document, step, tensor);
      const Int from_base = StartBytes(step) - *tensor.address_bytes;
      StartOf(step) = from_base - stages(StageOfDescriptor(step, stages, from_base));
    }
  }
}

}  // namespace atomcheck
