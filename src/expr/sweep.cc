#include "src/expr/sweep.h"

#include <algorithm>
#include <unordered_set>

namespace atomcheck {
namespace {

constexpr int64_t kBatchPoints = 256;
constexpr int64_t kMostTabulatedPoints = int64_t{1} << 25;

bool FitsBelow(const Expr& expr, std::unordered_set<const void*>& seen) {
  if (!seen.insert(expr.id()).second) return true;
  return expr.bounds().low > INT64_MIN && expr.bounds().high < INT64_MAX &&
         std::ranges::all_of(expr.operands(), [&](const Expr& e) { return FitsBelow(e, seen); });
}

}  // namespace

bool Sweep::Fits(const std::vector<Expr>& outputs) {
  std::unordered_set<const void*> seen;
  return std::ranges::all_of(outputs, [&](const Expr& e) { return FitsBelow(e, seen); });
}

Sweep::Sweep(const std::vector<Expr>& variables, const std::vector<Expr>& outputs)
    : points_(Narrow(CountPoints(variables))), batch_(std::min(points_, kBatchPoints)) {
  if (!Fits(outputs)) ThrowOverflow();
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

void Sweep::FillAxes(std::vector<int64_t>& position, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    bool carry = true;
    for (size_t k = axes_.size(); k-- > 0;) {
      const Axis& axis = axes_[k];
      Column(axis.column)[i] = axis.first + position[k] * axis.step;
      if (!carry) continue;
      carry = ++position[k] == axis.count;
      if (carry) position[k] = 0;
    }
  }
}

void Sweep::Execute(int column, int64_t count) {
  const Step& step = steps_[column];
  int64_t* __restrict const out = Column(column);
  const int64_t* const a = Column(step.inputs.front());
  const int64_t* const b = Column(step.inputs.back());
  const auto each = [&](auto function) {
    for (int64_t i = 0; i < count; ++i) out[i] = function(a[i], b[i]);
  };
  const Int right = step.expr.operands().back().constant().value_or(0);
  const int shift = IsPowerOfTwo(right) ? BitLength(right) - 1 : -1;
  switch (step.expr.op()) {
    case Op::kAdd:
      return each([](int64_t x, int64_t y) { return x + y; });
    case Op::kMul:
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
      return each([](int64_t x, int64_t y) { return x != 0 && y != 0; });
    case Op::kOr:
      return each([](int64_t x, int64_t y) { return (x | y) != 0; });
    case Op::kNot:
      return each([](int64_t x, int64_t) { return x == 0; });
    case Op::kLookup: {
      const std::vector<int64_t>& table = step.expr.table();
      const int64_t last = std::ssize(table) - 1;
      return each([&](int64_t x, int64_t) { return table[std::clamp<int64_t>(x, 0, last)]; });
    }
    default: {
      const int64_t* const if_true = Column(step.inputs[1]);
      for (int64_t i = 0; i < count; ++i) out[i] = a[i] != 0 ? if_true[i] : b[i];
    }
  }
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
  std::vector<int64_t> position(axes_.size());
  for (int64_t done = 0; done < points_; done += batch_) {
    const int64_t count = std::min(batch_, points_ - done);
    FillAxes(position, count);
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
    throw InputError("a tile is too large to list: the limit is 2^25 entries");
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
