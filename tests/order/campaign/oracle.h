// Holds a report to a simulation. That takes a placed program's Issues and Moves, and uses none of
// its Accesses or Requirements, so it shares no reasoning about order or contents with the product.
#pragma once

#include <map>
#include <string>

#include "src/simulate/simulate.h"
#include "tests/order/campaign/observed.h"

namespace atomcheck::campaign {

class Oracle {
 public:
  // The document's tensors are matrices of 32-bit elements, and each of its copies is right alone.
  explicit Oracle(std::string text);

  // Every value of the symbols and of the stage, with tensors that have no address far apart.
  const std::vector<Settings>& instances() const { return instances_; }
  const Observed& Observe(const Settings& instance);
  int64_t simulations() const { return std::ssize(observed_); }

  // What is wrong with the report, if anything.
  std::string Disagreement(const Report& report);

 private:
  std::string FalseAlarm(const Finding& finding);
  std::string Omission(const Report& report, const Settings& instance);

  std::string text_;
  int64_t stage_period_ = 1;
  std::map<size_t, Int> least_wait_bytes_;  // By step.
  std::vector<Settings> instances_;
  std::map<Settings, Observed> observed_;
};

}  // namespace atomcheck::campaign
