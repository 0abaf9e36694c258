"""verify, simulate, draw and suggest. Each releases the GIL while it works, and stops at Ctrl-C."""

import functools
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from . import _native
from ._document import Copy, Document, Part, Registers, Shared, Tensor, _Drawn
from ._errors import InputError, SimulationError, SimulationWarning
from ._native import Layout
from ._report import Report, read_report
from ._request import USUAL_TIME_LIMIT, Request, by_name, integer, names, symbol_values
from ._suggestions import Suggestions, read_suggestions

if TYPE_CHECKING:
    from ._arrays import Array

type Source = str | os.PathLike[str] | Layout | Part | Sequence[Part] | Document

_NAMELESS = b"<text>"


def _read(source: Source) -> tuple[bytes, bytes]:
    """The name and the text of an input."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and os.path.exists(source)):
        return os.fsencode(source), Path(source).read_bytes()
    if isinstance(source, str):
        if not source.strip() or set(source) & set("\n=:("):
            return _NAMELESS, source.encode()
        try:
            return _NAMELESS, _native.text_of_subject(source).encode()
        except InputError as error:
            raise FileNotFoundError(error.cause) from None
    if isinstance(source, Layout):
        source = Registers(source, "f16") if source.tile else Shared(source, "f16")
    if not isinstance(source, _Drawn | list | tuple):
        raise TypeError(f"expected a path, text, or what a Document is made of, not {type(source).__name__}")
    if not isinstance(source, Document):
        source = Document(source if isinstance(source, Sequence) else [source])
    return _NAMELESS, str(source).encode()


def _loads(arrays: Mapping[str, object] | None) -> dict[str, bytes]:
    if not (given := by_name(arrays, "load")):
        return {}
    from ._arrays import to_npy

    return {name: to_npy(array, f"load[{name!r}]") for name, array in given.items()}


def verify(
    source: Source,
    *,
    arch: str = "",
    symbols: Mapping[str, int] | None = None,
    load: Mapping[str, object] | None = None,
    strict: bool = False,
    deny_warnings: bool = False,
    fixes: bool = True,
    time_limit: int = USUAL_TIME_LIMIT,
    type: str = "",
    instruction: str = "",
    shape: Sequence[int] = (),
    include: str | Iterable[str] = (),
    define: str | Iterable[str] = (),
) -> Report:
    """Proves or refutes a path, text, one of CuTe's atoms by name, or copies built from Python objects.

    The keywords are the flags of `atomcheck verify`: `symbols` is --set, `load` has arrays that steer a kernel,
    `time_limit` counts seconds, and the last five are for headers and pasted text. Bad input raises InputError.
    """
    request = Request(
        *_read(source),
        arch=arch,
        symbols=symbol_values(symbols),
        loads=_loads(load),
        strict=bool(strict),
        time_limit=integer(time_limit, "time_limit"),
        type=type,
        instruction=instruction,
        shape=tuple(integer(extent, "an extent of shape") for extent in shape),
        include=names(include, "include"),
        define=names(define, "define"),
    )
    report = _native.verify(request, bool(deny_warnings), bool(fixes))
    return read_report(*report, functools.partial(_native.draw, request, False))


def simulate(
    source: Source,
    *,
    load: Mapping[str, object] | None = None,
    save: str | Iterable[str] = (),
    symbols: Mapping[str, int] | None = None,
    arch: str = "",
    strict: bool = False,
) -> "dict[str, Array]":
    """Runs a document bit for bit, with the arrays of `load` in its tensors, and returns the tensors named in `save`.

    An array has its tensor's shape, whatever the layout. Where a GPU would fault or hang, this raises SimulationError.
    """
    from ._arrays import from_npy

    request = Request(*_read(source), arch, symbol_values(symbols), _loads(load), bool(strict))
    cause, doubts, saved, types = _native.simulate(request, names(save, "save"), True)
    if cause:
        raise SimulationError(cause)
    for doubt in doubts:
        warnings.warn(doubt, SimulationWarning, stacklevel=2)
    return {name: from_npy(contents, types.get(name)) for name, contents in saved.items()}


def draw(source: Source, *, html: bool = False, symbols: Mapping[str, int] | None = None, arch: str = "") -> str:
    """The picture that `atomcheck show` makes, as SVG or as a whole page."""
    return _native.draw(Request(*_read(source), arch, symbol_values(symbols)), bool(html))


def suggest(
    source: Source, destination: Tensor | None = None, *, symbols: Mapping[str, int] | None = None, arch: str = ""
) -> Suggestions:
    """Lists the instructions that are proved to copy one tensor to another, or to make a document's open step."""
    if destination is not None:
        source = Copy(source, destination)  # type: ignore[arg-type]
    return read_suggestions(*_native.suggest(Request(*_read(source), arch, symbol_values(symbols))))
