// atomcheck.Layout.
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include "python/native/bindings.h"
#include "src/catalogue/tables.h"
#include "src/layout/algebra.h"
#include "src/layout/parse.h"
#include "src/notation/any_layout.h"

namespace atomcheck {
namespace {

using Extents = std::vector<int64_t>;

bool IsNested(nb::handle value) {
  return nb::isinstance<nb::tuple>(value) || nb::isinstance<nb::list>(value);
}

int64_t IntegerOf(nb::handle value) {
  const nb::object whole = nb::steal(PyNumber_Index(value.ptr()));
  const int64_t number = whole.is_valid() ? PyLong_AsLongLong(whole.ptr()) : -1;
  if (PyErr_Occurred()) throw nb::python_error();
  return number;
}

// "(4,(2,3))" for (4, (2, 3)).
std::string TupleText(nb::handle value, int depth = 0) {
  if (!IsNested(value)) return Cat(IntegerOf(value));
  if (depth > kDeepestNesting) throw InputError("this tuple is nested too deeply");
  std::vector<std::string> entries;
  for (const nb::handle entry : value) entries.push_back(TupleText(entry, depth + 1));
  return Cat('(', Join(entries, ","), ')');
}

nb::object TupleOf(const Layout& layout, int64_t Leaf::* part) {
  if (layout.is_leaf()) return nb::int_(layout.leaves()[0].*part);
  nb::list entries;
  for (const Layout& mode : layout.modes()) entries.append(TupleOf(mode, part));
  return nb::tuple(entries);
}

// As in CuTe, a number may stand for a whole tuple at any level.
int64_t IndexOfCoordinate(const Layout& layout, nb::handle coordinate) {
  if (!IsNested(coordinate)) {
    const int64_t index = IntegerOf(coordinate);
    if (index >= 0 && index < layout.size()) return index;
    throw nb::index_error(Cat(index, " is outside a mode of size ", layout.size()).c_str());
  }
  if (std::cmp_not_equal(nb::len(coordinate), layout.rank()))
    throw nb::index_error(
        Cat(layout, " takes ", Count(layout.rank(), "coordinate"), ", not ", nb::len(coordinate))
            .c_str());
  int64_t index = 0;
  for (int mode = layout.rank(); mode-- > 0;)
    index =
        index * layout.mode(mode).size() + IndexOfCoordinate(layout.mode(mode), coordinate[mode]);
  return index;
}

// A layout, its text, or a number n for n:1.
Layout OperandOf(nb::handle value) {
  if (nb::isinstance<AnyLayout>(value))
    return nb::cast<const AnyLayout&>(value).Alone("the right side");
  return ParseLayout(nb::isinstance<nb::str>(value) ? nb::cast<std::string>(value)
                                                    : TupleText(value));
}

Tiler TilerFrom(nb::handle modes) {
  Tiler tiler;
  for (const nb::handle mode : modes) tiler.push_back(OperandOf(mode));
  return tiler;
}

AnyLayout Compose(const AnyLayout& self, nb::handle inner) {
  if (!IsNested(inner)) return self.With(Composition(self.strides(), OperandOf(inner)));
  return self.With(ZippedDivide(self.strides(), TilerFrom(inner)).mode(0));
}

// A tuple divides mode by mode, and one layout divides the whole.
auto Dividing(Layout (*by_modes)(const Layout&, const Tiler&)) {
  return [by_modes](const AnyLayout& self, nb::handle tiler) {
    if (IsNested(tiler)) return self.With(by_modes(self.strides(), TilerFrom(tiler)));
    const Layout divided = LogicalDivide(self.strides(), OperandOf(tiler));
    if (by_modes != TiledDivide && by_modes != FlatDivide) return self.With(divided);
    std::vector<Layout> modes =
        by_modes == FlatDivide ? divided.mode(0).modes() : std::vector{divided.mode(0)};
    modes.append_range(divided.mode(1).modes());
    return self.With(Layout(modes));
  };
}

auto Repeating(Layout (*product)(const Layout&, const Layout&)) {
  return [product](const AnyLayout& self, nb::handle arrangement) {
    return self.With(product(self.strides(), OperandOf(arrangement)));
  };
}

void Construct(AnyLayout* self, nb::handle layout, nb::handle stride,
               const std::optional<Extents>& shape, const std::optional<std::string>& type) {
  const bool is_shape = IsNested(layout) || PyIndex_Check(layout.ptr());
  if (!is_shape && !stride.is_none())
    throw nb::type_error("a stride goes with a shape, not with text");
  if (layout.is_none()) throw nb::type_error("a layout is text or a shape, not None");
  if (shape && std::ranges::any_of(*shape, [](int64_t extent) { return extent < 1; }))
    throw InputError("the extents of a shape must be positive");
  // Gluon's layouts print as they are written.
  const std::string text =
      is_shape ? TupleText(layout) + (stride.is_none() ? "" : ':' + TupleText(stride))
               : nb::str(layout).c_str();
  new (self) AnyLayout(
      AnyLayout::Read(text, {shape.value_or(Extents{}), type ? FindType(*type).bits : 0}));
}

constexpr const char* kLayoutPage = R"page(A function from coordinates to offsets.

Give it text as CuTe, Triton or MLIR prints it, a formula such as
"(r:8, c:64) -> 64 * r + (c ^ r * 8)", one of Gluon's layouts, or a shape and a stride.
`shape` and `type` are for layouts that are patterns, as Triton's are.)page";

}  // namespace

void BindLayout(nb::module_& module) {
  using Self = const AnyLayout&;
  nb::class_<AnyLayout>(module, "Layout", kLayoutPage)
      .def("__init__", Construct, nb::arg("layout").none(), nb::arg("stride").none() = nb::none(),
           nb::kw_only(), nb::arg("shape") = nb::none(), nb::arg("type") = nb::none())
      .def(
          "__call__",
          [](Self self, const nb::args& coordinate) {
            return self(IndexOfCoordinate(self.strides(), coordinate.size() == 1
                                                              ? nb::handle(coordinate[0])
                                                              : nb::handle(coordinate)));
          },
          "The offset of an index, or of a coordinate.")
      .def("__getitem__",
           [](Self self, int mode) {
             const int rank = self.strides().rank();
             if (mode < -rank || mode >= rank)
               throw nb::index_error(Cat("this layout has ", Count(rank, "mode")).c_str());
             return self.With(self.strides().mode(FloorMod(mode, rank)));
           })
      .def("__str__", &AnyLayout::Text)
      .def("__repr__", [](Self self) { return Cat("Layout(\"", self.Text(), "\")"); })
      .def(
          "__eq__", [](Self self, Self other) { return self.Text() == other.Text(); },
          nb::is_operator())
      .def("__hash__", [](Self self) { return std::hash<std::string>()(self.Text()); })
      .def("__reduce__",
           [](Self self) {
             return nb::make_tuple(nb::type<AnyLayout>(), nb::make_tuple(self.Text()));
           })
      .def("_repr_svg_",
           [](nb::handle self) {
             return nb::module_::import_("atomcheck._commands").attr("draw")(self);
           })
      .def_prop_ro(
          "shape", [](Self self) { return TupleOf(self.strides(), &Leaf::extent); },
          "Its extents, as nested tuples.")
      .def_prop_ro(
          "stride", [](Self self) { return TupleOf(self.strides(), &Leaf::stride); },
          "Its strides, before any swizzle or formula.")
      .def_prop_ro(
          "rank", [](Self self) { return self.strides().rank(); }, "The number of its modes.")
      .def_prop_ro(
          "size", [](Self self) { return self.strides().size(); }, "The number of its coordinates.")
      .def_prop_ro("cosize", &AnyLayout::cosize, "The span of its offsets.")
      .def_prop_ro(
          "tile", [](Self self) { return nb::tuple(nb::cast(self.tiler())); },
          "Of a layout over threads, the tile whose column-major index it gives. Otherwise it is "
          "empty.")
      .def(
          "coalesce", [](Self self) { return self.With(Coalesce(self.strides())); },
          "The same function with the fewest modes.")
      .def(
          "filter", [](Self self) { return self.With(Filter(self.strides())); },
          "Without its modes of stride 0.")
      .def("composition", Compose, nb::arg("inner"),
           "i -> self(inner(i)). A tuple is composed mode by mode.")
      .def(
          "complement",
          [](Self self, std::optional<int64_t> cosize) {
            if (cosize && *cosize < 1) throw InputError("a cosize must be positive");
            return AnyLayout(Complement(self.Alone("complement"), cosize.value_or(self.cosize())));
          },
          nb::arg("cosize") = nb::none(),
          "The offsets at which copies of it must start to fill `cosize`.")
      .def(
          "right_inverse",
          [](Self self) { return AnyLayout(RightInverse(self.Alone("right_inverse"))); },
          "The largest R with self(R(i)) == i.")
      .def(
          "left_inverse",
          [](Self self) { return AnyLayout(LeftInverse(self.Alone("left_inverse"))); },
          "For an injective layout, an L with L(self(i)) == i.")
      .def("logical_divide", Dividing(LogicalDivide), nb::arg("tiler"),
           "((tile 0, rest 0), (tile 1, rest 1), ...).")
      .def("zipped_divide", Dividing(ZippedDivide), nb::arg("tiler"),
           "((tile 0, tile 1), (rest 0, rest 1, ...)).")
      .def("tiled_divide", Dividing(TiledDivide), nb::arg("tiler"),
           "((tile 0, tile 1), rest 0, rest 1, ...).")
      .def("flat_divide", Dividing(FlatDivide), nb::arg("tiler"),
           "(tile 0, tile 1, rest 0, rest 1, ...).")
      .def("logical_product", Repeating(LogicalProduct), nb::arg("arrangement"),
           "(block, arrangement of blocks).")
      .def("blocked_product", Repeating(BlockedProduct), nb::arg("arrangement"),
           "By mode, (block, arrangement).")
      .def("raked_product", Repeating(RakedProduct), nb::arg("arrangement"),
           "By mode, (arrangement, block).")
      .def(
          "tile_to_shape",
          [](Self self, nb::handle shape) {
            return self.With(
                TileToShape(self.strides(), ParseLayout(TupleText(shape)).mode_sizes()));
          },
          nb::arg("shape"), "Repeated, first mode fastest, to fill the shape.");
}

}  // namespace atomcheck
