"""Arrays on the host, as NumPy sees them. Only this module needs NumPy."""

import contextlib
import io
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native

type Array = NDArray[Any]

# The types that NumPy lacks, by atomcheck's names and by those of ml_dtypes and PyTorch.
_FOREIGN_TYPES = {"bf16": "bfloat16", "e4m3": "float8_e4m3fn", "e5m2": "float8_e5m2", "ue8m0": "float8_e8m0fnu"}
_DLPACK_KINDS = {0: "int", 1: "uint", 2: "float", 4: "bfloat"}
_DLPACK_BYTE_TYPES = {6: "bool", 10: "float8_e4m3fn", 12: "float8_e5m2", 14: "float8_e8m0fnu"}


@dataclass(frozen=True)
class HostArray:
    """The caller's own memory as unsigned integers, and the name of its true type."""

    bits: Array
    type: str


def _from_dlpack(tensor: Any) -> HostArray:
    # PyTorch exports nothing that has a gradient.
    plain = tensor.detach() if getattr(tensor, "requires_grad", False) else tensor
    address, shape, strides, code, bits = _native.describe_dlpack(plain)
    type_name = f"{_DLPACK_KINDS[code]}{bits}" if code in _DLPACK_KINDS else _DLPACK_BYTE_TYPES.get(code)
    if type_name is None:
        raise TypeError(f"atomcheck has no type for DLPack's code {code} of {bits} bits")
    interface = {
        "version": 3,
        "data": (address, False),
        "shape": tuple(shape),
        "strides": tuple(stride * bits // 8 for stride in strides),
        "typestr": f"<u{bits // 8}",
    }
    return HostArray(np.asarray(SimpleNamespace(__array_interface__=interface, owner=plain)), type_name)


def is_array(value: object) -> bool:
    return isinstance(value, np.ndarray) or hasattr(value, "__dlpack__") or hasattr(value, "__array_interface__")


def host_array(value: object, what: str) -> HostArray:
    """A view of a NumPy array, or of anything with DLPack."""
    if not is_array(value):
        raise TypeError(f"{what} must be a NumPy array or have DLPack, and is a {type(value).__name__}")
    if not hasattr(value, "__array_interface__"):
        return _from_dlpack(value)
    array = np.asarray(value)
    if not array.dtype.isnative or not (array.dtype.kind in "biuf" or array.dtype.name in _FOREIGN_TYPES.values()):
        raise TypeError(f"{what} has the dtype {array.dtype.str} ({array.dtype.name}), which no GPU has")
    return HostArray(array.view(f"u{array.itemsize}"), array.dtype.name)


def to_npy(value: object, what: str) -> bytes:
    array = host_array(value, what)
    is_foreign = array.type in _FOREIGN_TYPES.values()
    file = io.BytesIO()
    np.save(file, array.bits if is_foreign else array.bits.view(array.type))
    return file.getvalue()


def from_npy(contents: bytes, type_name: str | None) -> Array:
    """A type that NumPy lacks comes as that of ml_dtypes if that is installed, and otherwise as its bits."""
    array: Array = np.load(io.BytesIO(contents))
    if type_name in _FOREIGN_TYPES:
        with contextlib.suppress(ImportError):
            import ml_dtypes

            return array.view(getattr(ml_dtypes, _FOREIGN_TYPES[type_name]))
    return array
