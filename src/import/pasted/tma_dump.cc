#include "src/import/pasted/tma_dump.h"

#include <algorithm>

#include "src/catalogue/tables.h"
#include "src/catalogue/tma_tables.h"
#include "src/import/pasted/driver_errors.h"
#include "src/import/pasted/dumps.h"

namespace atomcheck {
namespace {

using enum DumpField;

InputError NoSuchCode(const Dump& dump, DumpField field) {
  return InputError(Cat("the driver has no ", dump.LabelOf(field), ' ', dump.value(field)),
                    WholeLine(dump[field].line));
}

template <typename Row>
const Row& RowOf(const Dump& dump, DumpField field, const std::vector<Row>& table) {
  const auto found = std::ranges::find(table, dump.value(field), &Row::code);
  if (found == table.end()) throw NoSuchCode(dump, field);
  return *found;
}

// 0 where the dialect does not print it.
Int CodeOf(const Dump& dump, DumpField field, Int last) {
  if (!dump.has(field)) return 0;
  if (dump.value(field) < 0 || dump.value(field) > last) throw NoSuchCode(dump, field);
  return dump.value(field);
}

template <Spelled Enum>
Enum EnumOf(const Dump& dump, DumpField field) {
  return static_cast<Enum>(CodeOf(dump, field, std::ssize(Spellings(Enum{})) - 1));
}

TensorMap MapOf(const Dump& dump, const std::string& name) {
  const auto list = [&](DumpField field) {
    return std::vector<Expr>(dump[field].values.begin(), dump[field].values.end());
  };
  std::vector<Expr> strides_bytes = list(kStrides);
  if (dump.dialect->prints_first_stride && !strides_bytes.empty())
    strides_bytes.erase(strides_bytes.begin());
  return {.name = name,
          .type = &RowOf(dump, kFormat, AllTmaTypes()),
          .address_bytes = dump.value(kAddress),
          .dims = list(kDims),
          .strides_bytes = strides_bytes,
          .box = list(kBox),
          .element_strides = list(kElementStrides),
          .interleave = EnumOf<Interleave>(dump, kInterleave),
          .swizzle = &RowOf(dump, kSwizzle, AllTmaSwizzles()),
          .fill = EnumOf<Fill>(dump, kFill),
          .l2_promotion = EnumOf<L2Promotion>(dump, kPromotion)};
}

DeclOrigins OriginsOf(const Dump& dump) {
  DeclOrigins origins{WholeLine(dump[kFormat].line)};
  for (const auto& [part, field] : {std::pair{DeclPart::kAddress, kAddress},
                                    {DeclPart::kDims, kDims},
                                    {DeclPart::kStrides, kStrides},
                                    {DeclPart::kBox, kBox},
                                    {DeclPart::kElementStrides, kElementStrides},
                                    {DeclPart::kInterleave, kInterleave},
                                    {DeclPart::kSwizzle, kSwizzle},
                                    {DeclPart::kFill, kFill}}) {
    if (dump.has(field)) origins.parts[part] = WholeLine(dump[field].line);
  }
  return origins;
}

bool MayBlameArguments(const Dump& dump) {
  return !dump.has(kError) || dump.value(kError) == kInvalidValue;
}

// For arguments that break no rule.
std::string AdviceFor(const Dump& dump) {
  const Int address = dump.value(kAddress);
  std::vector<std::string> sentences;
  if (address >= kNearNullBytes) {
    sentences.emplace_back("The driver accepts these arguments, so the fault lies elsewhere.");
  } else {
    sentences.push_back(Cat("The address is ", address == 0 ? "" : Cat(address, " bytes past "),
                            "null, so no transfer can use this map until it is replaced."));
  }
  if (dump.has(kDescriptor) && dump.value(kDescriptor) % kDescriptorAlignBytes != 0)
    sentences.emplace_back(
        "The CUtensorMap itself is not 64-byte aligned, as the driver asks it to be.");
  sentences.push_back(dump.has(kError) ? ExplainDriverError(Narrow(dump.value(kError)))
                                       : "The error code, which would say more, is missing.");
  return Join(sentences, " ");
}

void ImportDump(const Dump& dump, const std::string& name, ImportDraft& out) {
  const Subject subject = Subject::OfMap(name);
  // The limit is from the comments in CUTLASS's collectives for arrays of pointers.
  if (dump.value(kAddress) == 0 && MayBlameArguments(dump)) {
    out.Miss({Rule::kTmaAddress, subject,
              "the address is null, which drivers before CUDA 12.6 refuse with error 1 and later "
              "ones take; give the map the address of an allocated tensor, even if a kernel will "
              "replace it"});
  }
  out.document().Add(MapDecl{.map = MapOf(dump, name)}, OriginsOf(dump));
  out.AdviseIfSound(subject, AdviceFor(dump));
}

bool NeedsBlackwell(const Dump& dump) { return dump.value(kSwizzle) > FindTmaSwizzle("128B").code; }

}  // namespace

bool HasTmaDump(std::string_view text) { return !DialectsIn(text).empty(); }

void ImportTmaDumps(std::string_view plain_text, const ImportOptions& options, ImportDraft& out) {
  const std::vector<Dump> dumps = FindDumps(plain_text);
  if (options.architecture.empty()) {
    out.Ask(
        "A dump does not name its GPU, so the first that has its type and swizzle is taken. For "
        "another, give --arch.");
    if (std::ranges::any_of(dumps, NeedsBlackwell))
      out.document().SetArchitecture(FindArchitecture("sm_100"));
  }
  out.Ask(
      "A dump holds only the descriptor. What are the transfers' coordinates, shared tensor and "
      "expect_tx? Add them as steps.");
  for (size_t i = 0; i < dumps.size(); ++i)
    ImportDump(dumps[i], dumps.size() == 1 ? "map" : Cat("map", i + 1), out);
}

}  // namespace atomcheck
