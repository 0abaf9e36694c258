// Which places of the source make a claim, and in which tests each one's claim is refuted.
#pragma once

#include <gtest/gtest.h>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "src/ir/program.h"

namespace atomcheck {

class Survey {
 public:
  // Only a refuted claim is ever described, so this listens there.
  void Watch(Program& program);

  // A line for each site, with its tests after it, the quickest first.
  std::string Text() const;
  static std::map<std::string, std::vector<std::string>> Parse(std::string_view text);

 private:
  std::mutex mutex_;
  std::map<std::string, std::set<const testing::TestInfo*>> tests_;
};

}  // namespace atomcheck
