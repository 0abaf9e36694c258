"""One launch of a Triton kernel, and what it must compute."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Filler = Callable[[np.random.Generator, tuple[int, ...]], Array]

DTYPES: dict[str, np.dtype[Any]] = {
    "e4m3": np.dtype(ml_dtypes.float8_e4m3fn),
    "e5m2": np.dtype(ml_dtypes.float8_e5m2),
    "bf16": np.dtype(ml_dtypes.bfloat16),
    **{f"f{bits}": np.dtype(f"float{bits}") for bits in (16, 32, 64)},
    **{f"s{bits}": np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)},
    **{f"u{bits}": np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)},
}


def integers(low: int, high: int) -> Filler:
    return lambda generator, shape: generator.integers(low, high, shape, endpoint=True)


def reals(low: float, high: float) -> Filler:
    return lambda generator, shape: generator.uniform(low, high, shape)


def distinct(limit: int) -> Filler:
    return lambda generator, shape: generator.permutation(limit)[: math.prod(shape)].reshape(shape)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)


@dataclass(frozen=True)
class Tensor:
    name: str
    type: str
    shape: tuple[int, ...]
    fill: Filler | None = None  # An output has none.
    order: tuple[int, ...] | None = None  # Its modes, outermost first. Row-major by default.
    padding: int = 0  # Elements after each run of the contiguous mode.

    @property
    def strides(self) -> tuple[int, ...]:
        strides, step = {}, 1
        for mode in reversed(self.order or range(len(self.shape))):
            strides[mode] = step
            step = step * self.shape[mode] + (self.padding if len(strides) == 1 else 0)
        return tuple(strides[mode] for mode in range(len(self.shape)))

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.type]

    def filled(self, generator: np.random.Generator) -> Array:
        span = sum((extent - 1) * stride for extent, stride in zip(self.shape, self.strides, strict=True)) + 1
        strides_bytes = [stride * self.dtype.itemsize for stride in self.strides]
        array: Array = np.ndarray(
            self.shape, self.dtype, np.zeros(span, self.dtype).view(np.uint8), strides=strides_bytes
        )
        if self.fill:
            array[...] = self.fill(generator, self.shape).astype(self.dtype)
        return array


@dataclass(frozen=True)
class Descriptor:
    """A tensor map made on the host. Its modes are the tensor's in memory order, and so are the block's."""

    tensor: Tensor
    block: tuple[int, ...]


@dataclass(frozen=True)
class Target:
    sm: int
    warps: int = 4
    stages: int = 3
    ctas: int = 1

    def __str__(self) -> str:
        return f"sm{self.sm}_w{self.warps}_s{self.stages}" + (f"_c{self.ctas}" if self.ctas > 1 else "")


@dataclass(frozen=True)
class Case:
    variant: str
    kernel: Any
    target: Target
    grid: tuple[int, ...]
    args: Sequence[Tensor | Descriptor | int | float]
    constants: Mapping[str, object]
    # From the inputs by name, signed numbers widened to 64 bits, to the outputs by name.
    reference: Callable[..., Mapping[str, Array]]
    ensure: Sequence[str] = field(default_factory=list)
    tolerance: float = 0  # Of the difference, over 1 + |expected|.

    @property
    def name(self) -> str:
        return "_".join(filter(None, [self.kernel.__name__, self.variant, str(self.target)]))

    @property
    def tensors(self) -> list[Tensor]:
        named = (arg.tensor if isinstance(arg, Descriptor) else arg for arg in self.args)
        return list({tensor.name: tensor for tensor in named if isinstance(tensor, Tensor)}.values())
