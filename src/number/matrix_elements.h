// Reading and writing the elements of a MatrixView.
#pragma once

#include <cstdint>
#include <cstring>

#include "src/number/product.h"

namespace atomcheck {

// Calls visit(row, column, bits) for every element.
template <typename Visit>
void ForEachElement(const MatrixView& view, Visit visit) {
  const auto each = [&, rows = view.rows, columns = view.columns, bytes = view.bytes](auto read) {
    const uint32_t* first_bit = view.first_bits;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column, ++first_bit)
        visit(row, column, read(bytes + *first_bit / kByteBits, *first_bit % kByteBits));
    }
  };
  const auto each_whole = [&]<typename Word>(Word) {
    each([](const uint8_t* at, int64_t) {
      Word word;
      std::memcpy(&word, at, sizeof word);
      return uint64_t{word};
    });
  };
  const int64_t bits = view.type->bits;
  if (bits == 64) return each_whole(uint64_t{});
  if (bits == 32) return each_whole(uint32_t{});
  if (bits == 16) return each_whole(uint16_t{});
  if (bits == 8) return each_whole(uint8_t{});
  // A 4-bit element that has a byte to itself lies in the middle of it.
  const int64_t skipped_bits = bits == 4 && view.slot_bits == kByteBits ? 2 : 0;
  each([&](const uint8_t* at, int64_t bit) {
    bit += skipped_bits;
    const uint64_t pair = at[0] | (bit + bits > kByteBits ? uint64_t{at[1]} << kByteBits : 0);
    return pair >> bit & ((uint64_t{1} << bits) - 1);
  });
}

// Sets every element, of 16, 32 or 64 bits, to bits_at(row, column).
template <typename BitsAt>
void SetEachElement(const MatrixView& view, BitsAt bits_at) {
  const auto each = [&, rows = view.rows, columns = view.columns,
                     bytes = view.bytes]<typename Word>(Word) {
    const uint32_t* first_bit = view.first_bits;
    for (int64_t row = 0; row < rows; ++row) {
      for (int64_t column = 0; column < columns; ++column, ++first_bit) {
        const auto word = static_cast<Word>(bits_at(row, column));
        std::memcpy(bytes + *first_bit / kByteBits, &word, sizeof word);
      }
    }
  };
  if (view.type->bits == 64) return each(uint64_t{});
  if (view.type->bits == 32) return each(uint32_t{});
  each(uint16_t{});
}

}  // namespace atomcheck
