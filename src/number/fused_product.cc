#include "src/number/fused_product.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "src/base/integer.h"
#include "src/number/exact_arithmetic.h"
#include "src/number/fused_rows.h"
#include "src/number/matrix_elements.h"
#include "src/number/tensor_cores.h"

namespace atomcheck {
namespace {

constexpr int64_t kTotalledProducts = 16;

// Kept from one product to the next, so that none allocates.
struct ProductScratch {
  std::vector<uint32_t> bits, sums;
  Factors a, b;
  std::vector<int64_t> left;
  std::vector<SumTerm> terms;
};

// Row by row. Empty if there are none.
std::vector<SumTerm> ScalesOf(const std::optional<MatrixView>& view) {
  std::vector<SumTerm> scales;
  if (!view) return scales;
  const FloatFormat& format = *FloatFormatOf(*view->type);
  ForEachElement(*view,
                 [&](int64_t, int64_t, uint64_t bits) { scales.push_back(TermOf(format, bits)); });
  return scales;
}

class FusedProduct {
 public:
  FusedProduct(const MatrixProduct& product, ProductScratch& scratch)
      : product_(product),
        core_(TensorCoreOf(product)),
        result_(*FloatFormatOf(*product.d.type)),
        rows_(product.d.rows),
        pitch_(RoundUp(product.d.columns, kMostVectorLanes)),
        depth_(product.a.columns),
        a_scales_(ScalesOf(product.a_scales)),
        b_scales_(ScalesOf(product.b_scales)),
        scratch_(scratch) {}

  void Run() {
    ReadFactors(product_.a, product_.negates_a, {depth_, 1}, rows_ * depth_, scratch_.a);
    ReadFactors(product_.b, product_.negates_b, {1, pitch_}, depth_ * pitch_, scratch_.b);
    scratch_.sums.assign(rows_ * pitch_, 0);
    const bool adds_c_last = core_.order == SumOrder::kHalvesThenC;
    if (product_.c && !adds_c_last) ReadC();
    const int64_t run_products = adds_c_last ? depth_ / 2 : core_.run_products;
    for (int64_t k = 0; k < depth_; k += run_products)
      AddRun(
          {&scratch_.a, &scratch_.b, rows_, pitch_, depth_, k, std::min(k + run_products, depth_)});
    if (product_.c && adds_c_last) AddC();
    SetEachElement(product_.d, [sums = scratch_.sums.data(), pitch = pitch_](
                                   int64_t row, int64_t n) { return sums[row * pitch + n]; });
  }

 private:
  struct Pitches {
    int64_t row, k;
  };

  // Along K, they are put in the order in which they are added.
  void ReadFactors(const MatrixView& view, bool negates, Pitches pitches, int64_t count,
                   Factors& factors) {
    const FloatFormat& format = *FloatFormatOf(*view.type);
    const uint64_t flip = negates ? format.sign_mask() : 0;
    scratch_.bits.assign(RoundUp(count, kMostVectorLanes), 0);
    const auto read_in_order = [&, to = scratch_.bits.data()](auto turn_of) {
      ForEachElement(view, [=](int64_t row, int64_t k, uint64_t bits) {
        to[row * pitches.row + turn_of(k) * pitches.k] = static_cast<uint32_t>(bits ^ flip);
      });
    };
    const bool is_widened = core_.order == SumOrder::kHalvesThenC;
    if (is_widened) {
      read_in_order([&](int64_t k) { return k / 2 % 2 * (depth_ / 2) + k / 4 * 2 + k % 2; });
    } else {
      read_in_order([](int64_t k) { return k; });
    }
    DecodeFactors(format, (is_widened ? kF16Format : format).least_exponent(), scratch_.bits,
                  factors);
  }

  void ReadC() {
    ForEachElement(*product_.c, [sums = scratch_.sums.data(), pitch = pitch_](
                                    int64_t row, int64_t n, uint64_t bits) {
      sums[row * pitch + n] = static_cast<uint32_t>(bits);
    });
    const FloatFormat& format = *FloatFormatOf(*product_.c->type);
    if (format == result_) return;
    for (uint32_t& sum : scratch_.sums)
      sum = static_cast<uint32_t>(EncodeFloat(result_, DecodeFloat(format, sum)));
  }

  void AddC() {
    const FloatFormat& format = *FloatFormatOf(*product_.c->type);
    ForEachElement(*product_.c, [&](int64_t row, int64_t n, uint64_t bits) {
      uint32_t& sum = scratch_.sums[row * pitch_ + n];
      sum = static_cast<uint32_t>(EncodeFloat(
          result_,
          ExactSum(DecodeFloat(result_, sum), DecodeFloat(format, bits), Rounding::kNearestEven)));
    });
  }

  void AddRun(const FactorRun& run) {
    std::vector<int64_t>& left = scratch_.left;
    left.clear();
    if (product_.a_scales || product_.c_halvings != 0) {
      left.resize(scratch_.sums.size());
      std::ranges::iota(left, 0);
    } else {
      AddOrdinarySums(core_.rule, run, result_, scratch_.sums, left);
    }
    for (const int64_t index : left) {
      if (index % pitch_ < product_.d.columns) AddRunTo(run, index / pitch_, index % pitch_);
    }
  }

  void AddRunTo(const FactorRun& run, int64_t row, int64_t n) {
    uint32_t& sum = scratch_.sums[row * pitch_ + n];
    std::vector<SumTerm>& terms = scratch_.terms;
    terms.assign(1, TermOf(result_, sum));
    if (const int halvings = product_.c_halvings; halvings != 0 && run.first_k == 0)
      terms[0] = terms[0] * SumTerm{1.0 / (1 << halvings), -halvings};
    const int64_t step = core_.order == SumOrder::kScaledTotals ? kTotalledProducts : 1;
    for (int64_t k = run.first_k; k < run.end_k; k += step) {
      const SumTerm term = step == 1 ? ProductAt(row, n, k) : TotalFrom(row, n, k);
      terms.push_back(product_.a_scales ? term * ScaleAt(row, n, k) : term);
    }
    sum = FusedSum(core_.rule, terms, result_);
  }

  SumTerm ProductAt(int64_t row, int64_t n, int64_t k) const {
    return scratch_.a[row * depth_ + k] * scratch_.b[k * pitch_ + n];
  }

  // It lines up by its scales alone.
  SumTerm TotalFrom(int64_t row, int64_t n, int64_t first_k) const {
    SumTerm total{.exponent = 0};
    for (int64_t k = first_k; k < first_k + kTotalledProducts; ++k)
      total.value += ProductAt(row, n, k).value;
    return total;
  }

  SumTerm ScaleAt(int64_t row, int64_t n, int64_t k) const {
    const int64_t blocks = product_.a_scales->columns;
    const int64_t block = k * blocks / depth_;
    return a_scales_[row * blocks + block] * b_scales_[n * blocks + block];
  }

  const MatrixProduct& product_;
  const TensorCore& core_;
  const FloatFormat& result_;
  int64_t rows_, pitch_, depth_;
  std::vector<SumTerm> a_scales_, b_scales_;
  ProductScratch& scratch_;
};

}  // namespace

void MultiplyByFusedSums(const MatrixProduct& product) {
  thread_local ProductScratch scratch;
  FusedProduct(product, scratch).Run();
}

}  // namespace atomcheck
