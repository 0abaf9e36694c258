// Finds a copy()'s route by running it, with no model of what it does.
//
// Round r gives every bit of the source and of the destination bit r of its own number, so the
// rounds together spell out where each bit of the result came from. Fresh data at other addresses
// then checks that the operation is no more than that route.
#pragma once

#include <functional>

#include "gpu_validation/device.h"
#include "src/import/header/operations.h"

namespace atomcheck {

// Runs the function on a warp. The images and addresses are as PrepareCall takes them.
using CallRunner =
    std::function<DeviceState(Space from, Space to, const Words& addresses, const Images& images)>;

struct Observation {
  BitRoute route;
  std::string failure;  // Why it has no route.
};

// `in_place` gives both arguments one address.
Observation Observe(const TracedOperation& operation, bool in_place, const CallRunner& run);

}  // namespace atomcheck
