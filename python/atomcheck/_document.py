"""A document from Python objects. Their fields are the keys of docs/documents.md and docs/tma.md."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, fields
from typing import ClassVar

from ._native import Layout
from ._toml import to_toml

type LayoutLike = Layout | str
type Number = int | str  # A str is an expression over the document's symbols.


class _Drawn:
    def _repr_svg_(self) -> str:
        from ._commands import draw

        return draw(self)  # type: ignore[arg-type]


@dataclass(eq=False)
class _Declaration(_Drawn):
    """One that has no name gets one when the document is written."""

    section: ClassVar[str]
    _: KW_ONLY
    name: str | None = None


@dataclass(eq=False)
class _InMemory(_Declaration):
    layout: LayoutLike
    type: str | None = None
    _: KW_ONLY
    shape: Sequence[int] | None = None
    align: int | None = None
    address: int | None = None


class Global(_InMemory):
    """A tensor in global memory. A copy takes each of its tiles in turn."""

    section = "global"


class Shared(_InMemory):
    """A tensor in shared memory. `shape` repeats the layout, and modes beyond a tile's are stages."""

    section = "shared"


class TensorMemory(_InMemory):
    """A tensor in Blackwell's tensor memory."""

    section = "tmem"


@dataclass(eq=False)
class Registers(_Declaration):
    """A tensor that threads hold. Give `tv`; or `threads` and `values`; or `mma` and `operand`."""

    section = "registers"
    tv: LayoutLike | None = None
    type: str | None = None
    _: KW_ONLY
    tiler: Sequence[int] | None = None
    threads: LayoutLike | Sequence[int] | None = None
    values: LayoutLike | Sequence[int] | None = None
    mma: str | None = None
    operand: str | None = None
    warps: LayoutLike | Sequence[int] | None = None
    tile: Sequence[LayoutLike | int] | None = None
    shape: Sequence[int] | None = None

    def __post_init__(self) -> None:
        if isinstance(self.tv, Layout) and self.tv.tile and self.tiler is None:
            self.tiler = self.tv.tile


type Tensor = Global | Shared | TensorMemory | Registers


@dataclass(eq=False)
class Atom(_Declaration):
    """One of CuTe's atoms or a mnemonic; or layouts from (thread, bit) to bit, with the instruction that they claim."""

    section = "atom"
    cute: str | None = None
    _: KW_ONLY
    instruction: str | None = None
    src: LayoutLike | None = None
    dst: LayoutLike | None = None
    ref: LayoutLike | None = None
    threads: LayoutLike | None = None
    operands: Mapping[str, int] | None = None


@dataclass(eq=False)
class TensorMap(_Declaration):
    """A TMA descriptor. Give `tensor` and `tile`; or the driver's `dtype`, `dims`, `strides` in bytes and `box`."""

    section = "tensor_map"
    tensor: Global | None = None
    tile: Sequence[Number] | None = None
    _: KW_ONLY
    dtype: str | None = None
    address: Number | None = None
    dims: Sequence[Number] | None = None
    strides: Sequence[Number] | None = None
    box: Sequence[Number] | None = None
    element_strides: Sequence[Number] | None = None
    interleave: str | None = None
    swizzle: str | None = None
    oob_fill: str | None = None
    l2_promotion: str | None = None


class _Step(_Drawn):
    """A field whose name cannot be its key has that key as `metadata`."""


@dataclass(eq=False)
class Copy(_Step):
    """A tiled copy. Between two memories it needs `threads` and `values`, or `tv`. With no atom it is for `suggest`."""

    source: Tensor = field(metadata={"key": "from"})
    destination: Tensor = field(metadata={"key": "to"})
    atom: Atom | str | None = None
    _: KW_ONLY
    threads: LayoutLike | Sequence[int] | None = None
    values: LayoutLike | Sequence[int] | None = None
    tv: LayoutLike | None = None
    tiler: Sequence[int] | None = None
    predicated: bool | None = None
    stage: Number | None = None
    operands: Mapping[str, Number] | None = None


@dataclass(eq=False)
class TmaLoad(_Step):
    """One box into shared memory, from `at` in the tensor's modes or from `coords` in the map's. A Wait must follow."""

    map: TensorMap = field(metadata={"key": "tma_load"})
    destination: Shared | None = field(default=None, metadata={"key": "to"})
    _: KW_ONLY
    at: Sequence[Number] | None = None
    coords: Sequence[Number] | None = None
    offset: Number | None = None
    multicast: int | None = None
    cta: int | None = None


@dataclass(eq=False)
class TmaStore(_Step):
    """One box out of shared memory."""

    map: TensorMap = field(metadata={"key": "tma_store"})
    source: Shared | None = field(default=None, metadata={"key": "from"})
    _: KW_ONLY
    at: Sequence[Number] | None = None
    coords: Sequence[Number] | None = None
    offset: Number | None = None
    reduce: str | None = None
    cta: int | None = None


@dataclass(eq=False)
class Wait(_Step):
    """Waits until an mbarrier has counted this many bytes."""

    expect_tx: Number
    cta: int | None = None


@dataclass(eq=False)
class Barrier(_Step):
    """Where the threads of a "block" or of a "cluster" meet."""

    scope: str = field(default="block", metadata={"key": "barrier"})


type Part = Tensor | Atom | TensorMap | Copy | TmaLoad | TmaStore | Wait | Barrier


def _keys_of(part: Part | _Declaration) -> Iterator[tuple[str, object]]:
    return ((f.metadata.get("key", f.name), getattr(part, f.name)) for f in fields(part) if f.name != "name")


@dataclass(eq=False)
class Document(_Drawn):
    """Steps in order, and declarations to check by themselves. `str` gives its TOML."""

    parts: Sequence[Part]
    _: KW_ONLY
    type: str | None = None
    arch: str | None = None
    symbols: Mapping[str, Number] | None = None
    assume: Sequence[str] | None = None
    allow: Sequence[str] | None = None
    cluster: int | None = None

    def _names(self) -> dict[_Declaration, str]:
        found: dict[_Declaration, None] = {}

        def visit(part: Part | _Declaration) -> None:
            for _, value in _keys_of(part):
                if isinstance(value, _Declaration):
                    visit(value)
            if isinstance(part, _Declaration):
                found[part] = None

        for part in self.parts:
            if not isinstance(part, _Declaration | _Step):
                raise TypeError(f"a document is made of steps, tensors, atoms and maps, not of {type(part).__name__}")
            visit(part)
        return {each: each.name or f"{each.section}{number}" for number, each in enumerate(found, 1)}

    def __str__(self) -> str:
        names = self._names()

        def table(part: Part | _Declaration) -> dict[str, object]:
            return {key: names[value] if isinstance(value, _Declaration) else value for key, value in _keys_of(part)}

        top = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "parts"}
        declarations = [([each.section, name], table(each)) for each, name in names.items()]
        return to_toml(top, declarations + [(["step"], table(step)) for step in self.parts if isinstance(step, _Step)])
