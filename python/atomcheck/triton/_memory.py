"""A launch's arrays as the allocations of a document."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.lib.stride_tricks import as_strided

from ._symbolic import Symbolic
from ._tensor import HostTensor


@dataclass(frozen=True)
class Pointer:
    allocation: str
    offset_bytes: int
    is_whole: bool  # The allocation has this tensor's own shape.


def _geometry(array: HostTensor) -> tuple[object, ...]:
    numbers = (entry.text if isinstance(entry, Symbolic) else entry for entry in (*array.shape, *array.strides))
    return array.data_ptr(), str(array.dtype), *numbers


def _span_of(arrays: dict[str, HostTensor]) -> HostTensor:
    """All the bytes from the first of these to the last."""
    if any(isinstance(entry, Symbolic) for array in arrays.values() for entry in (*array.shape, *array.strides)):
        raise ValueError(f"{' and '.join(arrays)} overlap, so they cannot have symbolic extents")
    lowest = min(arrays.values(), key=lambda array: byte_bounds(array.bits)[0]).bits
    corner = lowest[tuple(slice(-1, None) if stride < 0 else slice(1) for stride in lowest.strides)]
    size_bytes = max(byte_bounds(array.bits)[1] for array in arrays.values()) - byte_bounds(lowest)[0]
    bits = as_strided(np.atleast_1d(corner).reshape(1).view(np.uint8), (size_bytes,), (1,))
    return HostTensor(bits, "uint8", [size_bytes], [1])


class Memory:
    """Arrays that share an element become one allocation, since a race between them would otherwise go unseen."""

    def __init__(self, arrays: dict[str, HostTensor], joins_interleaved: bool = False) -> None:
        self._arrays = arrays
        overlap = np.may_share_memory if joins_interleaved else np.shares_memory
        groups: list[dict[str, HostTensor]] = []
        for name, array in arrays.items():
            met = [g for g in groups if any(overlap(array.bits, other.bits) for other in g.values())]
            groups = [group for group in groups if not any(group is other for other in met)]
            groups.append({key: value for group in met for key, value in group.items()} | {name: array})
        self.allocations: dict[str, HostTensor] = {}
        self.pointers: dict[str, Pointer] = {}
        for group in groups:
            name, first = next(iter(group.items()))
            is_whole = all(_geometry(array) == _geometry(first) for array in group.values())
            allocation = self.allocations[name] = first if is_whole else _span_of(group)
            for member, array in group.items():
                self.pointers[member] = Pointer(name, array.data_ptr() - allocation.data_ptr(), is_whole)

    def with_interleaved_joined(self) -> "Memory | None":
        """Where one array lies in the gaps of another, a stray read of such a gap may race too."""
        joined = Memory(self._arrays, joins_interleaved=True)
        return joined if len(joined.allocations) < len(self.allocations) else None

    def contents(self) -> dict[str, bytes]:
        return {name: array.bits.tobytes() for name, array in self.allocations.items() if array.bits.size}

    def store(self, contents: dict[str, bytes]) -> None:
        for name, new in contents.items():
            bits = self.allocations[name].bits
            if new == bits.tobytes():
                continue
            if not bits.flags.writeable:
                raise ValueError(f"the kernel writes {name}, which is read-only")
            bits[...] = np.frombuffer(new, bits.dtype).reshape(bits.shape)
