#include "src/catalogue/matrix_readers.h"

#include <algorithm>

#include "src/catalogue/family.h"
#include "src/catalogue/tables.h"
#include "src/catalogue/tma_tables.h"
#include "src/expr/syntax.h"

namespace atomcheck {
namespace {

// The members of the section's families, each under its own name.
std::vector<Node> EntriesOf(std::string_view section) {
  static const Node kFile = ParseSpecs("matrix_readers.toml").at(0);
  std::vector<Node> entries;
  for (const Node& family : kFile.EntriesOf(section)) {
    for (const FamilyMember& member : FamilyMember::Of(family))
      entries.emplace_back(member.Instantiate()).key = member.name();
  }
  return entries;
}

Scope ScopeOf(std::initializer_list<Expr> variables) {
  Scope scope;
  for (const Expr& variable : variables) scope.emplace(variable.variable().name, variable);
  return scope;
}

std::vector<std::string> Words(const Node& entry, std::string_view key) {
  const std::string text = entry.StringOr(key, "");
  std::vector<std::string_view> words = Split(text, ' ');
  std::erase(words, "");
  return {words.begin(), words.end()};
}

std::vector<const ElementType*> ReadTypes(const Node& entry, std::string_view key) {
  std::vector<const ElementType*> types;
  for (const std::string& name : Words(entry, key))
    types.push_back(name == "-" ? nullptr : &FindType(name));
  return types;
}

MatrixKind ReadKind(const Node& entry) {
  const ShapeTerms& terms = TermsOfShapes();
  const auto targets = [&](std::string_view key) {
    return ReadArchitectures(entry.Get(entry.Find(key) ? key : "arch"));
  };
  MatrixKind kind{.name = entry.key,
                  .family = entry.Get("family").As<MatrixFamily>(),
                  .architectures = targets("arch"),
                  .sparse_architectures = targets("sparse_arch"),
                  .scale_vec_architectures = targets("scale_vec_arch"),
                  .slot_bits = entry.Get("slot_bits").Integer(1),
                  .inputs = ReadTypes(entry, "inputs"),
                  .accumulators = ReadTypes(entry, "accumulators"),
                  .has_shape = entry.Get("shapes").Expression(ScopeOf(
                      {terms.m, terms.n, terms.ctas, terms.is_sparse, terms.is_weight_stationary})),
                  .source = entry.Get("source").String(),
                  .evidence = entry.Get("evidence").As<Evidence>()};
  for (const DescriptorMode& mode : AllDescriptorModes()) {
    if (std::ranges::contains(Words(entry, "mn_modes"), mode.swizzle->name))
      kind.mn_modes.push_back(&mode);
  }
  for (const std::string& count : Words(entry, "scales")) kind.scales.push_back(std::stoi(count));
  return kind;
}

int64_t Field(uint64_t bits, int first, int width) {
  return static_cast<int64_t>(bits >> first & ((uint64_t{1} << width) - 1));
}

const ElementType* TypeOfCode(const std::vector<const ElementType*>& types, int64_t code,
                              const MatrixKind& kind, char operand) {
  if (code < std::ssize(types) && types[code]) return types[code];
  throw InputError(Cat("the instruction descriptor gives ", operand, " the type code ", code,
                       ", which ", kind.name, " does not have"));
}

}  // namespace

const std::vector<DescriptorMode>& AllDescriptorModes() {
  static const std::vector<DescriptorMode> kModes = [] {
    const OffsetTerms& terms = TermsOfOffsets();
    const Scope scope = ScopeOf({terms.row, terms.k, terms.row_bytes, terms.k_bytes,
                                 terms.leading_bytes, terms.stride_bytes});
    std::vector<DescriptorMode> modes;
    for (const Node& entry : EntriesOf("mode")) {
      DescriptorMode& mode =
          modes.emplace_back(&FindTmaSwizzle(entry.key), entry.Get("code").Integer());
      if (entry.Find("K")) mode.k_major = entry.Get("K").Expression(scope);
      mode.mn_major = entry.Get("MN").Expression(scope);
    }
    return modes;
  }();
  return kModes;
}

const std::vector<MatrixKind>& AllMatrixKinds() {
  static const std::vector<MatrixKind> kKinds = [] {
    std::vector<MatrixKind> kinds;
    for (const Node& entry : EntriesOf("kind")) kinds.push_back(ReadKind(entry));
    return kinds;
  }();
  return kKinds;
}

MatrixFamily FamilyOfDescriptor(uint64_t bits) {
  return Field(bits, 46, 3) == 1 ? MatrixFamily::kTcgen05 : MatrixFamily::kWgmma;
}

MatrixDescriptor DecodeDescriptor(uint64_t bits, MatrixFamily family) {
  const bool is_tcgen05 = family == MatrixFamily::kTcgen05;
  if (is_tcgen05 && FamilyOfDescriptor(bits) != family)
    throw InputError("bits 46-48 of a tcgen05 descriptor must be 1; wgmma's have 0 there");
  if (is_tcgen05 && Field(bits, 52, 9) != 0)
    throw InputError(
        "bits 52-60 must be 0: an absolute leading address, which only K = 96 has, is not "
        "modelled");
  const int64_t code = is_tcgen05 ? Field(bits, 61, 3) : 2 * Field(bits, 62, 2);
  const auto mode = std::ranges::find(AllDescriptorModes(), code, &DescriptorMode::code);
  if (mode == AllDescriptorModes().end())
    throw InputError(Cat("bits 61-63 are ", code, ", but the swizzle modes are 0, 1, 2, 4 and 6"));
  return {.mode = &*mode,
          .start_bytes = Field(bits, 0, 14) * kDescriptorUnitBytes,
          .leading_bytes = Field(bits, 16, 14) * kDescriptorUnitBytes,
          .stride_bytes = Field(bits, 32, 14) * kDescriptorUnitBytes,
          .base_offset = Field(bits, 49, 3)};
}

std::string DescriptorText(uint64_t bits) { return "0x" + Hex(bits, 16); }

std::string FieldsText(const MatrixDescriptor& descriptor) {
  const TmaSwizzle& swizzle = *descriptor.mode->swizzle;
  return Cat(swizzle.span_bytes == 0 ? "no" : swizzle.name, " swizzle, leading offset ",
             descriptor.leading_bytes, ", stride ", descriptor.stride_bytes, ", base offset ",
             descriptor.base_offset);
}

void ApplyInstructionDescriptor(uint32_t bits, MatrixInstruction& instruction) {
  const MatrixKind& kind = *instruction.kind;
  const bool is_scaled = !kind.scales.empty();
  if ((Field(bits, 2, 1) != 0) != instruction.is_sparse)
    throw InputError("bit 2 of the instruction descriptor must be set for .sp, and only then");
  if (is_scaled && Field(bits, 31, 1) != 0)
    throw InputError(
        "bit 31 asks for K = 96, which is not modelled: the manual has only pictures of its "
        "operands");
  instruction.n = Field(bits, 17, 6) * 8;
  instruction.m = Field(bits, 24, 5) * 16;
  instruction.a = TypeOfCode(kind.inputs, Field(bits, 7, 3), kind, 'A');
  instruction.b = TypeOfCode(kind.inputs, Field(bits, 10, 3), kind, 'B');
  instruction.d = TypeOfCode(kind.accumulators, is_scaled ? 0 : Field(bits, 4, 2), kind, 'D');
}

uint32_t TransposeBit(MatrixOperand operand) {
  return uint32_t{1} << (operand == MatrixOperand::kA ? 15 : 16);
}

int64_t FirstScaleByte(uint32_t bits, MatrixOperand operand) {
  return Field(bits, operand == MatrixOperand::kScaleA ? 29 : 4, 2);
}

}  // namespace atomcheck
