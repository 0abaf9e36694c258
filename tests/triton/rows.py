"""Launches of the kernels that work along rows and on single elements."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from itertools import cycle
from typing import Any

import numpy as np
import triton.language as tl

from case import Array, Case, Filler, Target, Tensor, ceil_div, integers, reals
from kernels import rows as kernels

Function = Callable[[Array], Array]
TARGETS = [Target(80, 4), Target(90, 8), Target(100, 2), Target(120, 1), Target(90, 4)]
TOLERANCES = {"f16": 2e-3, "bf16": 2e-2, "f32": 1e-5, "f64": 1e-13}


def of_x(function: Function) -> Callable[..., dict[str, Array]]:
    return lambda X, **_: {"Y": function(X)}


def softmax(x: Array) -> Array:
    return np.asarray(np.exp(x) / np.exp(x).sum(1, keepdims=True))


def row_cases() -> Iterator[Case]:
    floats, exact = ("f32", "f16", "bf16"), ("f32", "s32", "s64", "f64")
    functions: list[tuple[Any, tuple[str, ...], Function]] = [
        (kernels.softmax, floats, softmax),
        (kernels.log_softmax, floats, lambda x: np.log(softmax(x))),
        (kernels.layer_norm, floats, lambda x: (x - x.mean(1)[:, None]) / np.sqrt(x.var(1)[:, None] + 1e-5)),
        (kernels.rms_norm, floats, lambda x: x / np.sqrt((x * x).mean(1)[:, None])),
        (kernels.cumsum, exact, lambda x: x.cumsum(1)),
        (kernels.sum_from_end, exact[:2], lambda x: x[:, ::-1].cumsum(1)[:, ::-1]),
        (kernels.sort, ("f32", "s32", "f16"), np.sort),
    ]
    targets, shapes = cycle(TARGETS), cycle([(1, 512, 400), (8, 64, 50), (4, 128, 112), (8, 256, 256)])
    for kernel, kinds, function in functions:
        for kind, target, (rows, columns, width) in zip(kinds, targets, shapes, strict=False):
            x, y = Tensor("X", kind, (2 * rows, width), integers(-8, 8)), Tensor("Y", kind, (2 * rows, width))
            yield Case(
                f"{kind}_{rows}x{columns}", kernel, target, (2,), [x, y, width], {"ROWS": rows, "COLUMNS": columns},
                of_x(function), tolerance=TOLERANCES.get(kind, 0),
            )  # fmt: skip


def softmax_cases() -> Iterator[Case]:
    """With more threads than elements, several lanes or warps hold each result."""
    for target, rows, columns in [
        (Target(80, 8), 1, 32), (Target(90, 16), 1, 4096), (Target(100, 1), 16, 32), (Target(90, 32), 2, 128),
        (Target(80, 1), 64, 8), (Target(90, 2), 32, 32), (Target(100, 8), 128, 16), (Target(80, 4), 2, 2),
    ]:  # fmt: skip
        x, y = Tensor("X", "f32", (2 * rows, columns), integers(-8, 8)), Tensor("Y", "f32", (2 * rows, columns))
        launch = partial(Case, f"{rows}x{columns}", target=target, grid=(2,), tolerance=TOLERANCES["f32"])
        tile = {"ROWS": rows, "COLUMNS": columns}
        yield launch(kernels.softmax, args=[x, y, columns], constants=tile, reference=of_x(softmax))
        sums = of_x(lambda x: np.asarray(x.sum(axis=1)))
        args = [x, Tensor("Y", "f32", (2 * rows,))]
        yield launch(kernels.reduce, args=args, constants=tile | {"HOW": tl.sum, "AXIS": 1}, reference=sums)


def reduction_cases() -> Iterator[Case]:
    reductions: list[tuple[Any, Any, str, str]] = [
        *((tl.sum, np.sum, kind, kind) for kind in ("f32", "f16", "s32", "f64")),
        *((tl.max, np.max, kind, kind) for kind in ("f32", "bf16", "s32", "s8")),
        (tl.min, np.min, "u32", "u32"),
        (tl.min, np.min, "s64", "s64"),
        (tl.xor_sum, np.bitwise_xor.reduce, "s32", "s32"),
        (tl.argmax, np.argmax, "f32", "s32"),
        (tl.argmax, np.argmax, "f16", "s32"),
        (tl.argmin, np.argmin, "s32", "s32"),
    ]
    shapes = cycle([(32, 64, 0), (4, 256, 1), (16, 32, 1), (1, 1024, 1)])
    for (how, function, kind, result), target, (rows, columns, axis) in zip(reductions, cycle(TARGETS), shapes):
        x = Tensor("X", kind, (2, rows, columns), integers(-8, 8))
        y = Tensor("Y", result, (2, rows if axis else columns))
        constants = {"ROWS": rows, "COLUMNS": columns, "HOW": how, "AXIS": axis}
        reference = of_x(partial(function, axis=axis + 1))
        yield Case(f"{how.__name__}_{kind}", kernels.reduce, target, (2,), [x, y], constants, reference)


def elementwise(
    kernel: Any, variant: str, target: Target, kinds: tuple[str, str], fill: Filler, function: Function,
    tolerance: float = 0, block: int = 256, **constants: object,
) -> Case:  # fmt: skip
    count = block + 48
    args = Tensor("X", kinds[0], (count,), fill), Tensor("Y", kinds[1], (count,)), count
    return Case(variant, kernel, target, (2,), args, constants | {"BLOCK": block}, of_x(function), [], tolerance)


def mixed(a: Array) -> Array:
    b = a[::-1]
    return np.asarray(np.maximum(a * b + a, abs(b - a)) - np.minimum(a, b) + np.where(a < b, -a, a % b) + a // b)


def elementwise_cases() -> Iterator[Case]:
    conversions = [
        *((sm, wide, narrow) for sm in (89, 100) for wide in ("f32", "f16", "bf16") for narrow in ("e4m3", "e5m2")),
        *((90, narrow, wide) for narrow in ("e4m3", "e5m2") for wide in ("f32", "bf16")),
        (80, "e5m2", "bf16"),
        (80, "f32", "bf16"),
        (80, "s8", "bf16"),
        (90, "f64", "f16"),
        (90, "f32", "s8"),
        (90, "s64", "f32"),
    ]
    for sm, source, result in conversions:
        kinds = source, result
        # On sm_89 Triton goes by way of f16, and truncates there, so these inputs are whole.
        fill = integers(-100, 100) if (sm, source) == (89, "f32") else reals(-100, 100)
        yield elementwise(kernels.convert, "_".join(kinds), Target(sm), kinds, fill, np.copy, block=1024)
    erf = np.vectorize(math.erf)
    calls: list[tuple[str, Function]] = [
        *((name, getattr(np, name)) for name in ("tanh", "sin", "tan", "exp", "log1p", "cbrt", "rint", "sqrt")),
        ("erf", erf),
        ("atan", np.arctan),
        ("lgamma", np.vectorize(math.lgamma)),
    ]
    for (name, function), target in zip(calls, cycle(TARGETS)):
        for kind in ("f32", "f64"):
            # These branch on their argument.
            yield elementwise(
                kernels.call, f"{name}_{kind}", target, (kind, kind), reals(0.1, 20), function, TOLERANCES[kind],
                block=32 * target.warps * 2, NAME=name,
            )  # fmt: skip
    for kind, target in zip(("f16", "bf16", "f32", "s8", "s16", "u32", "s64"), cycle(TARGETS)):
        yield elementwise(kernels.mixed, kind, target, (kind, kind), integers(1, 9), mixed)


def philox_dropout(x: Array, seed: int) -> Array:
    zeros = np.zeros(len(x), np.uint64)
    c: list[Array] = [np.arange(len(x), dtype=np.uint64), zeros, zeros, zeros]
    key, low = [seed, 0], 0xFFFFFFFF
    for _ in range(10):
        first, second = c[0] * np.uint64(0xD2511F53), c[2] * np.uint64(0xCD9E8D57)
        c = [second >> 32 ^ c[1] ^ key[0], second & low, first >> 32 ^ c[3] ^ key[1], first & low]
        key = [key[0] + 0x9E3779B9 & low, key[1] + 0xBB67AE85 & low]
    signed = c[0].astype(np.uint32).view(np.int32)
    return np.where(np.where(signed < 0, ~signed, signed) > 2**30, 2 * x, 0)


def folded(x: Array, how: str) -> Array:
    return np.asarray(getattr(np, how).reduce(np.pad(x, (0, -len(x) % 256)).reshape(-1, 256)))


def cases() -> Iterator[Case]:
    yield from row_cases()
    yield from softmax_cases()
    yield from reduction_cases()
    yield from elementwise_cases()
    count, zeros = 720, integers(0, 0)
    for target in TARGETS[:2]:
        x, y = Tensor("X", "f32", (count,), reals(-1, 1)), Tensor("Y", "f32", (count,))
        reference = of_x(partial(philox_dropout, seed=123))
        yield Case("", kernels.dropout, target, (3,), [x, y, count, 123], {"BLOCK": 256}, reference)
    for target, bins in zip(TARGETS[:3], (32, 256, 8), strict=True):
        x, y = Tensor("X", "s32", (count,), integers(0, bins - 1)), Tensor("Y", "s32", (bins,), zeros)
        grid, reference = (ceil_div(count, 256),), of_x(partial(np.bincount, minlength=bins))
        yield Case("", kernels.histogram, target, grid, [x, y, count], {"BLOCK": 256, "BINS": bins}, reference)
    folds = [
        *(("add", kind) for kind in ("f32", "f16", "bf16", "f64", "s64")),
        ("maximum", "f32"),
        ("bitwise_xor", "u32"),
    ]
    for (how, kind), target in zip(folds, cycle(TARGETS)):
        x, y = Tensor("X", kind, (count,), integers(0, 9)), Tensor("Y", kind, (256,), zeros)
        reference = of_x(partial(folded, how=how))
        yield Case(f"{how}_{kind}", kernels.fold, target, (3,), [x, y, count], {"BLOCK": 256, "HOW": how}, reference)
