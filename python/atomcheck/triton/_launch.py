"""What Triton's launcher does, said as a document."""

import copy
import math
import operator
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from .._toml import to_toml
from ._compile import Compiled, Specialisation
from ._memory import Memory
from ._symbolic import Declaration, Operand, Symbolic, value_of
from ._tensor import HostTensor, is_tensor, tensor

# By the numbers in Triton's metadata.
_MAP_TYPES = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32_ftz", "f64", "bf16"]
_MAP_SWIZZLES = ["none", "32B", "64B", "128B"]
_SCRATCH = "triton_scratch"


def _is_descriptor(value: object) -> bool:
    return all(hasattr(value, field) for field in ("base", "shape", "strides", "block_shape"))


def _map_tuple(values: tuple[Any, ...], entries: list[Any]) -> tuple[Any, ...]:
    return type(values)(*entries) if hasattr(values, "_fields") else tuple(entries)


def _viewed_by(descriptor: Any) -> HostTensor:
    """The tensor as its descriptor has it, if that lies within the array. Otherwise the array sets the bounds."""
    base = tensor(descriptor.base)
    shape, strides = ([value_of(entry) for entry in entries] for entries in (descriptor.shape, descriptor.strides))
    last = sum((extent - 1) * stride for extent, stride in zip(shape, strides, strict=True))
    if not base.bits.flags.forc or min(strides) < 0 or last >= base.bits.size:
        return base
    bits = as_strided(base.bits, shape, [stride * base.bits.itemsize for stride in strides])
    return HostTensor(bits, base.dtype, descriptor.shape, descriptor.strides)


def for_binder(value: Any, is_constexpr: bool = False) -> Any:
    """An argument as Triton's own specialisation takes it."""
    if isinstance(value, Symbolic):
        return int(value) if is_constexpr else value.value
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, tuple):
        return _map_tuple(value, [for_binder(entry, is_constexpr) for entry in value])
    if _is_descriptor(value):
        plain = copy.copy(value)
        plain.base = tensor(value.base)
        plain.shape, plain.strides = ([*map(value_of, entries)] for entries in (value.shape, value.strides))
        return plain
    return tensor(value) if is_tensor(value) else value


@dataclass(frozen=True)
class _Parameter:
    name: str
    value: Any
    type: str
    divisor: int


def _flattened(name: str, value: Any, kind: Any, path: tuple[int, ...], code: Specialisation) -> Iterator[_Parameter]:
    if isinstance(kind, tuple):
        for place, (entry, its_kind) in enumerate(zip(value, kind, strict=True)):
            yield from _flattened(f"{name}_{place}", entry, its_kind, (*path, place), code)
    else:
        yield _Parameter(name, value, kind, code.divisors.get(path, 1))


class Launch:
    """One launch of one compiled kernel."""

    def __init__(
        self, arguments: Mapping[str, Any], code: Specialisation, compiled: Compiled, grid: Sequence[Operand]
    ) -> None:
        self._compiled, self._grid = compiled, grid
        self._parameters = [
            parameter
            for number, (name, value) in enumerate(arguments.items())
            for parameter in _flattened(name, value, code.types[name], (number,), code)
        ]
        arrays = {p.name: tensor(p.value) for p in self._parameters if p.type.startswith("*")}
        arrays |= {p.name: _viewed_by(p.value) for p in self._parameters if p.type.startswith("tensordesc")}
        self.memory = Memory(arrays)

    def over(self, memory: Memory) -> "Launch":
        other = copy.copy(self)
        other.memory = memory
        return other

    def other_code(self) -> list[str]:
        """Assumptions about sizes for which Triton would compile this kernel anew."""
        sizes = [
            p for p in self._parameters if isinstance(p.value, Symbolic) and p.type != "constexpr" and p.divisor == 1
        ]
        return [
            f"{p.name} gets the code for {p.value.value}; for 1 or a multiple of 16, Triton may compile other code"
            for p in sizes
        ]

    def names_in(self, statement: str) -> str:
        """A statement over parameters, as one over allocations."""

        def allocation_of(match: re.Match[str]) -> str:
            pointer = self.memory.pointers.get(match[0])
            if pointer and not pointer.is_whole:
                raise ValueError(f"ensure cannot name {match[0]}, which overlaps another argument")
            return pointer.allocation if pointer else match[0]

        return re.sub(r"\w+(?=\s*[(=])", allocation_of, statement)

    def document(self, arch: str, ensure: Sequence[str], is_symbolic: bool) -> str:
        """With the symbols, or else with their values."""
        return _Writer(self.memory, self._compiled, is_symbolic).write(self._parameters, self._grid, arch, ensure)


class _Writer:
    def __init__(self, memory: Memory, compiled: Compiled, is_symbolic: bool) -> None:
        self._memory, self._compiled, self._is_symbolic = memory, compiled, is_symbolic
        self._tables: list[tuple[Sequence[str], Mapping[str, object]]] = []
        self._declarations: dict[Declaration, int] = {}  # Each with what it is a multiple of.
        self._conditions: dict[str, None] = {}
        self._chosen_maps = iter(compiled.metadata.get("tensordesc_meta") or [])

    def _number(self, operand: Operand) -> int | str:
        if not (self._is_symbolic and isinstance(operand, Symbolic)):
            return operator.index(value_of(operand))
        self._declare(operand.uses)
        return operand.text

    def _declare(self, declarations: frozenset[Declaration]) -> None:
        for declaration in sorted(declarations - self._declarations.keys(), key=lambda each: each.name):
            self._declarations[declaration] = declaration.multiple_of
            for condition, uses in declaration.conditions.items():
                self._conditions[condition] = None
                self._declare(uses)

    def _keep_specialisation(self, parameter: _Parameter) -> None:
        """Another value would get other code, of which the proof says nothing."""
        size = parameter.value
        if not (self._is_symbolic and isinstance(size, Symbolic)):
            return
        self._declare(size.uses)
        if parameter.type == "i32":
            self._conditions[f"{size.text} <= {(1 << 31) - 1}"] = None
        if parameter.type == "constexpr":
            self._conditions[f"{size.text} == {size.value}"] = None
        elif parameter.divisor > 1:
            self._conditions[f"{size.text} % {parameter.divisor} == 0"] = None
            for declaration in (each for each in size.uses if each.name == size.text):
                self._declarations[declaration] = math.lcm(self._declarations[declaration], parameter.divisor)

    def _tensor(self, name: str, array: HostTensor) -> None:
        shape, strides = (
            ",".join(str(self._number(e)) for e in entries) or "1" for entries in (array.shape, array.strides)
        )
        keys = {"layout": f"({shape}):({strides})", "type": str(array.dtype), "align": array.align_bytes}
        if array.values:
            keys["values"] = "..".join(str(self._number(end)) for end in array.values)
        self._tables.append((["global", name], keys))

    def _pointer(self, name: str) -> object:
        pointer = self._memory.pointers[name]
        if self._memory.allocations[pointer.allocation].bits.size == 0:
            return 0
        if pointer.offset_bytes == 0:
            return pointer.allocation
        return {"address_of": pointer.allocation, "offset": pointer.offset_bytes}

    def _descriptor(self, name: str, given: Any) -> list[object]:
        sizes = [*map(self._number, (*given.shape, *given.strides))]
        chosen = next(self._chosen_maps, None)
        if chosen is None:  # Before Hopper a descriptor is a pointer.
            return [self._pointer(name), *sizes, given.padding == "nan", *sizes]
        *outer, inner = given.shape
        keys = {
            "dtype": "16U4_ALIGN16B" if chosen["fp4_padded"] else _MAP_TYPES[chosen["elem_type"]],
            "address": self._pointer(name),
            "dims": [*map(self._number, (inner * 2 if chosen["fp4_padded"] else inner, *reversed(outer)))],
            "strides": [self._number(stride * chosen["elem_size"]) for stride in reversed(given.strides[:-1])],
            "box": chosen["block_size"][::-1],
            "swizzle": _MAP_SWIZZLES[chosen["swizzle"]],
            "oob_fill": given.padding,
        }
        self._tables.append((["tensor_map", f"{name}_map"], keys))
        return [f"{name}_map", *sizes]

    def _arguments_of(self, parameter: _Parameter) -> list[object]:
        self._keep_specialisation(parameter)
        value, kind = parameter.value, parameter.type
        if kind == "constexpr":
            return []
        if kind.startswith("*"):
            return [self._pointer(parameter.name)]
        if kind.startswith("tensordesc"):
            return self._descriptor(parameter.name, value)
        if kind.startswith(("fp", "bf")):
            return [{"value": float(value), "type": kind}]
        if kind in ("i1", "u1"):
            return [bool(value)]
        number = self._number(value.item() if isinstance(value, np.generic) else value)
        # TOML has no integer from 2^63 on.
        return [str(number) if isinstance(number, int) and number >= 1 << 63 else number]

    def write(self, parameters: Sequence[_Parameter], grid: Sequence[Operand], arch: str, ensure: Sequence[str]) -> str:
        metadata = self._compiled.metadata
        for name, array in self._memory.allocations.items():
            if array.bits.size:
                self._tensor(name, array)
        arguments = [argument for parameter in parameters for argument in self._arguments_of(parameter)]
        ctas = metadata["num_ctas"]
        grid = [grid[0] * ctas if ctas > 1 else grid[0], *grid[1:]]
        if scratch_bytes := metadata["global_scratch_size"]:
            layout = f"{self._number(math.prod(grid, start=scratch_bytes))}:1"
            self._tables.append((["global", _SCRATCH], {"layout": layout, "type": "u8"}))
        kernel = {
            "grid": [*map(self._number, grid)],
            "block": [32 * metadata["num_warps"]],
            "cluster": [ctas] if ctas > 1 else None,
            "shared_bytes": metadata["shared"],
            "args": [*arguments, _SCRATCH if scratch_bytes else 0, 0],
            "ptx": self._compiled.ptx,
        }
        symbols = {each.name: f"?{{div={multiple}}}" for each, multiple in self._declarations.items()}
        if len(symbols) < len(self._declarations):
            raise ValueError("two different symbols have one name")
        top = {
            "arch": arch,
            "symbols": symbols or None,
            "assume": [*self._conditions] or None,
            "ensure": [*ensure] or None,
        }
        return to_toml(top, [*self._tables, (["kernel"], kernel)])
