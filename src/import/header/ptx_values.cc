#include "src/import/header/ptx_values.h"

#include <algorithm>
#include <charconv>

namespace atomcheck {
namespace {

using Kind = BitSource::Kind;
constexpr BitSource kZero{Kind::kZero};
constexpr BitSource kOne{Kind::kOne};
constexpr int kWidestBits = 64;

int WidthOf(std::string_view type) {
  if (type == "pred") return 1;
  int width = 0;
  const bool is_type = type.size() > 1 && std::string_view("busf").contains(type[0]) &&
                       std::from_chars(type.begin() + 1, type.end(), width).ptr == type.end();
  return is_type && width <= kWidestBits ? width : 0;
}

template <typename BitAt>
PtxValue Build(int width, BitAt bit_at) {
  PtxValue value = PtxValue::Number(0);
  for (int i = 0; i < width; ++i) value.bits[i] = bit_at(i);
  return value;
}

BitSource Logic(std::string_view name, BitSource a, BitSource b) {
  if (b == kZero || (b == kOne && a != kZero)) std::swap(a, b);
  if (a == kZero) return name == "and" ? kZero : b;
  if (a == kOne) return name == "and" ? b : name == "or" ? kOne : b == kOne ? kZero : BitSource{};
  return a == b && name != "xor" ? a : BitSource{};
}

PtxValue Permute(const std::vector<PtxValue>& in, uint64_t selector) {
  return Build(kRegisterBits, [&](int i) {
    const uint64_t choice = selector >> (i / 8 * 4);
    return in[choice / 4 % 2].bits[choice % 4 * 8 + ((choice & 8) != 0 ? 7 : i % 8)];
  });
}

// Those that move bits about by a known amount.
std::optional<PtxValue> Shift(const PtxOperation& operation, const std::vector<PtxValue>& in) {
  const std::string_view name = operation.words[0];
  const int width = operation.width();
  const auto amount = [&](size_t i) -> std::optional<int> {
    const std::optional<uint64_t> number =
        i < in.size() ? in[i].AsNumber(kRegisterBits) : std::nullopt;
    return number && *number <= kWidestBits ? std::optional(static_cast<int>(*number))
                                            : std::nullopt;
  };
  const auto field = [&](int first, int length) {
    const BitSource above = operation.is_signed() && length > 0
                                ? in[0].bits[std::min(first + length, width) - 1]
                                : kZero;
    return Build(width, [&](int i) {
      return i < length && first + i < width ? in[0].bits[first + i] : above;
    });
  };
  if (name == "shr" && amount(1)) return field(*amount(1), width);
  if (name == "bfe" && amount(1) && amount(2)) return field(*amount(1), *amount(2));
  if (name == "shl" && amount(1))
    return Build(width, [&](int i) { return i < *amount(1) ? kZero : in[0].bits[i - *amount(1)]; });
  if (name == "bfi" && amount(2) && amount(3)) {
    return Build(width, [&](int i) {
      return i >= *amount(2) && i < *amount(2) + *amount(3) ? in[0].bits[i - *amount(2)]
                                                            : in[1].bits[i];
    });
  }
  if (name == "shf" && amount(2) && *amount(2) < kRegisterBits) {
    const int first =
        operation.Has("l") ? static_cast<int>(kRegisterBits) - *amount(2) : *amount(2);
    return Build(kRegisterBits, [&](int i) {
      return in[(first + i) / kRegisterBits].bits[(first + i) % kRegisterBits];
    });
  }
  const std::optional<uint64_t> selector = in.size() == 3 ? in[2].AsNumber(16) : std::nullopt;
  if (name == "prmt" && operation.words.size() == 2 && selector) return Permute(in, *selector);
  return std::nullopt;
}

std::optional<bool> Compare(const PtxOperation& operation, Int a, Int b) {
  const std::string_view how = operation.words[1];
  if (how == "eq" || how == "ne") return (a == b) == (how == "eq");
  if (how == "lt" || how == "lo" || how == "ge" || how == "hs") return (a < b) == (how[0] == 'l');
  if (how == "gt" || how == "hi" || how == "le" || how == "ls") return (a > b) == (how[0] != 'l');
  return std::nullopt;
}

std::optional<PtxValue> Arithmetic(const PtxOperation& operation, const std::vector<PtxValue>& in) {
  const std::string_view name = operation.words[0];
  std::vector<Int> numbers;
  for (const PtxValue& input : in) {
    const std::optional<uint64_t> number =
        Extended(input, operation.width(), operation.is_signed()).AsNumber(kWidestBits);
    if (!number) return std::nullopt;
    numbers.push_back(operation.is_signed() ? Int{static_cast<int64_t>(*number)} : Int{*number});
  }
  if (numbers.size() != 2 || operation.words.back().starts_with('f') || operation.Has("hi") ||
      operation.Has("sat"))
    return std::nullopt;
  const auto a = static_cast<uint64_t>(numbers[0]);
  const auto b = static_cast<uint64_t>(numbers[1]);
  if (name == "add") return PtxValue::Number(a + b);
  if (name == "sub") return PtxValue::Number(a - b);
  if (name == "mul") return PtxValue::Number(a * b);
  const std::optional<bool> holds =
      name == "setp" ? Compare(operation, numbers[0], numbers[1]) : std::nullopt;
  return holds ? std::optional(PtxValue::Number(*holds)) : std::nullopt;
}

std::optional<PtxValue> MovePointer(const PtxOperation& operation,
                                    const std::vector<PtxValue>& in) {
  constexpr uint64_t kFarthestBytes = 1 << 20;
  const std::string_view name = operation.words[0];
  PtxValue result = in[0];
  const std::optional<uint64_t> offset =
      in.size() == 2 ? in[1].AsNumber(operation.width()) : std::nullopt;
  if (name == "add" && offset && *offset < kFarthestBytes) {
    result.pointer->offset_bytes += static_cast<int64_t>(*offset);
  } else if (name == "cvta" && operation.Has("to")) {
    result.pointer->space = operation.Has("global") ? Space::kGlobal : Space::kShared;
  } else if (name != "mov" &&
             (name != "cvt" ||
              std::min(operation.width(), WidthOf(operation.words[1])) < kRegisterBits)) {
    return PtxValue{};
  }
  return result;
}

}  // namespace

PtxValue PtxValue::Number(uint64_t number) {
  PtxValue value;
  for (int i = 0; i < kWidestBits; ++i) value.bits[i] = (number >> i & 1) != 0 ? kOne : kZero;
  return value;
}

std::optional<uint64_t> PtxValue::AsNumber(int width) const {
  uint64_t number = 0;
  for (int i = 0; i < width; ++i) {
    if (bits[i] != kZero && bits[i] != kOne) return std::nullopt;
    number |= uint64_t{bits[i] == kOne} << i;
  }
  return number;
}

bool PtxOperation::Has(std::string_view word) const { return std::ranges::contains(words, word); }

int PtxOperation::width() const { return WidthOf(words.back()); }

PtxValue Extended(PtxValue value, int width, bool is_signed) {
  std::fill(value.bits.begin() + width, value.bits.end(),
            is_signed ? value.bits[width - 1] : kZero);
  return value;
}

std::optional<PtxValue> Compute(const PtxOperation& operation, const std::vector<PtxValue>& in) {
  static constexpr std::array<std::string_view, 24> kPure = {
      "mov", "cvt",  "cvta", "and", "or",  "xor", "not", "selp", "shl", "shr", "shf", "bfe",
      "bfi", "prmt", "add",  "sub", "mul", "mad", "div", "rem",  "min", "max", "neg", "setp"};
  const std::string_view name = operation.words[0];
  const int width = operation.width();
  if (!std::ranges::contains(kPure, name) || width == 0 || in.empty()) return std::nullopt;
  if (name == "selp" && in.size() == 3)
    return in[2].AsNumber(1) ? in[*in[2].AsNumber(1) != 0 ? 0 : 1] : PtxValue{};
  if (in[0].pointer) return MovePointer(operation, in);
  if (name == "mov") return in[0];
  if (name == "cvt") {
    const bool is_between_integers = operation.words.size() == 3 && operation.words[1][0] != 'f' &&
                                     operation.words[2][0] != 'f' &&
                                     WidthOf(operation.words[1]) != 0;
    return is_between_integers ? Extended(Extended(in[0], width, operation.is_signed()),
                                          WidthOf(operation.words[1]), operation.words[1][0] == 's')
                               : PtxValue{};
  }
  if (name == "not") return Build(width, [&](int i) { return Logic("xor", in[0].bits[i], kOne); });
  if ((name == "and" || name == "or" || name == "xor") && in.size() == 2)
    return Build(width, [&](int i) { return Logic(name, in[0].bits[i], in[1].bits[i]); });
  if (const std::optional<PtxValue> shifted = Shift(operation, in)) return shifted;
  return Arithmetic(operation, in).value_or(PtxValue{});
}

}  // namespace atomcheck
