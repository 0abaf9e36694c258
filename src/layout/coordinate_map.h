// A layout that CuTe cannot write: any formula of the coordinates.
//
// It acts on what a dense layout gives. For (r:4, c:4) -> 5 * r + (c ^ r), that
// dense layout is (4,4):(4,1), and the map sends its 6, which is (1,2), to 8.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/layout/layout.h"

namespace atomcheck {

// Its values are listed, so it has at most this many.
inline constexpr int64_t kMostMappedElements = int64_t{1} << 22;

class CoordinateMap {
 public:
  // `coordinate` has variables from 0, and `values` is the formula at each, the first one fastest.
  CoordinateMap(std::vector<Expr> coordinate, Expr formula, std::span<const int64_t> values);

  // Dense, with its modes in the order in which the formula steps along them.
  const Layout& dense() const { return dense_; }
  const std::vector<Expr>& coordinate() const { return coordinate_; }
  int64_t least() const { return least_; }
  int64_t greatest() const { return greatest_; }
  bool is_injective() const { return is_injective_; }

  Expr Of(const std::vector<Expr>& coordinate) const;
  Expr operator()(const Expr& index) const;
  int64_t operator()(int64_t index) const { return table_.at(index); }

  // An index that gives this value wherever there is one, and any otherwise.
  Expr Undo(const Expr& value) const;
  std::optional<int64_t> Undo(int64_t value) const;

 private:
  bool IsLinearBijection() const;

  std::vector<Expr> coordinate_;
  Expr formula_;
  Layout dense_;
  std::vector<int64_t> table_;     // By index.
  std::vector<int32_t> by_value_;  // The indexes, in the order of their values.
  int64_t least_ = 0, greatest_ = 0;
  bool is_injective_ = false;
};

using CoordinateMapPtr = std::shared_ptr<const CoordinateMap>;

// A map that is linear over bits: bit j of numbers[i] XORs images[i][j] into the result.
Expr XorOfImages(const std::vector<Expr>& numbers, const std::vector<std::vector<int64_t>>& images);

}  // namespace atomcheck
