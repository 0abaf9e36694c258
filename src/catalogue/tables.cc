#include "src/catalogue/tables.h"

#include <algorithm>

#include "specs/embedded.h"

namespace atomcheck {
namespace {

// "sm_90a" for "SM90A", "compute_90a" or "9.0a"; "gfx942" for "gfx942:sramecc+:xnack-".
std::string PlainArchitectureName(std::string_view name) {
  const std::string lower = Lowercase(Trim(name));
  Scanner scanner(lower);
  if (scanner.LooksAt("gfx")) return std::string(Split(lower, ':')[0]);
  if (scanner.Accept("sm") || scanner.Accept("compute")) scanner.Accept("_");
  return "sm_" + ReplaceAll(scanner.Rest(), ".", "");
}

// "bfloat16" for "torch.bfloat16".
std::string_view WithoutPythonModule(std::string_view name) {
  for (const std::string_view module : {"torch.", "numpy.", "np.", "jax.numpy.", "jnp.",
                                        "triton.language.", "tl.", "ml_dtypes.", "cutlass."}) {
    if (!name.starts_with(module)) continue;
    const std::string_view type = name.substr(module.size());
    // NumPy's `float` and `int` have 64 bits, unlike C's and PyTorch's.
    return module != "torch." && (type == "float" || type == "int") ? name : type;
  }
  return name;
}

bool IsFamilyTarget(const Architecture& target) { return target.name.ends_with('f'); }

// What sm_100f adds to sm_100 is also in the `a` and `f` targets of sm_100 and the later sm_10x.
bool HasFeaturesOf(const Architecture& target, const Architecture& named) {
  if (!IsFamilyTarget(named)) return &target == &named;
  const bool is_specific = IsFamilyTarget(target) || target.name.ends_with('a');
  return is_specific && target.generation / 10 == named.generation / 10 &&
         target.generation >= named.generation;
}

}  // namespace

std::vector<Node> ParseSpecs(std::string_view prefix) {
  std::vector<Node> files;
  for (const EmbeddedFile& file : EmbeddedSpecs()) {
    if (file.path.contains(Cat("specs/", prefix))) files.push_back(ParseToml(file.text));
  }
  return files;
}

const std::vector<Architecture>& AllArchitectures() {
  static const std::vector<Architecture> kAll = [] {
    std::vector<Architecture> all;
    const Node file = ParseSpecs("architectures.toml").at(0);
    for (const Node& entry : file.EntriesOf("architecture")) {
      all.push_back({entry.key, entry.Get("family").String(), entry.Get("generation").Integer(),
                     entry.Get("warp_lanes").Integer(), entry.Get("shared_bytes").Integer(),
                     entry.IntegerOr("banks", 0), entry.BooleanOr("clips_shared", false)});
    }
    return all;
  }();
  return kAll;
}

const Architecture& FindArchitecture(std::string_view name) {
  const std::string plain = PlainArchitectureName(name);
  std::vector<std::string> names;
  for (const Architecture& architecture : AllArchitectures()) {
    if (architecture.name == plain) return architecture;
    names.push_back(architecture.name);
  }
  throw InputError(Cat("unknown architecture `", name, "`; it is one of ", Join(names, ", ")));
}

const Architecture& DefaultArchitecture() { return FindArchitecture("sm_90"); }

Architectures ArchitecturesFrom(const Architecture& least) {
  Architectures later;
  for (const Architecture& other : AllArchitectures()) {
    if (other.family == least.family && other.generation >= least.generation) {
      later.push_back(&other);
    }
  }
  return later;
}

Architectures ReadArchitectures(const Node& node) {
  return At(node.location, [&] {
    Architectures named;
    for (const Node& name : node.OneOrMany()) named.push_back(&FindArchitecture(name.String()));
    if (named.empty()) node.Fail("`arch` names no architecture");
    if (node.kind != Node::Kind::kArray && !IsFamilyTarget(*named[0]))
      return ArchitecturesFrom(*named[0]);
    Architectures all;
    for (const Architecture& target : AllArchitectures()) {
      const auto is_had = [&](const Architecture* one) { return HasFeaturesOf(target, *one); };
      if (std::ranges::any_of(named, is_had)) all.push_back(&target);
    }
    return all;
  });
}

std::string DescribeArchitectures(const Architectures& architectures) {
  const Architecture& first = *architectures.front();
  if (architectures.size() > 2 && architectures == ArchitecturesFrom(first)) {
    return first.name + " or later";
  }
  std::vector<std::string> names;
  for (const Architecture* architecture : architectures) names.push_back(architecture->name);
  return Join(names, ", ");
}

std::string BareTypeName(std::string_view name) {
  std::string bare = Lowercase(Trim(name));
  if (const size_t colon = bare.rfind(':'); colon != std::string::npos) bare.erase(0, colon + 1);
  if (bare.ends_with("_t")) bare.resize(bare.size() - 2);
  return std::string(WithoutPythonModule(bare));
}

const ElementType& FindType(std::string_view name) {
  static const std::map<std::string, ElementType> kTypes = [] {
    std::map<std::string, ElementType> types;
    const Node file = ParseSpecs("types.toml").at(0);
    for (const Node& entry : file.EntriesOf("type")) {
      const int64_t bits = entry.Get("bits").Integer();
      const ElementType type{
          entry.key, bits, entry.StringOr("numpy", bits <= kByteBits ? "|u1" : Cat("<u", bits / 8)),
          entry.IntegerOr("pitch_bits", bits)};
      types[entry.key] = type;
      for (const std::string& alias : entry.Get("aliases").Strings()) types[alias] = type;
    }
    return types;
  }();
  // CUDA's 16-byte vectors differ from CUTLASS's 4-bit integers only by the `_t`.
  const bool is_vector = Trim(name) == "uint4" || Trim(name) == "int4";
  if (is_vector) {
    throw InputError(Cat('`', name, "` could be 4 bits or CUDA's 16-byte vector; write ",
                         name.contains('u') ? "u4" : "s4", " or u128"));
  }
  if (const auto found = kTypes.find(BareTypeName(name)); found != kTypes.end()) {
    return found->second;
  }
  std::vector<std::string> names;
  names.reserve(kTypes.size());
  for (const auto& [known, type] : kTypes) names.push_back(known);
  throw InputError(Cat("unknown type `", name, '`', Suggestion(BareTypeName(name), names)));
}

RulePage PageOf(Rule rule) {
  static const Node kFile = ParseSpecs("rules.toml").at(0);
  const Node& page = kFile.Get(ToString(rule));
  return {page.Get("summary").String(), page.Get("explanation").String(),
          page.Get("example").String(), page.Get("source").String()};
}

}  // namespace atomcheck
