// Evaluates expressions at every point of a box, many points at a time.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "src/expr/evaluate.h"

namespace atomcheck {

class Sweep {
 public:
  // columns[k][i] is output k at the batch's point i. Returning false ends the sweep.
  using Visitor = std::function<bool(int64_t count, std::span<const int64_t* const> columns)>;

  // Points come in lexicographic order: the last of `variables` changes fastest. Any other variable
  // is a parameter. Throws unless Fits(outputs).
  Sweep(const std::vector<Expr>& variables, const std::vector<Expr>& outputs);

  // Whether every intermediate value is sure to fit in 64 bits.
  static bool Fits(const std::vector<Expr>& outputs);

  // False if the visitor ended it early.
  bool Run(const Assignment& parameters, const Visitor& visit);

 private:
  // Each step fills its own column from earlier ones.
  struct Step {
    Expr expr;
    std::vector<int> inputs;
  };
  struct Axis {
    int column;
    int64_t first, step, count;
  };

  int Compile(const Expr& expr);
  void FillAxes(int64_t first_point, int64_t count);
  void Execute(int column, int64_t count);
  int64_t* Column(int column) { return &values_[column * batch_]; }

  std::vector<Step> steps_;
  std::unordered_map<const void*, int> columns_;
  std::vector<Axis> axes_;
  std::vector<int> outputs_;
  int64_t points_;
  int64_t batch_;
  std::vector<int64_t> values_;
};

// The outputs at every point, a vector for each output.
std::vector<std::vector<int64_t>> Tabulate(const std::vector<Expr>& variables,
                                           const std::vector<Expr>& outputs,
                                           const Assignment& parameters = {});

}  // namespace atomcheck
