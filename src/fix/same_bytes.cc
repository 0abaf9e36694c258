#include "src/fix/same_bytes.h"

#include <algorithm>

#include "src/expr/sweep.h"
#include "src/lower/lower.h"

namespace atomcheck {
namespace {

constexpr Int kMostComparedRuns = 1 << 20;
constexpr int64_t kFilled = -1;

// A stretch of bits that transfers with no shared tensor write, and where it comes from.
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

std::optional<Sources> SourcesOf(const Program& program) {
  Sources sources;
  for (const Step& step : program.steps) {
    const auto* issue = std::get_if<TensorIssue>(&step.issue);
    if (!issue || !step.tensor(SharedSide(issue->direction)).empty()) continue;
    if (step.moves.empty()) return std::nullopt;
    for (const Move& move : step.moves) {
      const std::vector<Expr> outputs = {move.guard, move.reads, move.from_bit, move.to_bit};
      const std::vector<Expr> symbols = Mentioned(program.symbols, outputs);
      const auto is_base = [](const Expr& symbol) { return symbol.variable().period != 0; };
      if (!std::ranges::all_of(symbols, is_base) || CountPoints(move.index) > kMostComparedRuns)
        return std::nullopt;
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

bool SameSources(const Program& before, std::string_view after, const ReadOptions& options) {
  const std::optional<Sources> sources = SourcesOf(before);
  return sources && sources == SourcesOf(Lower(ReadDocument(after, options)));
}

std::string WithProbe(std::string_view text, const TensorMap& map, bool at_edge) {
  std::vector<Expr> coords(map.rank());
  for (size_t i = 0; i < map.box.size() && at_edge && map.mode == TmaMode::kTiled; ++i) {
    coords[i] = (map.dims[i] - 1) / map.box[i] * map.box[i];
  }
  return Cat(text, "\n[[step]]\ntma_load = ", Quoted(map.name), "\ncoords = ", TomlList(coords),
             "\nsmem = 0\n");
}

}  // namespace

bool LeavesSameBytes(const Faulty& faulty, const Finding& finding, const Candidate& candidate,
                     const ReadOptions& options) {
  const std::vector<TensorMap>& maps = faulty.program.tensor_maps;
  const auto map = std::ranges::find_if(
      maps, [&](const TensorMap& m) { return finding.subject == Subject::OfMap(m.name); });
  const bool is_used = std::ranges::any_of(faulty.document.steps, [&](const StepDecl& step) {
    const auto* tma = std::get_if<TmaStep>(&step.action);
    return tma && tma->map == map->name;
  });
  try {
    if (is_used) return SameSources(faulty.program, candidate.text, options);
    return std::ranges::all_of(std::array{false, true}, [&](bool at_edge) {
      const std::string text = WithProbe(faulty.text, *map, at_edge);
      const Document document = ReadDocument(text, options);
      const Program program = Lower(document);
      Candidates probed;
      ProposeSmallerBoxes({text, document, program}, map - maps.begin(), probed);
      const auto same = std::ranges::find(probed, candidate.summary, &Candidate::summary);
      return same != probed.end() && SameSources(program, same->text, options);
    });
  } catch (const InputError&) {
    return false;
  }
}

}  // namespace atomcheck
