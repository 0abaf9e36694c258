#include "sim/enumerate.h"

#include <algorithm>
#include <map>
#include <set>

#include "src/expr/sweep.h"

namespace atomcheck {
namespace {

constexpr Int kMostPoints = Int{1} << 26;
// Claims about pairs keep a record of each point.
constexpr Int kMostRememberedPoints = Int{1} << 22;

using Row = std::vector<int64_t>;

Row RowAt(std::span<const int64_t* const> columns, size_t first, size_t count, int64_t i) {
  Row row;
  row.reserve(count);
  for (size_t k = first; k < first + count; ++k) row.push_back(columns[k][i]);
  return row;
}

Assignment With(Assignment values, const std::vector<Expr>& variables, const Row& row) {
  for (size_t k = 0; k < variables.size(); ++k) values.Set(variables[k], row[k]);
  return values;
}

// The first point at which `condition` is true and `accept` returns something.
template <typename Accept>
std::optional<Assignment> FirstPoint(const std::vector<Expr>& variables, const Expr& condition,
                                     const Assignment& outer, Accept accept) {
  std::optional<Assignment> found;
  Sweep(variables, Concat({condition}, variables)).Run(outer, [&](int64_t count, auto columns) {
    for (int64_t i = 0; i < count && !found; ++i) {
      if (columns[0][i] != 0)
        found = accept(With(outer, variables, RowAt(columns, 1, variables.size(), i)));
    }
    return !found;
  });
  return found;
}

std::optional<Assignment> FirstFailure(const Holds& claim, const Assignment& outer) {
  const Expr fails = claim.premise && !claim.conclusion;
  return FirstPoint(Mentioned(claim.variables, {fails}), fails, outer,
                    [](const Assignment& at) { return std::optional(at); });
}

std::optional<Assignment> FirstFailure(const Distinct& claim, const Assignment& outer) {
  struct Seen {
    Row point, owner;
  };
  std::map<int64_t, Seen> first_with_key;
  std::optional<std::pair<Row, Row>> smallest;
  const size_t rank = claim.point.size();
  Sweep(claim.point, Concat(Concat({claim.guard, claim.key}, claim.point), claim.owner))
      .Run(outer, [&](int64_t count, auto columns) {
        for (int64_t i = 0; i < count; ++i) {
          if (columns[0][i] == 0) continue;
          const Seen here{RowAt(columns, 2, rank, i),
                          RowAt(columns, 2 + rank, claim.owner.size(), i)};
          const Seen& first = first_with_key.try_emplace(columns[1][i], here).first->second;
          if (first.owner != here.owner && (!smallest || first.point < smallest->first)) {
            smallest = {first.point, here.point};
          }
        }
        return true;
      });
  if (!smallest) return std::nullopt;
  return With(With(outer, claim.point, smallest->first), claim.other, smallest->second);
}

std::optional<Assignment> FirstFailure(const Covers& claim, const Assignment& outer) {
  const size_t rank = claim.target.size();
  std::set<Row> reached;
  for (const Image& image : claim.images) {
    Sweep(image.variables, Concat({image.guard}, image.image))
        .Run(outer, [&](int64_t count, auto columns) {
          for (int64_t i = 0; i < count; ++i) {
            if (columns[0][i] != 0) reached.insert(RowAt(columns, 1, rank, i));
          }
          return true;
        });
  }
  std::optional<Assignment> found;
  Sweep(claim.variables, Concat(Concat({claim.premise}, claim.target), claim.variables))
      .Run(outer, [&](int64_t count, auto columns) {
        for (int64_t i = 0; i < count && !found; ++i) {
          if (columns[0][i] == 0 || reached.contains(RowAt(columns, 1, rank, i))) continue;
          found = With(outer, claim.variables, RowAt(columns, 1 + rank, claim.variables.size(), i));
        }
        return !found;
      });
  return found;
}

// The variables that stay fixed while a claim's own are swept.
std::vector<Expr> OuterVariables(const Claim& claim, const Domain& domain) {
  std::vector<Expr> outer = domain.symbols;
  if (const auto* distinct = std::get_if<Distinct>(&claim)) outer = Concat(outer, distinct->common);
  if (const auto* covers = std::get_if<Covers>(&claim)) outer = Concat(outer, covers->common);
  return Mentioned(outer, Concat(ExpressionsOf(claim), {domain.assumed}));
}

std::optional<Assignment> FirstFailureIn(const Claim& claim, const Domain& domain,
                                         const Assignment& fixed) {
  return FirstPoint(
      OuterVariables(claim, domain), domain.assumed, fixed, [&](const Assignment& outer) {
        return std::visit([&](const auto& kind) { return FirstFailure(kind, outer); }, claim);
      });
}

Int InnerPoints(const Claim& claim) {
  if (const auto* holds = std::get_if<Holds>(&claim)) {
    return CountPoints(Mentioned(holds->variables, ExpressionsOf(claim)));
  }
  if (const auto* distinct = std::get_if<Distinct>(&claim)) return CountPoints(distinct->point);
  const auto& covers = std::get<Covers>(claim);
  Int points = CountPoints(covers.variables);
  for (const Image& image : covers.images)
    points = std::min(points + CountPoints(image.variables), kUnbounded);
  return points;
}

}  // namespace

std::vector<Expr> ExpressionsOf(const Claim& claim) {
  if (const auto* holds = std::get_if<Holds>(&claim)) return {holds->premise, holds->conclusion};
  if (const auto* distinct = std::get_if<Distinct>(&claim)) {
    return Concat({distinct->guard, distinct->key}, distinct->owner);
  }
  const auto& covers = std::get<Covers>(claim);
  std::vector<Expr> all = Concat({covers.premise}, covers.target);
  for (const Image& image : covers.images) all = Concat(Concat(all, {image.guard}), image.image);
  return all;
}

bool CanEnumerate(const Claim& claim, const Domain& domain) {
  constexpr Int kSetUpPoints = 1024;
  const Int inner = std::max(InnerPoints(claim), kSetUpPoints);
  const Int limit = std::holds_alternative<Holds>(claim) ? kMostPoints : kMostRememberedPoints;
  return inner <= limit && CountPoints(OuterVariables(claim, domain)) <= limit / inner &&
         Sweep::Fits(Concat(ExpressionsOf(claim), {domain.assumed}));
}

std::optional<Assignment> Enumerate(const Claim& claim, const Domain& domain) {
  return FirstFailureIn(claim, domain, {});
}

std::optional<Assignment> EnumerateAt(const Claim& claim, const Assignment& symbols) {
  return FirstFailureIn(claim, {}, symbols);
}

Holds Misses(const Covers& claim, const Image& image, const Assignment& at) {
  const std::vector<Int> target = at(claim.target);
  const Expr hits = image.guard && AllEqual(image.image, {target.begin(), target.end()});
  Substitution fixed;
  for (const Expr& variable : VariablesIn({hits})) {
    if (!Contains(image.variables, variable)) fixed.emplace_back(variable, at(variable));
  }
  return {image.variables, true, !Substitute(hits, fixed)};
}

bool Replays(const Claim& claim, const Domain& domain, const Assignment& at) {
  const auto is_legal = [](const std::pair<Expr, Expr>& entry) {
    const VariableInfo& info = entry.first.variable();
    const Int value = entry.second.bounds().low;
    return value >= info.bounds.low && value <= info.bounds.high && value % info.step == 0;
  };
  if (!std::ranges::all_of(at.values(), is_legal) || at(domain.assumed) == 0) return false;
  if (const auto* covers = std::get_if<Covers>(&claim)) return at(covers->premise) != 0;
  const auto* distinct = std::get_if<Distinct>(&claim);
  const Holds holds = distinct ? distinct->AsHolds() : std::get<Holds>(claim);
  return at(holds.premise) != 0 && at(holds.conclusion) == 0;
}

}  // namespace atomcheck
