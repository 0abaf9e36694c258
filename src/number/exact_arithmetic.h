// Arithmetic that leaves all rounding to EncodeFloat, so that it serves every format and mode.
//
// Inputs have at most 53 significant bits. A result that needs more than 64 is cut, and its lowest
// bit is set. Infinities, NaNs and the signs of zeros are as in IEEE 754.
#pragma once

#include "src/number/float_format.h"

namespace atomcheck {

// Here `rounding` only gives the sign of a sum that cancels.
ExactFloat ExactSum(const ExactFloat& a, const ExactFloat& b, Rounding rounding);
ExactFloat ExactMultiplyAdd(const ExactFloat& a, const ExactFloat& b, const ExactFloat& c,
                            Rounding rounding);

ExactFloat ExactProduct(const ExactFloat& a, const ExactFloat& b);
ExactFloat ExactQuotient(const ExactFloat& a, const ExactFloat& b);
ExactFloat ExactSquareRoot(const ExactFloat& a);

ExactFloat RoundedToInteger(const ExactFloat& a, Rounding rounding);

}  // namespace atomcheck
