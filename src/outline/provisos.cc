#include "src/outline/provisos.h"

#include <set>

#include "src/formula/conditions.h"

namespace atomcheck {

const Provisos* ProvisoPool::Both(const Provisos* a, const Provisos* b) {
  if (!a || !b || a == b) return a ? a : b;
  return &kept_.emplace_back(Provisos{.parts = {a, b}});
}

const Provisos* ProvisoPool::Where(const Formula& when, const Provisos* provisos) {
  if (!provisos || when.constant()) return when.Is(0) ? nullptr : provisos;
  return &kept_.emplace_back(Provisos{.when = when, .parts = {provisos}});
}

const Provisos* ProvisoPool::Replaced(const Provisos* provisos, Replacement& replacement) {
  std::map<const Provisos*, const Provisos*> known = {{nullptr, nullptr}};
  const std::function<const Provisos*(const Provisos*)> replace = [&](const Provisos* old) {
    if (known.contains(old)) return known[old];
    Provisos made{
        replacement(old->when), old->own, {replace(old->parts[0]), replace(old->parts[1])}};
    if (made.own) made.own->value = replacement(made.own->value);
    return known[old] = &kept_.emplace_back(made);
  };
  return replace(provisos);
}

void ForEachReading(const Provisos* provisos,
                    const std::function<void(const Reading&, const Formula& when)>& visit) {
  std::set<std::pair<const Provisos*, Formula::Key>> seen;
  for (std::vector<std::pair<const Provisos*, Formula>> open = {{provisos, 1}}; !open.empty();) {
    const auto [next, outer] = open.back();
    open.pop_back();
    if (!next || !seen.emplace(next, outer.key()).second) continue;
    const Formula when = outer * next->when;
    if (when.Is(0)) continue;
    if (next->own) visit(*next->own, when);
    for (const Provisos* part : next->parts) open.emplace_back(part, when);
  }
}

}  // namespace atomcheck
