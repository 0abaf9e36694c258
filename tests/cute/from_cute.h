// CuTe's compile-time layouts, as ours.
#pragma once

#include <gtest/gtest.h>

#include <sstream>

// CuTe turns on warnings for whatever follows it.
#pragma GCC diagnostic push
#include <cute/tensor.hpp>
#pragma GCC diagnostic pop

#include "src/layout/algebra.h"
#include "src/layout/parse.h"

namespace atomcheck {

template <typename Printable>
std::string TextOf(const Printable& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

template <typename CuteLayout>
Layout FromCute(const CuteLayout& layout) {
  return ParseLayout(TextOf(layout));
}

}  // namespace atomcheck
