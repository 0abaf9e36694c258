// A kernel that runs statements of PTX on given values, one set for each thread. It knows their
// text and the sizes of their registers, and nothing of what they mean.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "gpu_validation/device.h"

namespace atomcheck {

// One operand's value in each thread.
using ThreadValues = std::vector<uint64_t>;

struct StatementRegister {
  enum class Kind : uint8_t { kBits, kPredicate, kCarry };
  Kind kind = Kind::kBits;
  int bits = 32;
};

struct ScalarStatement {
  std::string text;  // Its registers are %i0 onwards, and %o0 onwards.
  std::vector<StatementRegister> inputs, outputs;
  // A column for each input, all of one length. Statements may share them.
  const std::vector<ThreadValues>* values = nullptr;
};

struct ScalarSighting {
  std::vector<std::vector<ThreadValues>> outputs;  // By statement, zero-extended.
  int error = 0;
};

Launch PrepareStatements(std::span<const ScalarStatement> statements, const std::string& target);
ScalarSighting RunStatements(std::span<const ScalarStatement> statements, Device& device);

}  // namespace atomcheck
