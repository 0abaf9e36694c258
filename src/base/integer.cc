#include "src/base/integer.h"

#include "src/base/text.h"

namespace atomcheck {

void ThrowOverflow(std::string_view number, int limit_bits) {
  throw InputError(Cat(number, " is too large: the limit here is 2^", limit_bits));
}

void ThrowOverflow(Int number, int limit_bits) {
  ThrowOverflow(Cat("the number ", number), limit_bits);
}

void ThrowOverflow(Int a, char operation, Int b, int limit_bits) {
  ThrowOverflow(Cat("the number ", a, ' ', operation, ' ', b), limit_bits);
}

}  // namespace atomcheck
