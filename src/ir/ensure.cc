#include "src/ir/ensure.h"

#include <algorithm>
#include <map>
#include <optional>

#include "src/base/scanner.h"
#include "src/base/text.h"

namespace atomcheck {
namespace {

constexpr size_t kMostFactors = 2;

EnsureTerm ParseTerm(Scanner& scanner, int depth) {
  scanner.CheckNesting(depth);
  EnsureTerm term{std::string(scanner.Name()), {}};
  if (term.name.empty()) scanner.Fail(depth == 0 ? "the name of a tensor" : "the name of an index");
  const bool has_parentheses = scanner.Accept("(");
  if (!has_parentheses && !scanner.Accept("[")) return term;
  const std::string_view closer = has_parentheses ? ")" : "]";
  if (depth == 0 && scanner.Accept(closer)) return term;
  do {
    term.subscripts.push_back(ParseTerm(scanner, depth + 1));
  } while (scanner.Accept(","));
  if (!scanner.Accept(closer)) scanner.Fail(Cat("`,` or `", closer, '`'));
  return term;
}

bool IsIndex(const EnsureTerm& subscript) { return subscript.subscripts.empty(); }

// The names of integer types are such as s32 and u8.
bool HoldsWholeBytesOfIntegers(const ElementType& type) {
  return (type.name == Cat('s', type.bits) || type.name == Cat('u', type.bits)) &&
         type.bits >= kByteBits && type.bits <= 64;
}

class Checker {
 public:
  explicit Checker(const std::vector<Tensor>& tensors) : tensors_(tensors) {}

  const Tensor& CheckElement(const EnsureTerm& term) {
    const Tensor& tensor = Find(term.name);
    const std::vector<Expr> shape = tensor.shape();
    const bool is_one_element =
        std::ranges::all_of(shape, [](const Expr& extent) { return extent.Is(1); });
    if (term.subscripts.empty() && is_one_element) return tensor;
    if (term.subscripts.size() != shape.size()) {
      throw InputError(Cat('`', term.name, "` has ", Count(shape.size(), "mode"),
                           ", but `ensure` gives it ", Count(term.subscripts.size(), "subscript")));
    }
    for (size_t mode = 0; mode < shape.size(); ++mode) {
      const EnsureTerm& subscript = term.subscripts[mode];
      if (IsIndex(subscript)) {
        CheckIndex(subscript.name, tensor.name, shape[mode].constant());
      } else if (const Tensor& table = CheckElement(subscript);
                 !HoldsWholeBytesOfIntegers(table.type)) {
        throw InputError(Cat('`', table.name, "` gives a subscript of `", tensor.name,
                             "`, so it needs an integer type of 8 to 64 bits, not ",
                             table.type.name));
      }
    }
    return tensor;
  }

 private:
  struct Use {
    std::string tensor;
    Int extent = 0;
  };

  const Tensor& Find(const std::string& name) const {
    std::vector<std::string> known;
    for (const Tensor& tensor : tensors_) {
      if (tensor.space != Space::kGlobal) continue;
      if (tensor.name == name) return tensor;
      known.push_back(tensor.name);
    }
    throw InputError(
        Cat("`ensure` names `", name, "`, which is not a global tensor", Suggestion(name, known)));
  }

  void CheckIndex(const std::string& index, const std::string& tensor, std::optional<Int> extent) {
    if (!extent) return;
    const Use& first = uses_.try_emplace(index, tensor, *extent).first->second;
    if (first.extent == *extent) return;
    throw InputError(Cat("the index `", index, "` has ", Count(first.extent, "value"), " in `",
                         first.tensor, "` but ", *extent, " in `", tensor, '`'));
  }

  const std::vector<Tensor>& tensors_;
  std::map<std::string, Use> uses_;
};

void CheckLeftSubscripts(const EnsureTerm& left) {
  for (const EnsureTerm& subscript : left.subscripts) {
    if (!IsIndex(subscript)) {
      throw InputError(Cat("the left side of `ensure` takes only indices, not a lookup in `",
                           subscript.name, '`'));
    }
    if (std::ranges::count(left.subscripts, subscript.name, &EnsureTerm::name) > 1)
      throw InputError(Cat("the left side of `ensure` has the index `", subscript.name, "` twice"));
  }
}

}  // namespace

Ensure ParseEnsure(std::string_view text, Location location) {
  return At(location, [&] {
    Scanner scanner(text);
    Ensure statement{std::string(Trim(text)), location, ParseTerm(scanner, 0), {}};
    CheckLeftSubscripts(statement.left);
    scanner.Expect("=");
    do {
      statement.factors.push_back(ParseTerm(scanner, 0));
    } while (scanner.Accept("*"));
    if (!scanner.AtEnd()) scanner.Fail("`*` or the end");
    if (statement.factors.size() > kMostFactors) {
      throw InputError(
          Cat("`ensure` takes one factor or two, but this has ", statement.factors.size()));
    }
    return statement;
  });
}

void CheckEnsure(const Ensure& statement, const std::vector<Tensor>& tensors) {
  At(statement.location, [&] {
    Checker checker(tensors);
    checker.CheckElement(statement.left);
    for (const EnsureTerm& factor : statement.factors) checker.CheckElement(factor);
  });
}

}  // namespace atomcheck
