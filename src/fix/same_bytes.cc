#include "src/fix/same_bytes.h"

#include <algorithm>

#include "src/expr/sweep.h"

namespace atomcheck {
namespace {

constexpr Int kMostComparedRuns = 1 << 20;
constexpr int64_t kFilled = -1;

// A stretch of bits that is written, and where it comes from.
struct Stretch {
  Space space;
  int64_t to_bit, bits, from_bit;
  bool operator==(const Stretch&) const = default;
};
using Sources = std::vector<Stretch>;

// Sorted and joined, so that equal effects compare equal. Nothing if a bit gets two different
// sources.
std::optional<Sources> Canonical(Sources stretches) {
  std::ranges::stable_sort(stretches, {},
                           [](const Stretch& s) { return std::pair(s.space, s.to_bit); });
  Sources joined;
  for (const Stretch& next : stretches) {
    Stretch* const last =
        joined.empty() || joined.back().space != next.space ? nullptr : &joined.back();
    const int64_t distance = last ? next.to_bit - last->to_bit : 0;
    const bool continues =
        last && next.from_bit == (last->from_bit == kFilled ? kFilled : last->from_bit + distance);
    if (last && !continues && distance < last->bits) return std::nullopt;
    if (continues && distance <= last->bits) {
      last->bits = std::max(last->bits, distance + next.bits);
    } else {
      joined.push_back(next);
    }
  }
  return joined;
}

const TensorIssue* BareTransferOf(const Step& step) {
  const auto* issue = std::get_if<TensorIssue>(&step.issue);
  return issue && step.tensor(SharedSide(issue->direction)).empty() ? issue : nullptr;
}

std::optional<Sources> SourcesOf(const Program& program) {
  Sources sources;
  for (const Step& step : program.steps) {
    if (!BareTransferOf(step)) continue;
    if (step.moves.empty()) return std::nullopt;
    for (const Move& move : step.moves) {
      const std::vector<Expr> outputs = {move.guard, move.reads, move.from_bit, move.to_bit};
      const auto is_base = [](const Expr& symbol) { return symbol.variable().period != 0; };
      const bool is_concrete = std::ranges::all_of(Mentioned(program.symbols, outputs), is_base);
      if (!is_concrete || CountPoints(move.index) > kMostComparedRuns) return std::nullopt;
      const auto table = Tabulate(move.index, outputs);
      for (size_t i = 0; i < table[0].size(); ++i) {
        if (table[0][i] != 0)
          sources.push_back(
              {move.to, table[3][i], move.run_bits, table[1][i] != 0 ? table[2][i] : kFilled});
      }
    }
  }
  return Canonical(std::move(sources));
}

// Each as a stretch that is its own source, so that neighbours join.
Sources GlobalStretchesOf(const Program& program) {
  Substitution least;
  for (const Expr& symbol : program.symbols) least.emplace_back(symbol, symbol.bounds().low);
  Sources stretches;
  for (const Step& step : program.steps) {
    const auto* issue = std::get_if<TensorIssue>(&step.issue);
    if (!issue || BareTransferOf(step)) continue;
    const Side global = GlobalSide(issue->direction);
    for (const Move& move : step.moves) {
      if (CountPoints(move.index) > kMostComparedRuns) continue;
      const auto table =
          Tabulate(move.index, Substitute({move.touches(global), move.bit(global)}, least));
      for (size_t i = 0; i < table[0].size(); ++i) {
        if (table[0][i] != 0)
          stretches.push_back({Space::kGlobal, table[1][i], move.run_bits, table[1][i]});
      }
    }
  }
  return stretches;
}

}  // namespace

bool LeavesSameBytes(const Program& before, const Program& after) {
  const std::optional<Sources> sources = SourcesOf(before);
  return sources && sources == SourcesOf(after);
}

bool ReachesSameGlobalBytes(const Program& before, const Program& after) {
  const Sources reached = GlobalStretchesOf(after);
  Sources either = GlobalStretchesOf(before);
  either.insert(either.end(), reached.begin(), reached.end());
  return Canonical(std::move(either)) == Canonical(reached);
}

}  // namespace atomcheck
