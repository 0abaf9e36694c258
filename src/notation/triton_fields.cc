#include "src/notation/triton_fields.h"

#include <algorithm>
#include <numeric>

#include "src/base/scanner.h"

namespace atomcheck {
namespace {

constexpr int64_t kLargestNumber = 1 << 24;
constexpr size_t kMostDimensions = 8;

std::string Plain(std::string_view name) { return ReplaceAll(Lowercase(Trim(name)), "_", ""); }

int64_t ReadNumber(std::string_view text) {
  Scanner scanner(text);
  const int64_t number = scanner.Number();
  scanner.ExpectEnd();
  if (number > kLargestNumber) ThrowOverflow(number, BitLength(kLargestNumber) - 1);
  return number;
}

std::vector<std::string_view> Items(std::string_view list) {
  if (list.size() < 2 || !std::string_view("[(").contains(list[0]))
    throw InputError(Cat("expected a list, found `", list.substr(0, 24), '`'));
  std::vector<std::string_view> items = SplitOutsideBrackets(list.substr(1, list.size() - 2));
  std::erase(items, "");
  return items;
}

std::vector<int64_t> AllPowersOfTwo(std::string_view name, std::vector<int64_t> numbers) {
  if (!std::ranges::all_of(numbers, IsPowerOfTwo))
    throw InputError(Cat('`', name, "` must be powers of two"));
  return numbers;
}

// Gluon's objects may be written without their keywords.
std::vector<std::string_view> PositionalFieldsOf(const std::string& family) {
  static const std::map<std::string, std::string_view> kFields = {
      {"blocked", "sizeperthread threadsperwarp warpspercta order cgalayout"},
      {"slice", "dim parent"},
      {"distributedlinear", "regbases lanebases warpbases blockbases shape"},
      {"dotoperand", "operandindex parent kwidth"},
      {"nvmmadistributed", "version warpspercta instrshape cgalayout"},
      {"nvmmashared", "swizzlebytewidth elementbitwidth rank transposed fp4padded cgalayout"},
      {"swizzledshared", "vec perphase maxphase order cgalayout"},
      {"paddedshared", "intervalpaddingpairs offsetbases blockbases shape"},
      {"sharedlinear", "offsetbases blockbases alignment"},
      {"amdmfma", "version instrshape transposed warpspercta elementbitwidth tilesperwarp"},
      {"amdwmma", "version transposed warpspercta instrshape tilesperwarp cgalayout"},
      {"tensormemory", "block colstride ctasplitnum twoctas"}};
  return kFields.contains(family) ? Split(kFields.at(family), ' ')
                                  : std::vector<std::string_view>{};
}

}  // namespace

std::vector<int64_t> ReadNumberList(std::string_view list) {
  std::vector<int64_t> numbers;
  for (const std::string_view item : Items(list)) numbers.push_back(ReadNumber(item));
  if (numbers.size() > kMostDimensions)
    throw InputError(Cat("a layout may have at most ", kMostDimensions, " dimensions"));
  return numbers;
}

std::optional<TritonFields> TritonFields::Of(std::string_view text, int depth) {
  constexpr std::string_view kClassEnding = "Layout";
  if (depth > kDeepestNesting) throw InputError("this layout is nested too deeply");
  const bool is_mlir = text.starts_with('#');
  const size_t open = text.find(is_mlir ? '<' : '(');
  if (open == std::string_view::npos) return std::nullopt;
  std::string_view name = Split(Split(Trim(text.substr(0, open)), '.').back(), ' ').back();
  if (!is_mlir &&
      (!name.ends_with(kClassEnding) || name == kClassEnding || name == "ComposedLayout"))
    return std::nullopt;
  name.remove_suffix(is_mlir ? 0 : kClassEnding.size());
  TritonFields fields;
  fields.family_ = Plain(name);
  fields.depth_ = depth;
  const std::string_view inside = InsideBrackets(text.substr(open));
  const std::string_view after = Trim(text.substr(open + inside.size() + 2));
  if (!after.empty() && after != "," && after != ";")
    throw InputError(Cat("expected the end of the layout, found `", after.substr(0, 24), '`'));
  const std::vector<std::string_view> positional = PositionalFieldsOf(fields.family_);
  const auto add = [&](std::string_view field) {
    const size_t equals = field.substr(0, field.find_first_of("([")).find('=');
    if (field.empty()) return;
    if (equals == std::string_view::npos && (is_mlir || fields.values_.size() >= positional.size()))
      throw InputError(Cat("expected a field with its name, found `", field.substr(0, 24), '`'));
    const std::string key =
        Plain(equals == std::string_view::npos ? positional[fields.values_.size()]
                                               : field.substr(0, equals));
    if (!fields.values_.try_emplace(key, Trim(field.substr(equals + 1))).second)
      throw InputError(Cat("this layout has `", key, "` twice"));
  };
  for (std::string_view part : SplitOutsideBrackets(inside)) {
    if (is_mlir && part.starts_with('[')) {
      fields.padding_ = InsideBrackets(part);
      part = Trim(part.substr(fields.padding_.size() + 2));
    }
    const bool is_group = is_mlir && part.starts_with('{');
    std::ranges::for_each(is_group ? SplitOutsideBrackets(InsideBrackets(part)) : std::vector{part},
                          add);
  }
  std::erase_if(fields.values_, [](const auto& field) { return field.second == "None"; });
  return fields;
}

const std::string_view* TritonFields::Find(Names names) const {
  for (const std::string_view name : names) {
    const auto found = values_.find(*asked_.insert(Plain(name)).first);
    if (found != values_.end()) return &found->second;
  }
  return nullptr;
}

std::string_view TritonFields::Get(Names names) const {
  if (!Has(names)) throw InputError(Cat("this layout has no `", *names.begin(), '`'));
  return *Find(names);
}

bool TritonFields::Flag(Names names) const {
  const std::string word = Has(names) ? Plain(Get(names)) : "false";
  if (word != "true" && word != "false")
    throw InputError(Cat('`', *names.begin(), "` must be true or false"));
  return word == "true";
}

int64_t TritonFields::Number(Names names) const { return ReadNumber(Get(names)); }

int64_t TritonFields::PowerOfTwo(Names names) const {
  return AllPowersOfTwo(*names.begin(), {Number(names)})[0];
}

std::vector<int64_t> TritonFields::Numbers(Names names) const { return ReadNumberList(Get(names)); }

std::vector<int64_t> TritonFields::PowersOfTwo(Names names, size_t length) const {
  const std::vector<int64_t> numbers = AllPowersOfTwo(*names.begin(), Numbers(names));
  if (numbers.size() != length)
    throw InputError(Cat('`', *names.begin(), "` needs ", length, " entries"));
  return numbers;
}

std::vector<int64_t> TritonFields::Order(Names names) const {
  const std::vector<int64_t> order = Numbers(names);
  std::vector<int64_t> dimensions(order.size());
  std::iota(dimensions.begin(), dimensions.end(), 0);
  if (order.empty() || !std::ranges::is_permutation(order, dimensions))
    throw InputError(Cat('`', *names.begin(), "` must name each dimension once"));
  return order;
}

Bases TritonFields::BasesOf(Names names) const {
  Bases bases;
  for (const std::string_view item : Items(Has(names) ? Get(names) : "[]"))
    bases.push_back(ReadNumberList(item));
  return bases;
}

std::vector<Padding> TritonFields::Paddings() const {
  Bases pairs = BasesOf({"interval_padding_pairs"});
  for (const std::string_view pair : SplitOutsideBrackets(padding_)) {
    if (!pair.empty()) pairs.push_back(ReadNumberList('[' + ReplaceAll(pair, ":+", ",") + ']'));
  }
  std::vector<Padding> paddings;
  for (const std::vector<int64_t>& pair : pairs) {
    if (pair.size() != 2 || !IsPowerOfTwo(pair[0]))
      throw InputError("a padding is an interval that is a power of two, and a length: 32:+4");
    paddings.push_back({pair[0], pair[1]});
  }
  return paddings;
}

TritonFields TritonFields::Parent() const {
  const std::string_view text = Get({"parent"});
  const std::optional<TritonFields> parent = Of(text, depth_ + 1);
  if (!parent) throw InputError(Cat("the parent `", text.substr(0, 24), "` is not defined here"));
  return *parent;
}

void TritonFields::CheckAllRead() const {
  for (const auto& [name, value] : values_) {
    if (!asked_.contains(name))
      throw InputError(
          Cat("the field `", name, "` of this layout is not known, and may change it"));
  }
  if (!padding_.empty() && family_ != "paddedshared")
    throw InputError("only padded_shared takes a padding");
}

}  // namespace atomcheck
