#include "src/expr/sweep.h"

#include <algorithm>
#include <ranges>

#include "src/base/text.h"
#include "src/base/work_limit.h"
#include "src/expr/node_table.h"

namespace atomcheck {
namespace {

constexpr int64_t kBatchPoints = 256;
constexpr int64_t kMostTabulatedPoints = int64_t{1} << 21;

bool FitsBelow(const Expr& expr, SeenNodes& seen) {
  if (!seen.Add(expr.id())) return true;
  return expr.bounds().low > INT64_MIN && expr.bounds().high < INT64_MAX &&
         std::ranges::all_of(expr.operands(), [&](const Expr& e) { return FitsBelow(e, seen); });
}

// How far the first part that does not fit reaches.
Int FarthestValue(std::span<const Expr> exprs) {
  Int farthest = 0;
  for (const Expr& expr : exprs) {
    farthest = std::max({farthest, -expr.bounds().low, expr.bounds().high});
    if (farthest >= INT64_MAX) break;
    if (!Sweep::Fits({expr})) return FarthestValue(expr.operands());
  }
  return farthest;
}

// `right` is the last operand if that is a constant, and else 0.
[[gnu::target_clones("avx2", "default")]] void ApplyToColumns(const Expr& expr, Int right,
                                                              const int64_t* a, const int64_t* b,
                                                              const int64_t* c, int64_t count,
                                                              int64_t* __restrict out) {
  const auto each = [&] [[gnu::always_inline]] (auto function) {
    for (int64_t i = 0; i < count; ++i) out[i] = function(a[i], b[i]);
  };

  const int shift = IsPowerOfTwo(right) ? BitLength(right) - 1 : -1;
  switch (expr.op()) {
    case Op::kAdd:
      return each([](int64_t x, int64_t y) { return x + y; });
    case Op::kMul:
      if (shift >= 0) return each([=](int64_t x, int64_t) { return x << shift; });
      if (right == -1) return each([](int64_t x, int64_t) { return -x; });
      return each([](int64_t x, int64_t y) { return x * y; });
    case Op::kDiv:
      if (shift >= 0) return each([=](int64_t x, int64_t) { return x >> shift; });
      return each([](int64_t x, int64_t y) { return FloorDiv(x, std::max<int64_t>(y, 1)); });
    case Op::kMod:
      if (shift >= 0) return each([](int64_t x, int64_t y) { return x & (y - 1); });
      return each([](int64_t x, int64_t y) { return FloorMod(x, std::max<int64_t>(y, 1)); });
    case Op::kXor:
      return each([](int64_t x, int64_t y) { return x ^ y; });
    case Op::kBitAnd:
      return each([](int64_t x, int64_t y) { return x & y; });
    case Op::kLess:
      return each([](int64_t x, int64_t y) { return x < y; });
    case Op::kEqual:
      return each([](int64_t x, int64_t y) { return x == y; });
    case Op::kAnd:
      return each([](int64_t x, int64_t y) { return (x != 0) & (y != 0); });
    case Op::kOr:
      return each([](int64_t x, int64_t y) { return (x | y) != 0; });
    case Op::kNot:
      return each([](int64_t x, int64_t) { return x == 0; });
    case Op::kLookup: {
      const std::vector<int64_t>& table = expr.table();
      const int64_t last = std::ssize(table) - 1;
      return each([&](int64_t x, int64_t) { return table[std::clamp<int64_t>(x, 0, last)]; });
    }
    default: {
      for (int64_t i = 0; i < count; ++i) out[i] = a[i] != 0 ? b[i] : c[i];
    }
  }
}

}  // namespace

bool Sweep::Fits(const std::vector<Expr>& outputs) {
  SeenNodes seen;
  return std::ranges::all_of(outputs, [&](const Expr& e) { return FitsBelow(e, seen); });
}

Sweep::Sweep(const std::vector<Expr>& variables, const std::vector<Expr>& outputs)
    : points_(Narrow(CountPoints(variables))), batch_(std::min(points_, kBatchPoints)) {
  if (!Fits(outputs))
    ThrowOverflow(Cat("an index, or an address in bits, that reaches ", FarthestValue(outputs)),
                  kMagnitudeBits<int64_t>);
  for (const Expr& variable : variables) {
    axes_.push_back({Compile(variable), Narrow(variable.bounds().low),
                     Narrow(variable.variable().step), Narrow(CountPoints({variable}))});
  }
  for (const Expr& output : outputs) outputs_.push_back(Compile(output));
  values_.resize(steps_.size() * batch_);
}

int Sweep::Compile(const Expr& expr) {
  if (const auto found = columns_.find(expr.id()); found != columns_.end()) return found->second;
  Step step{expr};
  for (const Expr& operand : expr.operands()) step.inputs.push_back(Compile(operand));
  steps_.push_back(std::move(step));
  return columns_[expr.id()] = static_cast<int>(steps_.size()) - 1;
}

void Sweep::FillAxes(int64_t first_point, int64_t count) {
  int64_t repeats = 1;
  for (const Axis& axis : axes_ | std::views::reverse) {
    int64_t* const out = Column(axis.column);
    int64_t position = first_point / repeats % axis.count;
    int64_t left = repeats - first_point % repeats;
    for (int64_t i = 0; i < count; ++i) {
      out[i] = axis.first + position * axis.step;
      if (--left > 0) continue;
      left = repeats;
      if (++position == axis.count) position = 0;
    }
    repeats *= axis.count;
  }
}

void Sweep::Execute(int column, int64_t count) {
  const Step& step = steps_[column];
  const auto input = [&](size_t i) {
    return Column(step.inputs[std::min(i, step.inputs.size() - 1)]);
  };
  ApplyToColumns(step.expr, step.expr.operands().back().constant().value_or(0), input(0), input(1),
                 input(2), count, Column(column));
}

bool Sweep::Run(const Assignment& parameters, const Visitor& visit) {
  const int column_count = static_cast<int>(steps_.size());
  for (int column = 0; column < column_count; ++column) {
    const Expr& expr = steps_[column].expr;
    if (!expr.operands().empty()) continue;
    std::fill_n(Column(column), batch_,
                Narrow(expr.op() == Op::kConstant ? expr.bounds().low : parameters(expr)));
  }
  std::vector<const int64_t*> columns;
  columns.reserve(outputs_.size());
  for (const int output : outputs_) columns.push_back(Column(output));

  for (int64_t done = 0; done < points_; done += batch_) {
    const int64_t count = std::min(batch_, points_ - done);
    if (done != 0) CheckWorkLimit();
    FillAxes(done, count);
    for (int column = 0; column < column_count; ++column) {
      if (!steps_[column].inputs.empty()) Execute(column, count);
    }
    if (!visit(count, columns)) return false;
  }
  return true;
}

std::vector<std::vector<int64_t>> Tabulate(const std::vector<Expr>& variables,
                                           const std::vector<Expr>& outputs,
                                           const Assignment& parameters) {
  if (CountPoints(variables) > kMostTabulatedPoints) {
    throw InputError(Cat("a tile of ", CountPoints(variables),
                         " entries is too large to list: the limit is 2^21"));
  }
  std::vector<std::vector<int64_t>> table(outputs.size());
  Sweep(variables, outputs).Run(parameters, [&](int64_t count, auto columns) {
    for (size_t k = 0; k < table.size(); ++k) {
      table[k].insert(table[k].end(), columns[k], columns[k] + count);
    }
    return true;
  });
  return table;
}

}  // namespace atomcheck
