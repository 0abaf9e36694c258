#include "src/check/same_bytes.h"

#include <algorithm>
#include <map>

#include "src/expr/sweep.h"
#include "src/lower/lower.h"

namespace atomcheck {
namespace {

constexpr Int kMostComparedRuns = 1 << 20;
constexpr int64_t kFilled = -1;

// For each byte or smaller element written by a transfer with no shared tensor, where it comes
// from.
using Sources = std::map<std::pair<Space, int64_t>, int64_t>;

std::optional<Sources> SourcesOf(const Program& program) {
  Sources sources;
  for (const Step& step : program.steps) {
    const auto* issue = std::get_if<TensorIssue>(&step.issue);
    if (!issue || !(issue->is_load ? step.to : step.from).empty()) continue;
    if (step.moves.empty()) return std::nullopt;
    for (const Move& move : step.moves) {
      const std::vector<Expr> outputs = {move.guard, move.reads, move.from_bit, move.to_bit};
      const std::vector<Expr> symbols = Mentioned(program.symbols, outputs);
      const auto is_base = [](const Expr& symbol) { return symbol.variable().period != 0; };
      if (!std::ranges::all_of(symbols, is_base) || CountPoints(move.index) > kMostComparedRuns)
        return std::nullopt;
      const auto table = Tabulate(move.index, outputs);
      for (size_t i = 0; i < table[0].size(); ++i) {
        for (int64_t bit = 0; bit < move.run_bits && table[0][i] != 0; bit += kByteBits) {
          sources[{move.to, table[3][i] + bit}] = table[1][i] != 0 ? table[2][i] + bit : kFilled;
        }
      }
    }
  }
  return sources;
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

bool LeavesSameBytes(const Subject& subject, const Finding& finding, const Candidate& candidate,
                     const ReadOptions& options) {
  const std::vector<TensorMap>& maps = subject.program.tensor_maps;
  const auto map = std::ranges::find_if(
      maps, [&](const TensorMap& m) { return finding.subject == "tensor map " + m.name; });
  const bool is_used = std::ranges::any_of(subject.document.steps, [&](const StepDecl& step) {
    const auto* tma = std::get_if<TmaStep>(&step.action);
    return tma && tma->map == map->name;
  });
  try {
    if (is_used) return SameSources(subject.program, candidate.text, options);
    return std::ranges::all_of(std::array{false, true}, [&](bool at_edge) {
      const std::string text = WithProbe(subject.text, *map, at_edge);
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
