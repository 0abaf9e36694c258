"""Launches of transposes, gathers, scatters and reducing stores."""

from collections.abc import Iterator
from functools import partial
from itertools import cycle, product

import numpy as np

from case import Array, Case, Descriptor, Target, Tensor, ceil_div, distinct, integers
from kernels import movement as kernels

ANY = integers(0, 127)
TARGETS = [Target(80, 4), Target(90, 8), Target(100, 4), Target(120, 2), Target(90, 1)]


def transpose_cases() -> Iterator[Case]:
    launch = partial(Case, reference=lambda A: {"B": A.T}, ensure=["B(j,i) = A(i,j)"])
    shapes = product(("u8", "f16", "f32", "f64"), [(64, 64, 144, 112), (32, 128, 48, 160), (16, 32, 37, 45)])
    for (kind, (m, n, rows, columns)), target in zip(shapes, cycle(TARGETS)):
        a, b = Tensor("A", kind, (rows, columns), ANY), Tensor("B", kind, (columns, rows))
        grid, tile = (ceil_div(rows, m), ceil_div(columns, n)), {"ROWS": m, "COLUMNS": n}
        yield launch(f"{kind}_{m}x{n}", kernels.transpose, target, grid, [a, b, rows, columns], tile)
    targets = [Target(90), Target(100, 8), Target(120), Target(90, 2), Target(100)]
    for kind, target in zip(("f16", "u8", "f32", "s64", "bf16"), targets, strict=True):
        a, b = Tensor("A", kind, (208, 80), ANY), Tensor("B", kind, (80, 208))
        maps, tile = [Descriptor(a, (32, 64)), Descriptor(b, (64, 32))], {"ROWS": 32, "COLUMNS": 64}
        yield launch(kind, kernels.transpose_maps, target, (2,), [*maps, 208], tile)
    for kind, target in zip(("f16", "f32"), targets, strict=False):
        a, b = Tensor("A", kind, (5, 16, 3, 32), ANY), Tensor("B", kind, (3, 5, 32, 16))
        yield Case(
            kind, kernels.permute, target, (3,), [Descriptor(a, (2, 16, 4, 32)), Descriptor(b, (4, 2, 32, 16))], {},
            lambda A: {"B": A.transpose(2, 0, 3, 1)}, ["B(k,i,l,j) = A(i,j,k,l)"],
        )  # fmt: skip


def moved_rows(A: Array, Index: Array, scatters: bool) -> dict[str, Array]:
    return {"B": A[np.argsort(Index) if scatters else Index]}


def row_cases() -> Iterator[Case]:
    for (scatters, kind), target in zip(product((False, True), ("f16", "u8", "f32")), cycle(TARGETS)):
        index_type = "s64" if kind == "f32" else "s32"
        a, b = Tensor("A", kind, (96, 80), ANY), Tensor("B", kind, (96, 80))
        index = Tensor("Index", index_type, (96,), distinct(96) if scatters else integers(0, 95))
        launch = partial(
            Case,
            f"{'scatter' if scatters else 'gather'}_{kind}",
            reference=partial(moved_rows, scatters=scatters),
            ensure=[] if scatters else ["B(i,j) = A(Index(i),j)"],  # `ensure` cannot state a scatter.
        )
        tile = {"ROWS": 64, "COLUMNS": 32, "SCATTERS": scatters}
        yield launch(kernels.move_rows, target, (2, 3), [a, index, b, 96, 80], tile)
        if index_type == "s32":
            maps = Descriptor(a, (32 if scatters else 1, 64)), Descriptor(b, (1 if scatters else 32, 64))
            tile = tile | {"ROWS": 32, "COLUMNS": 64}
            yield launch(kernels.move_rows_maps, Target(100), (3, 2), [maps[0], index, maps[1]], tile)


def taken(A: Array, Index: Array, axis: int) -> dict[str, Array]:
    return {"B": np.take_along_axis(A, Index, axis)}


def reduced(A: Array, B: Array, how: str) -> dict[str, Array]:
    return {"B": getattr(np, how).reduce([B, *A.reshape(-1, *B.shape)])}


def cases() -> Iterator[Case]:
    yield from transpose_cases()
    yield from row_cases()
    for (kind, axis), target in zip(product(("f32", "f16"), (0, 1)), TARGETS, strict=False):
        a, b, tile = Tensor("A", kind, (32, 32), ANY), Tensor("B", kind, (32, 32)), {"ROWS": 32, "COLUMNS": 32}
        index = Tensor("Index", "s32", (32, 32), integers(0, 31))
        yield Case(
            f"{kind}_axis{axis}", kernels.gather_within, target, (1,), [a, index, b], tile | {"AXIS": axis},
            partial(taken, axis=axis), ["B(i,j) = A(i,Index(i,j))" if axis else "B(i,j) = A(Index(i,j),j)"],
        )  # fmt: skip
        yield Case(kind, kernels.swap_and_flip, target, (1,), [a, b], tile, lambda A: {"B": A[:, np.arange(32) ^ 30]})
    reductions = [("add", "f32"), ("add", "f16"), ("add", "s32"), ("maximum", "s32"), ("bitwise_or", "u32")]
    for (how, kind), target in zip(reductions, cycle(TARGETS[1:])):
        a, b = Tensor("A", kind, (48, 48), ANY), Tensor("B", kind, (16, 48), ANY)
        maps, constants = [Descriptor(a, (16, 64)), Descriptor(b, (16, 64))], {"ROWS": 16, "HOW": how}
        yield Case(f"{how}_{kind}", kernels.reduce_maps, target, (3,), maps, constants, partial(reduced, how=how))
