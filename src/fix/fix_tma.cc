// Fixes for tensor maps and transfers that keep the box as it is.
#include <algorithm>

#include "src/catalogue/tma_tables.h"
#include "src/fix/fixes.h"

namespace atomcheck {
namespace {

int64_t AlignBytes(const TensorMap& map) {
  return map.interleave == Interleave::k32Bytes || map.type->bits != map.type->shared_bits ? 32
                                                                                           : 16;
}

Expr RoundedUp(const Expr& value, int64_t multiple) {
  return (value + multiple - 1) / multiple * multiple;
}

void ProposeStrides(const Faulty& faulty, const MapDecl& decl, const TensorMap& map,
                    Candidates& out) {
  if (const TensorDecl* tensor = faulty.TensorNamed(decl.tensor)) {
    return ProposePitch(faulty, *tensor, AlignBytes(map) * kByteBits, out);
  }
  const std::vector<int64_t> old = ConcreteValues(map.strides_bytes, "a stride");
  std::vector<Expr> strides;
  for (size_t i = 0; i < old.size(); ++i) {
    // A stride that counts whole rows grows with them.
    const bool counts_rows = i > 0 && old[i - 1] > 0 && old[i] % old[i - 1] == 0;
    strides.push_back(counts_rows ? strides.back() * (old[i] / old[i - 1])
                                  : RoundedUp(old[i], AlignBytes(map)));
  }
  out.push_back({Cat("pad the tensor so that its strides are ", TomlList(strides), " bytes"),
                 faulty.Edit().Set(decl.source, "strides", TomlList(strides)).Result()});
}

void ProposeForMap(const Faulty& faulty, Rule rule, size_t index, Candidates& out) {
  const MapDecl& decl = faulty.document.maps[index];
  const TensorMap& map = faulty.program.tensor_maps[index];
  const auto set = [&](const std::string& summary, std::string_view key, const std::string& toml) {
    out.push_back({summary, faulty.Edit().Set(decl.source, key, toml).Result()});
  };
  if (rule == Rule::kTmaBox || rule == Rule::kTmaSwizzleSpan)
    ProposeSmallerBoxes(faulty, index, out);
  if (rule == Rule::kTmaStride) ProposeStrides(faulty, decl, map, out);
  if (rule == Rule::kTmaFill) set("fill with zero", "oob_fill", Quoted("zero"));
  if (!decl.tensor.empty()) return;
  if (rule == Rule::kTmaAddress) {
    set(Cat("align the tensor to ", AlignBytes(map), " bytes"), "address",
        TomlValue(RoundedUp(map.address_bytes, AlignBytes(map))));
  }
  if (rule == Rule::kTmaInnerBox && map.mode == TmaMode::kTiled && faulty.document.steps.empty()) {
    std::vector<Expr> box = map.box;
    box[0] = RoundedUp(box[0], 128 / map.type->shared_bits);
    set(Cat("widen the box to ", TomlList(box), ", which moves more than before"), "box",
        TomlList(box));
  }
}

// Makes the map's swizzle and the shared tensor's agree: by changing the map, the tensor, or both.
void ProposeSwizzles(const Faulty& faulty, const MapDecl& decl, const TensorDecl& shared,
                     Candidates& out) {
  for (const bool keeps_layout : {true, false}) {
    for (const TmaSwizzle& swizzle : AllTmaSwizzles()) {
      if (!std::ranges::contains(swizzle.architectures, faulty.program.architecture)) continue;
      Editor editor = faulty.Edit();
      std::vector<std::string> said;
      if (&swizzle != decl.map.swizzle) {
        editor.Set(decl.source, "swizzle", Quoted(swizzle.name));
        said.push_back(Cat("use swizzle = \"", swizzle.name, "\" in ", decl.map.name));
      }
      TensorLayout layout = shared.layout;
      layout.pointer_bits = 0;
      layout.swizzle = swizzle.pattern;
      layout.swizzle.base += BitLength(kByteBits) - BitLength(shared.type.pitch_bits);
      Entries aligned;
      if (!shared.address_bytes && shared.align_bytes < swizzle.pattern.period()) {
        aligned.emplace_back("align", ToString(swizzle.pattern.period()));
      }
      if (!keeps_layout) {
        editor = WithLayout(editor, shared, layout, aligned);
        said.push_back(Cat("lay out ", shared.name, " as ", layout));
      } else if (said.empty()) {
        continue;
      } else if (!aligned.empty() && shared.layout.pointer_bits == 0) {
        editor.SetOnTensor(shared.source, aligned);
      } else {
        aligned.clear();
      }
      if (!aligned.empty())
        said.push_back(Cat("align ", shared.name, " to ", aligned[0].second, " bytes"));
      out.push_back({Join(said, " and "), editor.Result()});
    }
  }
}

void ProposeAlignedBuffer(const Faulty& faulty, const StepDecl& decl, const TmaStep& tma,
                          const TensorDecl* shared, int64_t align_bytes, Candidates& out) {
  const std::string summary = Cat("align the buffer to ", align_bytes, " bytes");
  if (shared && shared->address_bytes) {
    const std::string address = ToString(RoundUp(*shared->address_bytes, align_bytes));
    out.push_back(
        {summary, faulty.Edit().SetOnTensor(shared->source, {{"address", address}}).Result()});
  } else if (!shared && tma.shared_bytes.constant()) {
    const std::string address = TomlValue(RoundedUp(tma.shared_bytes, align_bytes));
    out.push_back({summary, faulty.Edit().Set(decl.source, "smem", address).Result()});
  }
}

void ProposeForTransfer(const Faulty& faulty, Rule rule, const StepDecl& decl, const TmaStep& tma,
                        Candidates& out) {
  const MapDecl& map = faulty.document.MapNamed(decl.source.Get(Cat("tma_", tma.direction)));
  const TensorDecl* shared = faulty.TensorNamed(decl.tensor(SharedSide(tma.direction)));
  if (rule == Rule::kTmaSharedAddress || rule == Rule::kWrongElement) {
    ProposeAlignedBuffer(faulty, decl, tma, shared,
                         std::max(kTmaSharedAlignBytes, map.map.swizzle->pattern.period()), out);
  }
  if (shared &&
      (rule == Rule::kWrongElement || rule == Rule::kOutOfBounds || rule == Rule::kBankConflict)) {
    ProposeSwizzles(faulty, map, *shared, out);
  }
  if (rule == Rule::kTmaStoreOverrun && map.tensor.empty() && map.map.dims[0].constant()) {
    std::vector<Expr> dims = map.map.dims;
    dims[0] = RoundedUp(dims[0], 128 / map.map.type->bits);
    out.push_back({Cat("own the padding: make dims[0] ", dims[0]),
                   faulty.Edit().Set(map.source, "dims", TomlList(dims)).Result()});
  }
}

}  // namespace

void ProposeForTma(const Faulty& faulty, const Finding& finding, Candidates& out) {
  const Document& document = faulty.document;
  for (size_t i = 0; i < document.maps.size(); ++i) {
    if (finding.subject == Subject::OfMap(document.maps[i].map.name))
      ProposeForMap(faulty, finding.rule, i, out);
  }
  const std::optional<size_t> index = finding.subject.step();
  if (!index) return;
  const StepDecl& decl = document.steps[*index];
  if (std::holds_alternative<WaitStep>(decl.action)) {
    const int64_t bytes = faulty.program.steps[*index].tx_bytes;
    out.push_back({Cat("expect ", bytes, " bytes"),
                   faulty.Edit().Set(decl.source, "expect_tx", ToString(bytes)).Result()});
  }
  int64_t unawaited_bytes = 0;
  for (size_t i = 0; i < document.steps.size(); ++i) {
    const StepDecl& other = document.steps[i];
    if (i < *index) {
      unawaited_bytes = std::holds_alternative<WaitStep>(other.action)
                            ? 0
                            : unawaited_bytes + faulty.program.steps[i].tx_bytes;
    }
    // A reader's bank conflict is mended in the transfer that writes its tensor.
    const bool shares_tensor =
        finding.rule == Rule::kBankConflict && (other.to == decl.from || other.from == decl.to);
    const auto* tma = std::get_if<TmaStep>(&other.action);
    if (tma && (i == *index || shares_tensor))
      ProposeForTransfer(faulty, finding.rule, other, *tma, out);
  }
  if (finding.rule == Rule::kMissingBarrier && unawaited_bytes > 0) {
    out.push_back({Cat("wait for ", unawaited_bytes, " bytes before step ", *index + 1),
                   faulty.Edit()
                       .AddStepAfter(document.steps[*index - 1].source,
                                     {{"expect_tx", ToString(unawaited_bytes)}})
                       .Result()});
  }
}

}  // namespace atomcheck
