#include "src/rehearsal/script.h"

namespace atomcheck {
namespace {

// A rehearsal has no tables, and floats of the sizes are blurred.
bool CanEvaluate(const Outline& outline, const Formula& formula) {
  return outline.IsClosed(formula) && std::ranges::none_of(formula.all_atoms(), [&](AtomId atom) {
           return formula.algebra()[atom].kind == FormulaAtom::Kind::kEntry;
         });
}

template <typename Wanted>
std::optional<Script::Expected> ExpectedOf(const Script& script, const Site& site, Reg reg,
                                           const Column& values, Wanted is_wanted) {
  Script::Expected expected{reg, std::vector<std::optional<Formula>>(values->size())};
  bool has_any = false;
  for (const size_t thread : ThreadsOf(site.guards)) {
    const Formula &value = (*values)[thread].value, opened = script.roles.WithMasksOpen(value);
    if (!is_wanted(value, opened) || !CanEvaluate(script.outline, opened)) continue;
    expected.values[thread] = opened;
    has_any = true;
  }
  return has_any ? std::optional(std::move(expected)) : std::nullopt;
}

std::vector<Script::Origin> OriginsOf(const Outline& outline, const Tiles& tiles) {
  std::vector<Script::Origin> origins;
  std::map<std::pair<size_t, Formula::Key>, size_t> numbers;
  for (const auto& [number, tile] : tiles.of_visits) {
    const Visit& visit = outline.visits[number];
    for (size_t place = 0; place < tile.sides.size(); ++place) {
      const size_t axis = tiles.tensors.at(visit.tensor).axes[place];
      const auto& [first, count] = tile.sides[place];
      if (tiles.axes[axis].is_summed) continue;
      const auto [known, is_new] =
          numbers.try_emplace({axis, first.varying().key()}, origins.size());
      if (is_new) {
        origins.push_back(
            {axis, first.varying(), InductionsAround(visit.passage), {kUnbounded, -kUnbounded}});
        std::erase_if(origins.back().loops,
                      [&](const Induction* loop) { return !first.Mentions(loop->turn); });
      }
      Bounds& distances = origins[known->second].distances;
      distances = {std::min(distances.low, first.offset()),
                   std::max(distances.high, first.offset() + count.bounds().high - 1)};
    }
  }
  return origins;
}

}  // namespace

Script::Script(const OpenLaunch& launch, const LoopNest& loops, const Outline& outline,
               const Roles& roles, const Tiles& tiles, const std::vector<TensorView>& views)
    : launch(launch),
      loops(loops),
      outline(outline),
      roles(roles),
      tiles(tiles),
      views(views),
      origins(OriginsOf(outline, tiles)) {
  for (const Usage& use : outline.uses) {
    if (use.role == Usage::Role::kData || !use.reg) continue;
    if (auto expected = ExpectedOf(*this, use.site, *use.reg, use.values,
                                   [](const Formula&, const Formula&) { return true; }))
      cues[use.site.pc][use.site.passage].checked.push_back(std::move(*expected));
  }
  for (const auto& [site, registers] : roles.blurred)
    cues[site.second][site.first].blurred.assign_range(registers | std::views::keys);
  for (const auto& [site, reg, values] : outline.comparisons) {
    if (auto opened = ExpectedOf(*this, site, reg, values, std::not_equal_to()))
      cues[site.pc][site.passage].opened = std::move(opened);
  }
  for (size_t number = 0; const Visit& visit : outline.visits) {
    Cue& cue = cues[visit.pc][visit.passage];
    (visit.map ? cue.by_map : cue.by_address)[visit.thread] = number++;
  }
}

}  // namespace atomcheck
