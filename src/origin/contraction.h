// The form of the sums that a statement asks for.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "src/origin/statement.h"

namespace atomcheck {

// What one factor's element says about the product that it is in. In "C(b,m,n) = A(b,m,k) *
// B(b,k,n)", an element of A has m in `row`, b in `batch` and k in `shared_term`.
struct FactorShare {
  int64_t row = 0;
  int64_t batch = 0;
  int64_t shared_term = 0;
  int64_t own_term = 0;

  bool GoesWith(const FactorShare& other) const {
    return batch == other.batch && shared_term == other.shared_term;
  }
};

// Numbers the products of one or two tensors by a position, which says which sum they belong to,
// and a term, which tells them apart within it. Both count coordinates of the factors, not indices,
// so a lookup need never be undone: "A(Index(m),k) * B(k,n)" has the contraction of "A(m,k) *
// B(k,n)".
class Contraction {
 public:
  struct Number {
    int64_t position = 0;
    int64_t term = 0;
  };

  // It sets the statement's `takes_every_term`, and its `obstacle` if the numbers would not fit.
  Contraction(BoundStatement& statement, std::span<const TrackedBuffer> buffers);

  size_t factors() const { return factors_.size(); }
  size_t BufferOf(size_t factor) const { return factors_[factor].buffer; }
  int64_t terms() const { return terms_; }
  // Whether one product may have two numbers, so that a mismatch shows nothing.
  bool is_ambiguous() const { return is_ambiguous_; }
  bool IsLike(const Contraction& other) const { return factors_ == other.factors_; }

  // Nothing for padding.
  std::optional<FactorShare> ShareOfSlot(size_t factor, int64_t slot) const;
  FactorShare ShareOf(size_t factor, std::span<const int64_t> coordinate) const;
  FactorShare ShareOf(size_t factor, Number product) const;
  // With one factor, the second share is empty.
  static Number NumberOf(const FactorShare& first, const FactorShare& second) {
    return {first.row + second.row + first.batch,
            first.own_term + second.own_term + first.shared_term};
  }
  int64_t SlotOf(size_t factor, const FactorShare& share) const;
  // Of "A(m,k) * A(n,k)", the position (n,m), whose sum is the same.
  std::optional<int64_t> MirrorOf(int64_t position) const;

  // "A(3,8) * B(8,2)", "A(3,8)", and "A(3,k) * B(k,2)".
  std::string NameOf(Number product) const;
  std::string NameOf(size_t factor, const FactorShare& share) const;
  std::string NameOfSum(int64_t position) const;
  // "k = 8", for the summed indices that are subscripts by themselves.
  std::vector<std::pair<std::string, Int>> IndicesOf(int64_t term) const;

 private:
  struct Mode {
    int64_t FactorShare::* part = &FactorShare::row;
    int64_t weight = 1;
    int64_t extent = 1;
    bool broadcasts = false;

    bool is_summed() const {
      return part == &FactorShare::shared_term || part == &FactorShare::own_term;
    }
    bool operator==(const Mode&) const = default;
  };
  struct Factor {
    size_t buffer = 0;
    const ElementMap* map = nullptr;
    std::vector<Mode> modes;
    bool operator==(const Factor&) const = default;
  };

  std::vector<int64_t> CoordinateOf(size_t factor, const FactorShare& share) const;

  std::vector<Factor> factors_;
  std::vector<std::string> buffer_names_;
  std::vector<std::vector<std::string>> index_names_;  // Empty where a subscript is a lookup.
  int64_t terms_ = 1;
  std::array<int64_t, 2> rows_{1, 1};
  bool is_ambiguous_ = false;
  bool is_symmetric_ = false;
  mutable std::vector<int64_t> coordinate_;
};

}  // namespace atomcheck
