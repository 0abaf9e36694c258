// One state of a document on its way to a fix.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "src/fix/draft.h"
#include "src/ir/program.h"

namespace atomcheck {

struct Version {
  const Document& document;
  const Program& program;
  const std::vector<StepId>& step_ids;

  const TensorDecl* FindTensor(const std::string& name) const {
    const auto found = std::ranges::find(document.tensors, name, &TensorDecl::name);
    return found == document.tensors.end() ? nullptr : &*found;
  }
  // Among both the document's maps and the program's.
  size_t IndexOfMap(const std::string& name) const {
    return std::ranges::find(program.tensor_maps, name, &TensorMap::name) -
           program.tensor_maps.begin();
  }
  // The indices of the steps that transfer through a map.
  std::vector<size_t> UsesOfMap(const std::string& name) const {
    std::vector<size_t> uses;
    for (size_t i = 0; i < document.steps.size(); ++i) {
      const auto* tma = std::get_if<TmaStep>(&document.steps[i].action);
      if (tma && tma->map == name) uses.push_back(i);
    }
    return uses;
  }
};

}  // namespace atomcheck
