// What a requirement, a check or a finding is about.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

#include "src/base/spelling.h"
#include "src/base/text.h"

namespace atomcheck {

struct Subject {
  enum class Kind : uint8_t {
    kInput,
    kAssumptions,
    kInstruction,
    kAtom,
    kTensor,
    kTensorMap,
    kStep,
    kLine,
    kKernel,
  };

  Kind kind = Kind::kInput;
  std::string name;   // Of a declaration.
  size_t number = 0;  // Of a step or a line, from 1.

  static Subject Assumptions() { return {Kind::kAssumptions}; }
  static Subject OfInstruction(std::string name) { return {Kind::kInstruction, std::move(name)}; }
  static Subject OfAtom(std::string name) { return {Kind::kAtom, std::move(name)}; }
  static Subject OfTensor(std::string name) { return {Kind::kTensor, std::move(name)}; }
  static Subject OfMap(std::string name) { return {Kind::kTensorMap, std::move(name)}; }
  static Subject OfKernel(std::string name) { return {Kind::kKernel, std::move(name)}; }
  static Subject OfStep(size_t index) { return {Kind::kStep, "", index + 1}; }
  static Subject OfLine(size_t line) { return {Kind::kLine, "", line}; }

  // The step's index, if it is a step.
  std::optional<size_t> step() const {
    return kind == Kind::kStep ? std::optional(number - 1) : std::nullopt;
  }

  auto operator<=>(const Subject&) const = default;
};

constexpr auto Spellings(Subject::Kind) {
  return std::array{"",           "assumptions", "instruction", "atom",  "tensor",
                    "tensor map", "step",        "line",        "kernel"};
}

// "tensor map a", "step 2".
inline std::string ToString(const Subject& subject) {
  if (subject.kind <= Subject::Kind::kAssumptions) return ToString(subject.kind);
  return Cat(subject.kind, ' ', subject.number == 0 ? subject.name : Cat(subject.number));
}

}  // namespace atomcheck
