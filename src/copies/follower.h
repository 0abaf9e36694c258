// Follows elements of global tensors through a kernel's copies.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "src/kernel/launch.h"
#include "src/launch/prepared_launch.h"

namespace atomcheck {

// An element is known by the address of its first byte.
class ElementFollower : public KernelObserver {
 public:
  explicit ElementFollower(const std::vector<uint64_t>& elements);

  // The elements, and those that they were last given copies of.
  std::vector<uint64_t> WithSources() const;
  std::string Text(uint64_t element, const PtxFile& ptx,
                   const std::vector<GlobalBuffer>& buffers) const;

  void OnRestart() override;
  bool WantsLandings() const override { return true; }
  void OnLanding(const Executed& executed, const Landing& landing) override;

 private:
  // All that one instruction did with an element.
  struct Hop {
    const PtxInstruction* instruction = nullptr;
    Landing first;     // Without its tags.
    int64_t byte = 0;  // Where among them the element starts.
    int64_t count = 0;
  };
  struct Write {
    const PtxInstruction* instruction = nullptr;
    int64_t block = 0;
    Tag tag;
  };
  struct Way {
    std::vector<Hop> hops;  // In the order in which they first ran.
    std::optional<Write> last_write;

    std::optional<uint64_t> source() const;
  };

  std::string HopsText(uint64_t element, const PtxFile& ptx,
                       const std::vector<GlobalBuffer>& buffers) const;

  std::map<uint64_t, Way> ways_;
};

// Where an element's value came from is known only once it has arrived, so a run that leaves the
// tensors as they are goes ahead of the one that follows it from there.
std::vector<uint64_t> WithTheirSources(const std::vector<uint64_t>& elements,
                                       PreparedLaunch& prepared);

}  // namespace atomcheck
