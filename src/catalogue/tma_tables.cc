#include "src/catalogue/tma_tables.h"

#include "src/catalogue/features.h"
#include "src/catalogue/tables.h"

namespace atomcheck {
namespace {

const Node& File() {
  static const Node kFile = ParseSpecs("tensor_maps.toml").at(0);
  return kFile;
}

// Reads what types and swizzles have in common.
template <typename Option>
Option ReadOption(const Node& entry, std::string_view driver_prefix) {
  Option option;
  option.name = entry.key;
  option.driver_name = Cat(driver_prefix, entry.Get("driver").String());
  option.code = static_cast<int>(entry.Get("code").Integer());
  option.architectures = entry.Find("arch") ? ReadArchitectures(entry.Get("arch"))
                                            : EntryOf(Feature::kTensorCopy).architectures;
  return option;
}

template <typename Option>
const Option* FindOption(const std::vector<Option>& options, std::string_view name) {
  const std::string lower = Lowercase(Trim(name));
  for (const Option& option : options) {
    if (Lowercase(option.name) == lower || Lowercase(option.driver_name) == lower) return &option;
  }
  return nullptr;
}

template <typename Option>
[[noreturn]] void FailUnknown(const std::vector<Option>& options, std::string_view what,
                              std::string_view name) {
  std::vector<std::string> names;
  names.reserve(options.size());
  for (const Option& option : options) names.push_back(option.name);
  throw InputError(Cat("unknown ", what, " `", name, "`; it is one of ", Join(names, ", ")));
}

std::vector<Reduction> ReadReductions(const Node& entry, std::string_view key) {
  std::vector<Reduction> reductions;
  for (const Node& item : entry.ItemsOf(key)) reductions.push_back(item.As<Reduction>());
  return reductions;
}

}  // namespace

const std::vector<TmaType>& AllTmaTypes() {
  static const std::vector<TmaType> kTypes = [] {
    std::vector<TmaType> types;
    for (const Node& entry : File().EntriesOf("dtype")) {
      TmaType& type = types.emplace_back(ReadOption<TmaType>(entry, "CU_TENSOR_MAP_DATA_TYPE_"));
      type.bits = entry.Get("bits").Integer();
      type.shared_bits = entry.IntegerOr("shared_bits", type.bits);
      type.format = entry.AsOr("format", NumberFormat::kUnsigned);
      type.rounds_to_tf32 = entry.BooleanOr("rounds", false);
      type.tensor_reductions = ReadReductions(entry, "tensor");
      type.bulk_reductions = ReadReductions(entry, "bulk");
      type.cluster_reductions = ReadReductions(entry, "cluster");
    }
    return types;
  }();
  return kTypes;
}

const std::vector<TmaSwizzle>& AllTmaSwizzles() {
  static const std::vector<TmaSwizzle> kSwizzles = [] {
    std::vector<TmaSwizzle> swizzles;
    for (const Node& entry : File().EntriesOf("swizzle")) {
      TmaSwizzle& swizzle =
          swizzles.emplace_back(ReadOption<TmaSwizzle>(entry, "CU_TENSOR_MAP_SWIZZLE_"));
      swizzle.span_bytes = entry.IntegerOr("span", 0);
      swizzle.is_known = entry.BooleanOr("known", true);
      if (!entry.Find("pattern")) continue;
      const std::vector<int64_t> pattern = entry.Get("pattern").Integers(0);
      swizzle.pattern = {static_cast<int>(pattern[0]), static_cast<int>(pattern[1]),
                         static_cast<int>(pattern[2])};
    }
    return swizzles;
  }();
  return kSwizzles;
}

const TmaType& FindTmaType(std::string_view name) {
  if (const TmaType* type = FindOption(AllTmaTypes(), name)) return *type;
  try {
    const ElementType& element = FindType(name);
    if (const TmaType* type = FindOption(AllTmaTypes(), element.name)) return *type;
    for (const TmaType& type : AllTmaTypes()) {
      if (type.bits == element.bits) return type;
    }
  } catch (const InputError&) {
    FailUnknown(AllTmaTypes(), "dtype", name);
  }
  FailUnknown(AllTmaTypes(), "dtype", name);
}

const TmaSwizzle& FindTmaSwizzle(std::string_view name) {
  if (const TmaSwizzle* swizzle = FindOption(AllTmaSwizzles(), name)) return *swizzle;
  // A bare number is the span in bytes.
  const std::string span = Trim(name) == "0" ? "none" : Cat(Trim(name), 'B');
  if (const TmaSwizzle* swizzle = FindOption(AllTmaSwizzles(), span)) return *swizzle;
  FailUnknown(AllTmaSwizzles(), "swizzle", name);
}

const Scope& DescriptorNames() {
  static const Scope kNames = [] {
    Scope names;
    // Non-negative, so that `%` is read as a plain remainder, which is right for a test against 0.
    const Int limit = Int{1} << 100;
    for (const char* name : {"value", "i", "rank", "im2col", "bits", "shared_bits", "is_float",
                             "interleave", "span", "extent", "outer_extent", "row_bits",
                             "steps_to_overlap", "window", "shared_limit", "stores_narrow"}) {
      names[name] = Expr::Variable({name, {0, limit}});
    }
    for (const Node& name : File().EntriesOf("let")) names[name.key] = name.Expression(names);
    return names;
  }();
  return kNames;
}

const std::vector<DescriptorRule>& DescriptorRules() {
  static const std::vector<DescriptorRule> kRules = [] {
    std::vector<DescriptorRule> rules;
    for (const Node& entry : File().ItemsOf("rule")) {
      rules.push_back({entry.Get("id").As<Rule>(), entry.Get("field").As<MapField>(),
                       entry.ExpressionOr("when", true, DescriptorNames()),
                       entry.Get("holds").Expression(DescriptorNames()),
                       entry.Get("message").String()});
    }
    return rules;
  }();
  return kRules;
}

}  // namespace atomcheck
