// Memory in which an access is visible only to those who have been shown it.
//
// A thread sees its own accesses at once, and an asynchronous one when it observes the completion.
// A release shows all that the thread sees to whoever acquires. An access races if it conflicts
// with one that has begun and that it does not see, be that still in flight or only not released.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <unordered_map>

#include "tests/kernel/campaign/script.h"

namespace atomcheck::drawn {

struct View {
  AccessSet seen;
  AccessSet fenced;  // Seen by way of a proxy fence.
  bool operator==(const View&) const = default;
};

// States hold views by number. Number 0 sees nothing.
using ViewId = int16_t;

class Views {
 public:
  Views() { Id({}); }
  ViewId Id(const View& view);
  const View& operator[](ViewId id) const { return views_[id]; }
  void Add(ViewId& id, const View& more);
  void Add(ViewId& id, ViewId more) {
    if (more != 0 && more != id) Add(id, views_[more]);
  }

 private:
  struct Hasher {
    size_t operator()(const View& view) const;
  };
  std::deque<View> views_;
  std::unordered_map<View, ViewId, Hasher> ids_;
};

// What a cell or a register holds. Equal values are equal bytes whatever the data.
struct Value {
  enum class Kind : int16_t {  // NOLINT(performance-enum-size): a state has no padding.
    kUnwritten,
    kConstant,
    kLaneSlices,  // In each follower's slice, that same slice of a global cell at the launch.
    kOneSlice,    // In every slice, the first of a global cell at the launch.
    kComputed,
  };
  Kind kind = Kind::kUnwritten;
  int16_t number = 0;  // The constant, or the cell.
  bool operator==(const Value&) const = default;
};

struct Contents {
  AccessSet begun;
  AccessSet outdated;  // Writes whose cell has had another value since.
  std::array<Value, kCells + kCells % 2> cells;
};

Contents InitialContents(const DrawnKernel& kernel);

// These throw a Fault. `view` is that of the thread which makes or issues the access.
Value Read(const Script& script, int access, const View& view, Contents& contents);
void Write(const Script& script, int access, Value value, const View& view, Contents& contents);

// The accesses which conflict with this one and come before it. To see it complete is to see them.
View Predecessors(const Script& script, int access, const View& view);

}  // namespace atomcheck::drawn
