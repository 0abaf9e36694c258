// One entry that stands for several: `each = { x = [1, 2, 4] }` repeats it for every x, and `${x}`
// or `${8 * x}` in its name, keys and strings takes that value. `also_each` repeats all those
// again.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "src/toml/node.h"

namespace atomcheck {

class FamilyMember {
 public:
  // One member for an entry with no `each`. The entry must outlive its members.
  static std::vector<FamilyMember> Of(const Node& entry);

  std::string name() const { return Fill(entry_->key); }
  std::vector<std::string> aliases() const;
  // The entry with every value filled in, and without `each`.
  Node Instantiate() const;

 private:
  explicit FamilyMember(const Node& entry) : entry_(&entry) {}
  std::string Fill(std::string_view text) const;
  void FillIn(Node& node) const;

  const Node* entry_;
  std::vector<std::pair<const Node*, const Node*>> values_;  // A variable, and its value.
};

}  // namespace atomcheck
