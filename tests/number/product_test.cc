#include "src/number/product.h"

#include <gtest/gtest.h>

#include <bit>
#include <cmath>

#include "sim/packet_kernel.h"
#include "src/base/random.h"
#include "src/catalogue/tables.h"
#include "src/number/fused_rows.h"

namespace atomcheck {
namespace {

// Each element has 64 bits to itself.
class TestMatrix {
 public:
  TestMatrix(const char* type, int64_t rows, int64_t columns, const std::vector<double>& first)
      : type_(FindType(type)), rows_(rows), columns_(columns), bits(rows * columns) {
    for (size_t i = 0; i < bits.size(); ++i) first_bits_.push_back(i * 64);
    const FloatFormat* const format = FloatFormatOf(type_);
    for (size_t i = 0; i < first.size(); ++i)
      bits[i] = format ? DoubleToFloat(*format, first[i]) : static_cast<int64_t>(first[i]);
  }

  MatrixView View() {
    return {&type_,    rows_, columns_, first_bits_.data(), reinterpret_cast<uint8_t*>(bits.data()),
            type_.bits};
  }

  double First() const {
    const FloatFormat* const format = FloatFormatOf(type_);
    return format ? FloatToDouble(*format, bits[0]) : static_cast<int32_t>(bits[0]);
  }

 private:
  const ElementType& type_;
  int64_t rows_, columns_;
  std::vector<uint32_t> first_bits_;

 public:
  std::vector<uint64_t> bits;
};

// One result, which takes C's place.
struct TestDot {
  TestDot(const char* input, const char* result, int64_t depth, const std::vector<double>& a_first,
          const std::vector<double>& b_first, double c_value)
      : a(input, 1, depth, a_first), b(input, 1, depth, b_first), c(result, 1, 1, {c_value}) {}

  double Run(MatrixProduct product = {}, const char* architecture = "sm_90a") {
    product.architecture = &FindArchitecture(architecture);
    product.a = a.View();
    product.b = b.View();
    product.b.slot_bits = product.a.slot_bits = slot_bits;
    product.c = product.d = c.View();
    Multiply(product);
    return c.First();
  }

  TestMatrix a, b, c;
  int64_t slot_bits = 0;
};

TEST(Multiply, CutsEachTermBelowTheLargest) {
  EXPECT_EQ(TestDot("f16", "f32", 16, {-0x1p-13}, {0x1p-13}, 1).Run(), 1);
  EXPECT_EQ(TestDot("f16", "f32", 16, {-0x1p-13}, {0x1p-12}, 1).Run(), 1 - 0x1p-24);
  const MatrixProduct wgmma{.unit = MatrixUnit::kWgmma};
  EXPECT_EQ(TestDot("e5m2", "f32", 32, {0x1p-7}, {0x1p-6}, 1).Run(wgmma), 1 + 0x1p-13);
  EXPECT_EQ(TestDot("e5m2", "f32", 32, {0x1p-7}, {0x1p-7}, 1).Run(wgmma), 1);
  EXPECT_EQ(TestDot("e5m2", "f32", 32, {0x1p-7}, {0x1p-7}, 1).Run(), 1 + 0x1p-14);
}

// An H100 gave 28 of f16's least steps. The exact sum is just over 28.5.
TEST(Multiply, LinesUpNoFurtherThanSevenBinadesBelowTheNormalNumbers) {
  TestDot dot("f16", "f16", 16, {}, {}, 0);
  dot.a.bits = {0x1268, 0xcbb,  0xad3, 0xa00,  0x118d, 0xc16, 0x13cd, 0xa59,
                0x13c1, 0x108a, 0x9d0, 0x12aa, 0x11ef, 0xffe, 0x1305, 0xcd2};
  dot.b.bits = {0x902, 0x738, 0x4db, 0xfed, 0x483, 0xf32, 0xc07, 0x77c,
                0xcd6, 0x876, 0xdb4, 0x698, 0xe54, 0xc70, 0x748, 0x5b2};
  EXPECT_EQ(dot.Run({.unit = MatrixUnit::kWgmma}), 28 * 0x1p-24);
}

TEST(Multiply, HoldsTheLargestSumOfOneExponent) {
  const double most = 2 - 0x1p-10;
  const std::vector<double> all(16, most);
  EXPECT_EQ(TestDot("f16", "f32", 16, all, all, 1).Run({.negates_a = true}), 1 - 16 * most * most);
  EXPECT_EQ(TestDot("f16", "f32", 16, all, all, 1.5).Run(), 16 * most * most + 1.5);
}

TEST(Multiply, WrapsOrSaturatesIntegers) {
  EXPECT_EQ(TestDot("s8", "s32", 32, {-128, 3}, {-128, -1}, 5).Run(), 16386);
  EXPECT_EQ(TestDot("u4", "s32", 32, {15}, {15}, INT32_MAX).Run(), INT32_MIN + 224);
  EXPECT_EQ(TestDot("s4", "s32", 32, {-8}, {7}, INT32_MIN).Run({.saturates = true}), INT32_MIN);
  TestDot bits("b1", "s32", 128, {1, 1, 0, 1}, {1, 0, 1}, 0);
  EXPECT_EQ(bits.Run(), 1);
  EXPECT_EQ(bits.Run({.bit_product = BitProduct::kXor}), 1 + 3);
}

TEST(Multiply, FindsA4BitElementInTheMiddleOfItsByte) {
  TestDot dot("e2m1", "f32", 32, {6}, {-1.5}, 0);
  dot.a.bits[0] <<= 2;
  dot.b.bits[0] <<= 2;
  dot.slot_bits = 8;
  EXPECT_EQ(dot.Run({}, "sm_120a"), -9);
}

TEST(Multiply, ReadsA6BitElementAcrossTwoBytes) {
  TestMatrix b("e3m2", 1, 32, {1}), d("f32", 1, 1, {}), a("e3m2", 1, 32, {-28});
  a.bits[0] <<= 6;
  std::vector<uint32_t> first_bits(32, 64);
  first_bits[0] = 6;
  MatrixProduct product{MatrixUnit::kTcgen05, &FindArchitecture("sm_100a"), a.View(), b.View(),
                        d.View()};
  product.a.first_bits = first_bits.data();
  Multiply(product);
  EXPECT_EQ(d.First(), -28);
  EXPECT_EQ(EvidenceOfRounding(product), Evidence::kManual);
}

TEST(Multiply, ScalesEachBlockOfK) {
  TestMatrix a_scales("ue4m3", 1, 4, {1.5, 2, 4, 8}), b_scales("ue4m3", 1, 4, {1, 0.5, 1, 3});
  const std::vector<double> ones(64, 1);
  MatrixProduct product{.unit = MatrixUnit::kTcgen05};
  product.a_scales = a_scales.View();
  product.b_scales = b_scales.View();
  EXPECT_EQ(TestDot("e2m1", "f32", 64, ones, ones, 1).Run(product, "sm_100a"),
            1 + 16 * (1.5 + 1 + 4 + 24));
  TestMatrix huge("ue8m0", 1, 1, {0x1p127}), tiny("ue8m0", 1, 1, {0x1p-127});
  product.a_scales = huge.View();
  product.b_scales = tiny.View();
  EXPECT_EQ(TestDot("e4m3", "f32", 32, {448}, {2}, 1).Run(product, "sm_100a"), 897);
  tiny.bits[0] = 0xFF;
  EXPECT_TRUE(std::isnan(TestDot("e4m3", "f32", 32, {0}, {2}, 1).Run(product, "sm_100a")));
}

TEST(EvidenceOfRounding, IsNotHardwareForWhatNoDeviceRan) {
  const auto evidence = [](int64_t depth, const char* c_type, const char* architecture) {
    TestMatrix a("f16", 1, depth, {}), c(c_type, 1, 1, {}), d("f32", 1, 1, {});
    return EvidenceOfRounding({MatrixUnit::kMmaSync, &FindArchitecture(architecture), a.View(),
                               a.View(), d.View(), c.View()});
  };
  EXPECT_EQ(evidence(16, "f32", "sm_90a"), Evidence::kHardware);
  EXPECT_EQ(evidence(16, "f32", "sm_100a"), Evidence::kManual);
  EXPECT_EQ(evidence(16, "f16", "sm_90a"), Evidence::kManual);
  EXPECT_EQ(evidence(32, "f32", "sm_90a"), Evidence::kManual);
  EXPECT_EQ(evidence(4, "f32", "sm_90a"), Evidence::kManual);
}

TEST(Multiply, HalvesC) {
  EXPECT_EQ(TestDot("f16", "f32", 16, {3}, {2}, 40)
                .Run({.unit = MatrixUnit::kTcgen05, .c_halvings = 3}, "sm_100a"),
            11);
}

// Each lies within `spread` binades of 1, or is now and then any bits at all.
std::vector<uint32_t> DrawnBits(const FloatFormat& format, int64_t count, int spread,
                                Random& random) {
  std::vector<uint32_t> all;
  for (int64_t i = 0; i < count; ++i) {
    const double value = std::ldexp(static_cast<double>(random.Between(-(1 << 24), 1 << 24)),
                                    static_cast<int>(random.Between(-spread, spread)) - 24);
    all.push_back(random.OneIn(200) ? random.Next() & (format.sign_mask() * 2 - 1)
                                    : DoubleToFloat(format, value));
  }
  return all;
}

// Returns how many sums the vectors took.
int64_t CompareWithFusedSum(const FloatFormat& input, const FloatFormat& result,
                            const FusedSumRule& rule, int spread, Random& random) {
  const int64_t rows = 4, columns = 32, depth = input.bits() > 8 ? 16 : 32;
  const std::vector<uint32_t> a = DrawnBits(input, rows * depth, spread, random),
                              b = DrawnBits(input, depth * columns, spread, random),
                              c = DrawnBits(result, rows * columns, spread, random);
  Factors of_a, of_b;
  DecodeFactors(input, input.least_exponent(), a, of_a);
  DecodeFactors(input, input.least_exponent(), b, of_b);
  std::vector<uint32_t> sums = c, expected;
  std::vector<int64_t> left;
  AddOrdinarySums(rule, {&of_a, &of_b, rows, columns, depth, 0, depth}, result, sums, left);
  for (int64_t i = 0; i < rows * columns; ++i) {
    std::vector<SumTerm> terms = {TermOf(result, c[i])};
    for (int64_t k = 0; k < depth; ++k) {
      terms.push_back(TermOf(input, a[i / columns * depth + k]) *
                      TermOf(input, b[k * columns + i % columns]));
    }
    expected.push_back(FusedSum(rule, terms, result));
  }
  for (const int64_t i : left) expected[i] = c[i];
  EXPECT_EQ(sums, expected) << input.exponent_bits << " exponent bits, spread " << spread;
  return rows * columns - std::ssize(left);
}

TEST(FusedRows, AgreeWithFusedSum) {
  Random random(1);
  for (const bool is_wide : {false, true}) {
    UseWideVectors(is_wide);
    for (const FloatFormat& input : {kF16Format, kBf16Format, kTf32Format, kE4m3Format, kE5m2Format,
                                     kE3m2Format, kE2m3Format, kE2m1Format}) {
      for (const FloatFormat& result : {kF32Format, kF16Format}) {
        int64_t taken = 0;
        for (const int spread : {0, 3, input.bias() / 2, input.bias()}) {
          for (const FusedSumRule rule : {FusedSumRule{25, 23}, FusedSumRule{13, 13}})
            taken += CompareWithFusedSum(input, result, rule, spread, random);
        }
        EXPECT_GT(taken, 256);
      }
    }
  }
}

}  // namespace
}  // namespace atomcheck
