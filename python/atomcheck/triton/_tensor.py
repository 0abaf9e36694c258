"""Arrays on the host, in the place of tensors on a device."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from triton.runtime.jit import TensorWrapper
from triton.tools.tensor_descriptor import TensorDescriptor

from .._arrays import Array, host_array, is_array
from ._symbolic import Operand, Symbolic, value_of

# What a device's allocator gives, and the least that Triton takes for aligned.
_ALLOCATION_ALIGN_BYTES = 256
_TRITON_ALIGN_BYTES = 16


class _Dtype(str):
    """Triton reads a type's name, and these two of it."""

    itemsize: int
    is_floating_point: bool


class HostTensor:
    """An array with the few methods of a PyTorch tensor that Triton and host code ask for. `tensor` makes one."""

    def __init__(self, bits: Array, type_name: str, shape: Sequence[Operand], strides: Sequence[Operand]) -> None:
        self.bits, self.shape, self.strides = bits, tuple(shape), tuple(strides)
        self.values: tuple[Operand, Operand] | None = None
        self.dtype = _Dtype(type_name)
        self.dtype.itemsize, self.dtype.is_floating_point = bits.itemsize, "float" in type_name

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def align_bytes(self) -> int:
        """An aligned array stands for an allocation, and any other for a view that is as far into one."""
        found = math.gcd(self.bits.ctypes.data, _TRITON_ALIGN_BYTES)
        return _ALLOCATION_ALIGN_BYTES if found == _TRITON_ALIGN_BYTES else found

    def data_ptr(self) -> int:
        return int(self.bits.ctypes.data)

    def stride(self, mode: int | None = None) -> Any:
        return self.strides if mode is None else self.strides[mode]

    def numel(self) -> Any:
        return math.prod(self.shape)

    def element_size(self) -> int:
        return self.bits.itemsize

    def zero_(self) -> None:
        self.bits[...] = 0

    def __repr__(self) -> str:
        return f"HostTensor({self.dtype}, shape={self.bits.shape})"


def _dense_strides(shape: Sequence[Operand], strides: Sequence[int]) -> list[Operand]:
    """A stride that steps over just the modes within it is the product of their extents. Others stay numbers."""
    symbolic: list[Operand] = list(strides)
    span: Operand = 1
    for mode in sorted(range(len(shape)), key=lambda mode: (strides[mode], value_of(shape[mode]) > 1, -mode)):
        if strides[mode] > 0:
            symbolic[mode] = span if strides[mode] == value_of(span) else strides[mode]
            stride = symbolic[mode]
            span = shape[mode] if isinstance(stride, int) and stride == 1 else stride * shape[mode]
    return symbolic


def is_tensor(value: object) -> bool:
    return isinstance(value, HostTensor | TensorWrapper) or (is_array(value) and not isinstance(value, np.generic))


def tensor(
    array: object,
    shape: Sequence[Operand] | None = None,
    strides: Sequence[Operand] | None = None,
    *,
    values: tuple[Operand, Operand] | None = None,
) -> HostTensor:
    """Gives an array symbolic extents, or the methods that a TensorDescriptor needs. It shares the array's memory.

    `shape` and `strides`, in elements, must have the array's own values. Dense strides follow the shape by themselves.
    `values` is the least and the greatest entry of a table of indices, and the proof is then for every such table.
    """
    if isinstance(array, HostTensor) and shape is None and strides is None and values is None:
        return array
    if isinstance(array, TensorWrapper):
        base = tensor(array.base, shape, strides, values=values)
        return HostTensor(base.bits, str(array.dtype), base.shape, base.strides)
    if isinstance(array, HostTensor):
        bits, type_name = array.bits, str(array.dtype)
    else:
        given = host_array(array, "a tensor")
        bits, type_name = given.bits, given.type
    if any(stride % bits.itemsize for stride in bits.strides):
        raise ValueError(f"the strides {bits.strides} are no whole numbers of {type_name} elements")
    own_strides = [stride // bits.itemsize for stride in bits.strides]
    shape = bits.shape if shape is None else shape
    for what, claimed, own in (("shape", shape, bits.shape), ("strides", strides or own_strides, own_strides)):
        if not all(isinstance(entry, Symbolic | int) for entry in claimed) or [*map(value_of, claimed)] != [*own]:
            raise ValueError(f"the array has the {what} {tuple(own)}, not {tuple(claimed)}")
    result = HostTensor(bits, type_name, shape, strides or _dense_strides(shape, own_strides))
    result.values = values
    return result


def descriptor(array: object, block_shape: Sequence[int], padding: str = "zero") -> Any:
    """Triton's TensorDescriptor.from_tensor, for an array that has no `data_ptr`."""
    return TensorDescriptor.from_tensor(tensor(array), list(block_shape), padding)
