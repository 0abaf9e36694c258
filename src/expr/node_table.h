// What is known of the nodes that a walk has visited. A short walk takes nothing from the heap.
#pragma once

#include <array>
#include <memory_resource>
#include <unordered_map>

namespace atomcheck {

template <typename Value>
class NodeTable {
 public:
  NodeTable() {}  // NOLINT(modernize-use-equals-default): that could zero the room.
  NodeTable(const NodeTable&) = delete;
  NodeTable& operator=(const NodeTable&) = delete;

  const Value* Find(const void* id) const {
    const auto found = values_.find(id);
    return found == values_.end() ? nullptr : &found->second;
  }

  const Value& Set(const void* id, Value value) {
    return values_.insert_or_assign(id, std::move(value)).first->second;
  }
  void Clear() { values_.clear(); }

 private:
  std::array<std::byte, 8192> room_;
  std::pmr::monotonic_buffer_resource memory_{room_.data(), room_.size()};
  std::pmr::unordered_map<const void*, Value> values_{&memory_};
};

class SeenNodes {
 public:
  // True the first time only.
  bool Add(const void* id) { return !seen_.Find(id) && seen_.Set(id, true); }

 private:
  NodeTable<bool> seen_;
};

}  // namespace atomcheck
