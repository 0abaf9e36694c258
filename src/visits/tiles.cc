#include "src/visits/tiles.h"

#include "src/base/text.h"
#include "src/formula/conditions.h"

namespace atomcheck {
namespace {

// `row % M` and `min(row, M - 1)` mean `row`.
Formula AsMeant(const Formula& coordinate, const Formula& extent) {
  if (const std::optional<AtomId> choice = FirstCondition(coordinate)) {
    const Formula yes = Cofactor(coordinate, *choice, true),
                  no = Cofactor(coordinate, *choice, false);
    const auto is_end = [&](const Formula& side) {
      return side.constant() || (side - extent).constant();
    };
    if (is_end(yes) != is_end(no)) return AsMeant(is_end(yes) ? no : yes, extent);
    return Choose(coordinate.algebra().Of(*choice), AsMeant(yes, extent), AsMeant(no, extent));
  }
  for (const AtomId atom : coordinate.atoms()) {
    const FormulaAtom& quotient = coordinate.algebra()[atom];
    if (quotient.kind == FormulaAtom::Kind::kQuotient && quotient.second == extent &&
        coordinate == quotient.first - extent * coordinate.algebra().Of(atom))
      return quotient.first;
  }
  return coordinate;
}

class Tiler {
 public:
  Tiler(const OpenLaunch& launch, const Outline& outline, const std::vector<TensorView>& views)
      : launch_(launch), outline_(outline), views_(views) {}

  Tiles Go(const std::vector<Box>& boxes) {
    for (const Ensure& statement : launch_.sample.statements) Bind(statement);
    for (const Visit& visit : outline_.visits) {
      if (visit.effect == Effect::kRead) continue;
      if (launch_.tensors[visit.tensor].values)
        throw Unfollowed{visit.pc, "it writes a table that has `values`"};
      TiledTensor& tensor =
          Tiled(visit.tensor, std::vector<std::optional<size_t>>(views_[visit.tensor].modes.size()),
                false);
      tensor.is_written = true;
      if (visit.effect == Effect::kReduce && tensor.is_stated)
        throw Unfollowed{visit.pc, "`ensure` follows a reduction into memory at one size only"};
    }
    for (size_t i = 0; i < outline_.visits.size(); ++i) {
      if (tiles_.tensors.contains(outline_.visits[i].tensor))
        tiles_.of_visits[i] = TileOf(outline_.visits[i], boxes[i]);
    }
    return std::move(tiles_);
  }

 private:
  using Lookups = std::vector<std::optional<size_t>>;  // For each mode, the table that gives it.

  [[noreturn]] void Refuse(const std::string& why) const {
    throw Unfollowed{.reason =
                         Cat('`', statement_->text, "` is followed at one size only, since ", why)};
  }

  size_t Numbered(const std::string& name) const {
    return std::ranges::find(launch_.tensors, name, &OpenTensor::name) - launch_.tensors.begin();
  }

  TiledTensor& Tiled(size_t number, const Lookups& lookups, bool must_agree) {
    const auto [found, is_new] = tiles_.tensors.try_emplace(number);
    if (!is_new && must_agree && lookups_[number] != lookups)
      Refuse(launch_.tensors[number].name + " is indexed in two ways");
    if (!is_new) return found->second;
    lookups_[number] = lookups;
    std::vector<std::vector<size_t>> places(lookups.size());
    for (size_t mode = 0; mode < lookups.size(); ++mode) {
      const std::vector<OpenTensor::Mode>& own = views_[number].modes;
      for (const OpenTensor::Mode& part :
           lookups[mode] ? std::span(views_[*lookups[mode]].modes) : std::span(&own[mode], 1)) {
        places[mode].push_back(found->second.axes.size());
        found->second.axes.push_back(tiles_.axes.size());
        tiles_.axes.push_back({part.extent});
      }
    }
    for (const size_t mode : views_[number].Order()) found->second.order.append_range(places[mode]);
    return found->second;
  }

  void Merge(size_t kept, size_t dropped, std::map<std::string, size_t>& indices) {
    tiles_.equal_extents.emplace_back(tiles_.axes[kept].extent, tiles_.axes[dropped].extent);
    for (auto& [number, tensor] : tiles_.tensors) std::ranges::replace(tensor.axes, dropped, kept);
    for (auto& [name, axis] : indices) axis = axis == dropped ? kept : axis;
    tiles_.axes[kept].is_summed |= tiles_.axes[dropped].is_summed;
  }

  // Tensors that lie alike and are indexed alike may be taken as one run of elements each.
  bool IsElementwise(const Ensure& statement) const {
    const OpenTensor& left = launch_.tensors[Numbered(statement.left.name)];
    return std::ranges::all_of(statement.factors, [&](const EnsureTerm& factor) {
      const auto same_mode = [](const OpenTensor::Mode& a, const OpenTensor::Mode& b) {
        return a.extent == b.extent && a.stride == b.stride;
      };
      const OpenTensor& right = launch_.tensors[Numbered(factor.name)];
      return std::ranges::equal(factor.subscripts, statement.left.subscripts, {}, &EnsureTerm::name,
                                &EnsureTerm::name) &&
             !left.modes.empty() && std::ranges::equal(left.modes, right.modes, same_mode) &&
             views_[Numbered(factor.name)].is_flat && views_[Numbered(left.name)].is_flat;
    });
  }

  EnsureTerm Bind(const EnsureTerm& term, bool is_elementwise,
                  std::map<std::string, size_t>& indices) {
    const size_t number = Numbered(term.name);
    const OpenTensor& tensor = launch_.tensors[number];
    const TensorView& view = views_[number];
    if (tensor.values) Refuse(tensor.name + " is both a table and a factor");
    if (view.is_flat != is_elementwise || view.element_bits != tensor.type.pitch_bits ||
        (!is_elementwise && term.subscripts.size() != view.modes.size()))
      Refuse(Cat("the kernel's addresses in ", tensor.name,
                 " do not come apart into its coordinates"));
    EnsureTerm bound{term.name};
    Lookups lookups;
    for (const EnsureTerm& subscript : std::span(term.subscripts).first(view.modes.size())) {
      const bool is_index = subscript.subscripts.empty();
      lookups.push_back(is_index ? std::nullopt : std::optional(Numbered(subscript.name)));
      bound.subscripts.append_range(is_index ? std::span(&subscript, 1)
                                             : std::span(subscript.subscripts));
      if (!is_index &&
          (!launch_.tensors[*lookups.back()].values || views_[*lookups.back()].is_flat))
        Refuse(subscript.name + " has no `values`, or is not read by its coordinates");
    }
    Tiled(number, lookups, true).is_stated = true;
    for (size_t place = 0; place < bound.subscripts.size(); ++place) {
      if (!bound.subscripts[place].subscripts.empty()) Refuse("it has a lookup within a lookup");
      const size_t axis = tiles_.tensors[number].axes[place];
      const size_t first = indices.try_emplace(bound.subscripts[place].name, axis).first->second;
      if (first != axis) Merge(first, axis, indices);
    }
    return bound;
  }

  void Bind(const Ensure& statement) {
    statement_ = &statement;
    const bool is_elementwise = IsElementwise(statement);
    std::map<std::string, size_t> indices;
    Ensure bound{statement.text, statement.location, Bind(statement.left, is_elementwise, indices)};
    for (const EnsureTerm& factor : statement.factors)
      bound.factors.push_back(Bind(factor, is_elementwise, indices));
    tiles_.tensors[Numbered(statement.left.name)].is_output = true;
    for (const auto& [name, axis] : indices)
      tiles_.axes[axis].is_summed |=
          !std::ranges::contains(bound.left.subscripts, name, &EnsureTerm::name);
    for (const auto& [number, tensor] : tiles_.tensors) {
      const auto is_summed = [&](size_t axis) { return tiles_.axes[axis].is_summed; };
      if (tensor.is_output && std::ranges::any_of(tensor.axes, is_summed))
        Refuse("one mode has both a summed index and another");
    }
    tiles_.statements.push_back(std::move(bound));
  }

  std::vector<Formula> LookedUp(const Visit& visit, const Box::Side& side, size_t table) const {
    const std::optional<AtomId> atom = side.first.atom();
    const FormulaAtom* const entry = atom ? &side.first.algebra()[*atom] : nullptr;
    const std::optional<std::vector<Formula>> coordinate =
        entry && entry->kind == FormulaAtom::Kind::kEntry &&
                launch_.TensorIn(entry->second) == table
            ? views_[table].CoordinateAt(entry->first * kByteBits)
            : std::nullopt;
    if (!coordinate || !side.count.Is(1))
      throw Unfollowed{visit.pc, Cat("its place in ", launch_.tensors[visit.tensor].name,
                                     " is not one entry of ", launch_.tensors[table].name)};
    return *coordinate;
  }

  VisitTile TileOf(const Visit& visit, const Box& box) const {
    const TiledTensor& tensor = tiles_.tensors.at(visit.tensor);
    const Lookups& lookups = lookups_.at(visit.tensor);
    const bool has_lookup = std::ranges::any_of(lookups, &std::optional<size_t>::has_value);
    if (visit.map && (box.map_modes.empty() || has_lookup))
      throw Unfollowed{
          visit.pc, Cat("its map does not have the modes of ", launch_.tensors[visit.tensor].name)};
    if (has_lookup && tensor.is_written)
      throw Unfollowed{visit.pc, "its tensor is both written and looked up"};
    VisitTile tile{box};
    tile.sides.clear();
    for (size_t mode = 0; mode < box.sides.size(); ++mode) {
      if (!lookups[mode]) {
        tile.sides.push_back(box.sides[mode]);
        continue;
      }
      // A masked load of the table may give a number in place of an entry.
      const auto& [given, count] = box.sides[mode];
      const Formula entry = AsMeant(given, 0);
      tile.is_as_meant = tile.is_as_meant * Equal(given, entry);
      for (const Formula& first : LookedUp(visit, {entry, count}, *lookups[mode]))
        tile.sides.push_back({first});
    }
    for (size_t place = 0; place < tile.sides.size() && !tensor.is_written; ++place) {
      const Axis& axis = tiles_.axes[tensor.axes[place]];
      Formula& first = tile.sides[place].first;
      const Formula meant = axis.is_summed ? first : AsMeant(first, axis.extent);
      tile.is_as_meant = tile.is_as_meant * Equal(std::exchange(first, meant), meant);
    }
    return tile;
  }

  const OpenLaunch& launch_;
  const Outline& outline_;
  const std::vector<TensorView>& views_;
  const Ensure* statement_ = nullptr;
  Tiles tiles_;
  std::map<size_t, Lookups> lookups_;
};

}  // namespace

std::map<Formula, Pc, ByKey> Tiles::EdgesOfSums(const Outline& outline) const {
  std::map<Formula, Pc, ByKey> edges;
  for (const auto& [number, tile] : of_visits) {
    const Visit& visit = outline.visits[number];
    for (size_t place = 0; place < tile.sides.size(); ++place) {
      const Axis& axis = axes[tensors.at(visit.tensor).axes[place]];
      const auto& [first, count] = tile.sides[place];
      if (!axis.is_summed) continue;
      for (const Formula& end : {first, first + count - 1}) {
        edges.try_emplace(end < axis.extent, visit.pc);
        edges.try_emplace(end < 0, visit.pc);
      }
    }
  }
  return edges;
}

Tiles FindTiles(const OpenLaunch& launch, const Outline& outline,
                const std::vector<TensorView>& views, const std::vector<Box>& boxes) {
  return Tiler(launch, outline, views).Go(boxes);
}

}  // namespace atomcheck
