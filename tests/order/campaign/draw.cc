#include "tests/order/campaign/draw.h"

#include <algorithm>
#include <map>

#include "src/base/text.h"
#include "tests/order/campaign/copies.h"

namespace atomcheck::campaign {
namespace {

constexpr int64_t kLeastSteps = 2, kMostSteps = 8;

class StepsDraw {
 public:
  StepsDraw(uint64_t seed, int64_t number) : random_(seed, number), scene_(random_) {}

  std::string Document() {
    const int64_t length = random_.Pick({2, 3, 4, 5, 5, 6, 6, 7, 7, 8, 8, 8});
    for (const auto& [from, to] : scene_.opening) Append({from}, {to});
    while (std::ssize(steps_) < length) Extend();
    AwaitLoads();
    for (int64_t slips = random_.Pick({0, 0, 0, 1, 1, 2}); slips > 0; --slips) Slip();
    steps_.resize(std::min(std::ssize(steps_), kMostSteps));
    const std::string body =
        Cat(Join(declarations_, ""), "step = [\n  { ", Join(steps_, " },\n  { "), " },\n]\n");
    return Cat("type = 'u32'\n",
               scene_.has_tmem || scene_.signals_pairs ? "arch = 'sm_100a'\n" : "",
               scene_.ctas > 1 ? Cat("cluster = ", scene_.ctas, '\n') : "",
               body.contains("(k") || body.contains("* k") ? "symbols.k = '0..2'\n" : "",
               body.contains("* m") ? "symbols.m = '0..2'\n" : "", body);
  }

 private:
  Spot SpotIn(Space space) {
    Spot spot{.buffer = &random_.Among(scene_.buffers[space])};
    if (space == Space::kShared && random_.OneIn(2)) spot.cta = random_.Between(0, scene_.ctas - 1);
    const int64_t stages = spot.buffer->stages;
    if (stages > 1 && !random_.OneIn(6)) {
      spot.stage = random_.OneIn(3) ? Cat("(k + ", random_.Between(0, 1), ") % ", stages)
                                    : Cat(random_.Between(0, stages - 1));
    }
    return spot;
  }

  Space SpaceAfter(Space from) {
    using enum Space;
    if (scene_.has_tmem && from != kTensorMemory && from != kGlobal && random_.OneIn(2))
      return kTensorMemory;
    switch (from) {
      case kGlobal:
        return random_.Pick<Space>(
            {kShared, kShared, kShared, kShared, kShared, kShared, kRegisters, kGlobal});
      case kShared:
        return random_.Pick<Space>({kRegisters, kRegisters, kGlobal, kGlobal, kShared});
      case kRegisters:
        return random_.Pick<Space>({kShared, kShared, kShared, kGlobal, kGlobal, kRegisters});
      case kTensorMemory:
      case kOperand:
        break;
    }
    return kRegisters;
  }

  // Mostly what the chain has just written.
  Spot Source() {
    if (!written_.empty() && !random_.OneIn(4))
      return random_.OneIn(2) ? random_.Among(written_) : written_.back();
    return SpotIn(
        random_.Pick<Space>({Space::kGlobal, Space::kGlobal, Space::kGlobal, Space::kShared,
                             scene_.has_tmem ? Space::kTensorMemory : Space::kRegisters}));
  }

  // Now and then a tile that is written already.
  Spot Destination(const Spot& from) {
    if (!written_.empty() && random_.OneIn(8)) return random_.Among(written_);
    return SpotIn(SpaceAfter(from.buffer->space));
  }

  // Moves the last step, which may end a fill, behind a read of the tile.
  void ReadBeforeLastStep(const Spot& tile) {
    const std::string last = steps_.back();
    steps_.pop_back();
    Add(DrawCopy(scene_, tile, SpotIn(SpaceAfter(tile.buffer->space)), random_));
    Add({.steps = {last}});
  }

  void Extend() {
    if (scene_.has_bare_addresses && random_.OneIn(3)) return Add(DrawBareCopy(scene_, random_));
    const Spot from = Source();
    const Spot to = Destination(from);
    if (from.buffer == to.buffer && from.cta == to.cta && !random_.OneIn(8)) return;
    Append(from, to);
  }

  void Append(const Spot& from, const Spot& to) {
    const Copy copy = DrawCopy(scene_, from, to, random_);
    if (copy.steps.empty()) return;
    if (from.buffer->space != Space::kGlobal) AwaitLoads();
    written_.push_back(to);
    Add(copy);
    if (copy.steps.size() > 1 && copy.signalled_ctas.empty() && random_.OneIn(5))
      ReadBeforeLastStep(to);
  }

  void Add(const Copy& copy) {
    if (copy.steps.empty()) return;
    if (!steps_.empty() && !random_.OneIn(steps_.back().starts_with("expect_tx") ? 2 : 5))
      steps_.emplace_back(scene_.ctas > 1 && random_.OneIn(2) ? "barrier = 'cluster'"
                                                              : "barrier = true");
    steps_.insert(steps_.end(), copy.steps.begin(), copy.steps.end());
    declarations_.insert(copy.declarations.begin(), copy.declarations.end());
    if (copy.signalled_ctas.empty()) return;
    // Loads in flight together may share a wait.
    if (waits_.empty() || random_.OneIn(2)) waits_.emplace_back();
    for (const int64_t cta : copy.signalled_ctas) waits_.back()[cta] += copy.signalled_bytes;
    if (random_.OneIn(2)) AwaitLoads();
  }

  void AwaitLoads() {
    while (!waits_.empty()) {
      const std::map<int64_t, int64_t> bytes = waits_.front();
      waits_.erase(waits_.begin());
      const int64_t first = bytes.begin()->second;
      const bool agree =
          std::ranges::all_of(bytes, [&](const auto& entry) { return entry.second == first; });
      if (scene_.ctas == 1 || (agree && waits_.empty() && random_.OneIn(2))) {
        steps_.push_back(Cat("expect_tx = ", random_.OneIn(20) ? Miscounted(first) : Cat(first)));
      } else {
        for (const auto& [cta, count] : bytes)
          steps_.push_back(Cat("expect_tx = ", count, ", cta = ", cta));
      }
      if (random_.OneIn(8)) return;
    }
  }

  std::string Miscounted(int64_t bytes) {
    if (random_.OneIn(3)) return Cat('\'', bytes / 2, " * (k + 1)'");
    return Cat(random_.Pick({bytes / 2, bytes - 16, bytes + 16, 2 * bytes}));
  }

  void Slip() {
    const auto any = [&] { return steps_.begin() + random_.Between(0, std::ssize(steps_) - 1); };
    const auto chosen = any();
    std::string step = *chosen;
    const bool keeps = random_.OneIn(3) || std::ssize(steps_) == kLeastSteps;
    if (!keeps) steps_.erase(chosen);
    if (keeps || random_.OneIn(2))
      steps_.insert(steps_.begin() + random_.Between(0, std::ssize(steps_)), std::move(step));
  }

  Random random_;
  Scene scene_;
  std::set<std::string> declarations_;
  std::vector<std::string> steps_;
  std::vector<Spot> written_;
  std::vector<std::map<int64_t, int64_t>> waits_;  // Those still owed: bytes by CTA.
};

}  // namespace

std::string DrawSteps(uint64_t seed, int64_t number) { return StepsDraw(seed, number).Document(); }

}  // namespace atomcheck::campaign
