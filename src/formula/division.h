// Quotients of Formulas, and the operations on bits that are made of them. Each throws NoFormula
// where it has no answer.
#pragma once

#include "src/formula/formula.h"

namespace atomcheck {

// Rounded down. The divisor must be positive for all values.
Formula FloorQuotient(const Formula& dividend, const Formula& divisor);
Formula FloorRemainder(const Formula& dividend, const Formula& divisor);
// Rounded towards zero, as a GPU's is.
Formula TruncatedQuotient(const Formula& dividend, const Formula& divisor);

// The formula, or 1 where it is less, as one atom that can be divided by.
Formula AsDivisor(const Formula& formula);

// On two's complements of any length.
Formula operator&(const Formula& a, const Formula& b);
Formula operator|(const Formula& a, const Formula& b);
Formula operator^(const Formula& a, const Formula& b);
Formula operator~(const Formula& a);
Formula operator<<(const Formula& a, int count);
Formula operator>>(const Formula& a, int count);

// The number that the low `bits` are, with or without a sign.
Formula LowField(const Formula& value, int bits, bool is_signed);

}  // namespace atomcheck
