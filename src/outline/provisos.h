// What a formula needs in order to be a register's true value.
//
// `add` and `mul.lo` have no sign, so their formula is exact only modulo 2^32. Where an instruction
// takes such a value as a number, its result is right provided that nothing has wrapped.
#pragma once

#include <deque>
#include <functional>

#include "src/formula/substitution.h"
#include "src/kernel/code.h"

namespace atomcheck {

// `reg` is read at `pc` as a number of this range.
struct Reading {
  Pc pc = 0;
  Reg reg = 0;
  Formula value;
  Bounds range;
};

// Where `when` is true, all of its parts must fit. Null asks for nothing.
struct Provisos {
  Formula when = 1;
  std::optional<Reading> own;
  std::array<const Provisos*, 2> parts{};
};

class ProvisoPool {
 public:
  const Provisos* Of(const Reading& reading) { return &kept_.emplace_back(1, reading); }
  const Provisos* Both(const Provisos* a, const Provisos* b);
  const Provisos* Where(const Formula& when, const Provisos* provisos);
  const Provisos* Replaced(const Provisos* provisos, Replacement& replacement);

 private:
  std::deque<Provisos> kept_;
};

// With the condition under which each counts.
void ForEachReading(const Provisos* provisos,
                    const std::function<void(const Reading&, const Formula& when)>& visit);

}  // namespace atomcheck
