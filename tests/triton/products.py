"""Launches of the matrix products, drawn with fixed seeds, and of attention."""

import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import triton.language as tl

from case import DTYPES, Array, Case, Descriptor, Target, Tensor, ceil_div, integers
from kernels import products as kernels

SMALL = integers(-3, 3)  # Every sum is then exact, in any order.
ROW_MAJOR, COLUMN_MAJOR = (0, 1), (1, 0)
SHARED_BYTES = 96 * 1024  # Every architecture has this much.


@dataclass(frozen=True)
class Arithmetic:
    name: str
    operand: str
    sum: Any
    results: tuple[str, ...]
    precision: str | None = None


F16 = Arithmetic("f16", "f16", tl.float32, ("f16", "f32"))
BF16 = Arithmetic("bf16", "bf16", tl.float32, ("bf16", "f32"))
E4M3 = Arithmetic("e4m3", "e4m3", tl.float32, ("f16", "bf16"))
TF32 = Arithmetic("tf32", "f32", tl.float32, ("f32",), "tf32")
ARITHMETICS = [
    *(F16, BF16, E4M3, TF32, F16),
    Arithmetic("e5m2", "e5m2", tl.float32, ("f16", "f32")),
    Arithmetic("s8", "s8", tl.int32, ("s32",)),
    Arithmetic("f16sum", "f16", tl.float16, ("f16",)),
    Arithmetic("ieee", "f32", tl.float32, ("f32",), "ieee"),
    Arithmetic("f64", "f64", tl.float64, ("f64",), "ieee"),
    BF16,
]


@dataclass(frozen=True)
class Product:
    """All that a drawn matrix product has, whichever kernel computes it."""

    target: Target
    arithmetic: Arithmetic
    tile: tuple[int, int, int]
    a: Tensor
    b: Tensor
    c: Tensor

    @property
    def sizes(self) -> list[int]:
        return [*self.c.shape, self.a.shape[1]]

    @property
    def grid(self) -> tuple[int, int]:
        return ceil_div(self.sizes[0], self.tile[0]), ceil_div(self.sizes[1], self.tile[1])

    def case(self, kernel: Any, variant: str, grid: tuple[int, ...], args: list[Any], **constants: object) -> Case:
        majors = "".join("n" if t.order == COLUMN_MAJOR else "t" for t in (self.a, self.b, self.c))
        name = "_".join(filter(None, [variant, self.arithmetic.name, "x".join(map(str, self.tile)), majors]))
        constants |= dict(zip(("BM", "BN", "BK"), self.tile, strict=True))
        constants |= {"SUM": self.arithmetic.sum, "PRECISION": self.arithmetic.precision}
        ensure = ["C(m,n) = A(m,k) * B(k,n)"]
        return Case(name, kernel, self.target, grid, args, constants, lambda A, B, **_: {"C": A @ B}, ensure)

    def by_pointers(self, kernel: Any, variant: str, grid: tuple[int, ...], **constants: object) -> Case:
        args = [self.a, self.b, self.c, *self.sizes, *self.a.strides, *self.b.strides, *self.c.strides]
        return self.case(kernel, variant, grid, args, **constants)

    def by_maps(self, kernel: Any, variant: str = "", blocks: int = 0, **constants: object) -> Case:
        m, n, k = self.tile
        tensors = [self.a, self.b, replace(self.c, order=ROW_MAJOR)]
        tiles = zip(tensors, [(m, k), (k, n), (m, n)], strict=True)
        maps = [Descriptor(t, tile[::-1] if t.order == COLUMN_MAJOR else tile) for t, tile in tiles]
        args = [*(maps if kernel is kernels.host_maps else (replace(t, padding=0) for t in tensors)), *self.sizes]
        constants |= {"A_T": self.a.order == COLUMN_MAJOR, "B_T": self.b.order == COLUMN_MAJOR, "BLOCKS": blocks}
        return replace(self, c=tensors[2]).case(kernel, variant, (blocks,) if blocks else self.grid, args, **constants)


def draw_tile(draw: random.Random, target: Target, arithmetic: Arithmetic, least_m: int) -> tuple[int, int, int]:
    """One that fits in shared memory, and leaves a thread few enough sums to compile quickly."""
    size = DTYPES[arithmetic.operand].itemsize
    most_sums = 16 if arithmetic.precision == "ieee" else 64
    while True:
        m = draw.choice([16, 32, 64, 64, 64, 128, 128, 128, 256])
        n, k = draw.choice([16, 32, 64, 64, 128, 128, 256]), draw.choice([16, 32, 64, 128])
        threads, stage_bytes = 32 * target.warps * target.ctas, (m + n) * k * size
        is_quick = m * n <= most_sums * threads and stage_bytes <= 256 * threads and 32 <= k * size <= 256
        if m >= least_m and is_quick and stage_bytes * target.stages + 4 * m * n <= SHARED_BYTES:
            return m, n, k


def draw_products(
    seed: str, count: int, sms: list[int], arithmetics: list[Arithmetic] = ARITHMETICS,
    warps: tuple[int, ...] = (1, 2, 4, 4, 4, 4, 8, 8), stages: tuple[int, ...] = (1, 2, 3, 3, 4),
    ctas: int = 1, least_m: int = 16, unit: int = 16,
) -> Iterator[Product]:  # fmt: skip
    """Each size is a multiple of `unit`, and K is long enough for the pipeline to wrap."""
    for index in range(count):
        draw = random.Random(f"{seed}{index}")
        target = Target(sms[index % len(sms)], draw.choice(warps), draw.choice(stages), ctas)
        arithmetic = arithmetics[index // len(sms) % len(arithmetics)]
        if arithmetic is E4M3 and target.sm < 89:
            arithmetic = F16
        tile = draw_tile(draw, target, arithmetic, least_m)
        m, n = (extent + unit * draw.randint(1, max(1, extent // unit - 1)) for extent in tile[:2])
        k = tile[2] * (target.stages + 2) + unit
        orders = [draw.choice([ROW_MAJOR] * weight + [COLUMN_MAJOR]) for weight in (2, 1, 5)]
        yield Product(
            target,
            arithmetic,
            tile,
            Tensor("A", arithmetic.operand, (m, k), SMALL, orders[0], padding=draw.choice([0, 0, unit])),
            Tensor("B", arithmetic.operand, (k, n), SMALL, orders[1]),
            Tensor("C", draw.choice(arithmetic.results), (m, n), None, orders[2], padding=draw.choice([0, unit])),
        )


def pointer_cases() -> Iterator[Case]:
    every_sm = [80, 89, 90, 100, 120, 90]
    for p in draw_products("pointers", 66, every_sm):
        yield p.by_pointers(kernels.pointers, "", p.grid)
    for p in draw_products("large", 22, [90, 100], warps=(4, 8), least_m=64):
        yield p.by_pointers(kernels.pointers, "large", p.grid)
    for p in draw_products("odd", 9, [80, 90, 100], [F16, TF32, E4M3], warps=(4, 8), least_m=64, unit=7):
        yield p.by_pointers(kernels.pointers, "odd", p.grid)
    for p in draw_products("wrapping", 16, [80, 90, 100, 120], warps=(4, 8), least_m=64):
        yield p.by_pointers(kernels.wrapping, "", (p.grid[0] * p.grid[1],))
    for p in draw_products("widening", 6, [80, 90, 100], [F16, BF16], warps=(4,), least_m=64):
        narrow = replace(p.b, type="s8" if p.arithmetic is BF16 or p.target.sm < 89 else "e4m3")
        case = replace(p, b=narrow).by_pointers(kernels.pointers, "widening", p.grid, WIDENS_B=True)
        # From sm_90 on, s8 becomes bf16 by masks and a subtraction, which `ensure` does not follow.
        yield replace(case, ensure=[]) if p.arithmetic is BF16 and p.target.sm >= 90 else case
    for p in draw_products("split", 6, [80, 90, 100], [F16, TF32], warps=(4,), least_m=64):
        zeroed = replace(p, c=replace(p.c, fill=integers(0, 0)))
        yield zeroed.by_pointers(kernels.pointers, "split", (*p.grid, 2), SPLITS=2)
    for p in draw_products("thrice", 3, [80, 90, 100], [replace(TF32, name="tf32x3", precision="tf32x3")], (4,)):
        yield replace(p.by_pointers(kernels.pointers, "", p.grid), ensure=[])
    for p in draw_products("pairs", 6, [90, 100], [F16, BF16, E4M3], warps=(4,), ctas=2, least_m=128):
        yield p.by_pointers(kernels.pointers, "", p.grid)


def map_cases() -> Iterator[Case]:
    usual = [F16, BF16, E4M3, TF32]
    for p in draw_products("host", 44, [90, 100, 90, 120]):
        yield p.by_maps(kernels.host_maps)
    for p in draw_products("device", 18, [90, 100, 120], warps=(2, 4, 4, 8), least_m=64):
        yield p.by_maps(kernels.device_maps)
    for p in draw_products("emulated", 2, [80, 89]):
        yield p.by_maps(kernels.host_maps)
    for p in draw_products("pairs", 4, [90, 100], [F16, BF16], warps=(4,), ctas=2, least_m=256):
        # Triton can share out a descriptor's block only by its rows.
        yield replace(p, a=replace(p.a, order=ROW_MAJOR), b=replace(p.b, order=ROW_MAJOR)).by_maps(kernels.host_maps)
    for index, p in enumerate(draw_products("persistent", 18, [90, 100, 120], usual, (4, 8), least_m=64)):
        kernel, flattens = (kernels.host_maps, kernels.device_maps)[index % 2], index % 4 < 2
        yield p.by_maps(kernel, "flat" if flattens else "persistent", 2, FLATTENS=flattens)
    for index, p in enumerate(draw_products("specialised", 16, [90, 100], [F16, E4M3], (4,), (2, 3, 4), least_m=128)):
        p = replace(p, a=replace(p.a, order=ROW_MAJOR))
        if p.arithmetic is E4M3:
            p = replace(p, b=replace(p.b, order=COLUMN_MAJOR))
        kernel = kernels.host_maps if p.target.sm >= 100 and index % 3 else kernels.device_maps
        blocks = 2 * (index < 8)
        yield p.by_maps(kernel, f"specialised{blocks}", blocks, SPECIALISES=True, FLATTENS=p.target.sm >= 100)


def short_cases() -> Iterator[Case]:
    """K ends before the pipeline is full."""
    for index, p in enumerate(draw_products("short", 20, [90, 100], [F16, BF16], (4,), (3, 4), least_m=128)):
        (m, n, _), k = p.sizes, 16 + p.tile[2] * (index % 3 == 0)
        p = replace(p, a=replace(p.a, shape=(m, k), order=ROW_MAJOR), b=replace(p.b, shape=(k, n)))
        match index // 2 % 5:
            case 0:
                yield p.by_pointers(kernels.pointers, "short", p.grid)
            case 1:
                yield replace(p, target=replace(p.target, sm=80)).by_pointers(kernels.pointers, "short", p.grid)
            case 2:
                yield p.by_maps(kernels.host_maps, "short")
            case 3:
                yield p.by_maps(kernels.host_maps, "short_flat", 2, FLATTENS=True)
            case _:
                yield p.by_maps(
                    kernels.device_maps, "short_specialised", 2, SPECIALISES=True, FLATTENS=p.target.sm > 90
                )


def tuned_cases() -> Iterator[Case]:
    """The tiles that tuning usually picks, which are too large for the drawn ones."""
    a, b = Tensor("A", "f16", (240, 400), SMALL, ROW_MAJOR), Tensor("B", "f16", (400, 240), SMALL, ROW_MAJOR)
    c = Tensor("C", "f16", (240, 240), None, ROW_MAJOR)
    for sm in (80, 90, 100):
        for tile, warps, stages in (((128, 256, 64), 8, 3), ((128, 128, 64), 4, 4), ((256, 128, 32), 8, 5)):
            p = Product(Target(sm, warps, stages), F16, tile, a, b, c)
            yield (
                p.by_pointers(kernels.pointers, "tuned", p.grid)
                if sm == 80 or stages == 4
                else p.by_maps(kernels.host_maps, "tuned")
            )


def batch_cases() -> Iterator[Case]:
    a, b = Tensor("A", "f16", (4, 80, 176), SMALL), Tensor("B", "f16", (4, 176, 48), SMALL)
    c, tile = Tensor("C", "f16", (4, 80, 48)), {"BM": 64, "BN": 32, "BK": 32}
    launch = partial(Case, reference=lambda A, B: {"C": A @ B}, ensure=["C(l,m,n) = A(l,m,k) * B(l,k,n)"])
    for sm in (80, 90, 100):
        for batch in (1, 2):
            maps = [Descriptor(a, (batch, 64, 32)), Descriptor(b, (batch, 32, 32)), Descriptor(c, (batch, 64, 32))]
            grid, constants = (2, 2, 4 // batch), tile | {"BATCH": batch}
            yield launch(f"by{batch}", kernels.batched, Target(sm), grid, [*maps, 80, 48, 176], constants)
        yield launch("", kernels.grouped, Target(sm), (2, 2), [a, b, c, 4, 80, 48, 176], tile)
        rows, index = replace(a, shape=(100, 176)), Tensor("Index", "s32", (80,), integers(0, 99))
        args = [rows, index, replace(b, shape=(176, 48)), replace(c, shape=(80, 48))]
        yield Case(
            "", kernels.gathered, Target(sm), (2, 2), [*args, 80, 48, 176], tile,
            lambda A, Index, B: {"C": A[Index] @ B}, ["C(m,n) = A(Index(m),k) * B(k,n)"],
        )  # fmt: skip


def unscaled(values: Array, scales: Array) -> Array:
    if values.dtype == np.uint8:  # Two of e2m1, the low one first.
        nibbles = np.stack([values & 15, values >> 4], -1).reshape(len(values), -1)
        values = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6])[nibbles & 7] * np.where(nibbles & 8, -1, 1)
    factors = 2.0 ** (scales.astype(int) - 127) if scales.dtype == np.uint8 else scales
    return np.asarray(values * factors.repeat(values.shape[1] // scales.shape[1], 1))


def scaled_case(sm: int, a: str, b: str, run: int) -> Case:
    m, n, k = 128, 128, 512
    args: list[Tensor | int] = []
    for name, kind in (("A", a), ("B", b)):
        is_packed = kind == "e2m1"
        args.append(
            Tensor(name, "u8", (m, k // 2), integers(0, 255)) if is_packed else Tensor(name, kind, (m, k), SMALL)
        )
        scale_type, fill = ("u8", integers(126, 128)) if run == 32 else ("e4m3", integers(1, 3))
        args.append(Tensor(f"{name}Scales", scale_type, (m, k // run), fill))
    tile = 128 if sm == 100 else 32
    return Case(
        f"{a}_{b}_by{run}", kernels.scaled, Target(sm), (m // tile, n // tile),
        [*args, Tensor("C", "f32", (m, n)), n, k], {"BM": tile, "BN": tile, "BK": 128, "A": a, "B": b, "RUN": run},
        lambda A, AScales, B, BScales: {"C": unscaled(A, AScales) @ unscaled(B, BScales).T},
    )  # fmt: skip


def attend(Q: Array, K: Array, V: Array, is_causal: bool, length: int) -> dict[str, Array]:
    q, k, v = (x.reshape(-1, length, x.shape[-1]) for x in (Q, K, V))
    scores = q @ k.transpose(0, 2, 1) / 8
    weights = np.exp(scores - scores.max(-1, keepdims=True)) * (np.tri(length) if is_causal else 1)
    return {"Out": weights / weights.sum(-1, keepdims=True) @ v}


def attention_case(target: Target, kind: str, tile: tuple[int, int, int], *features: str) -> Case:
    (bm, bn, d), has_maps, is_causal = tile, "maps" in features, "causal" in features
    length = 256 if has_maps else 208
    inputs = [Tensor(name, kind, (2 * length, d), integers(-2, 2)) for name in "QKV"]
    tensors = [*inputs, Tensor("Out", kind, (2 * length, d))]
    maps = [Descriptor(t, (rows, d)) for t, rows in zip(tensors, (bm, bn, bn, bm), strict=True)]
    constants = {"BM": bm, "BN": bn, "D": d, "IS_CAUSAL": is_causal, "HAS_MAPS": has_maps}
    return Case(
        "_".join([kind, f"{bm}x{bn}x{d}", *features]), kernels.attention, target, (ceil_div(length, bm), 2),
        [*(maps if has_maps else tensors), length, 0.125], constants | {"SPECIALISES": "specialised" in features},
        partial(attend, is_causal=is_causal, length=length), tolerance={"f16": 3e-3, "bf16": 2e-2, "e5m2": 0.3}[kind],
    )  # fmt: skip


def cases() -> Iterator[Case]:
    yield from pointer_cases()
    yield from map_cases()
    yield from short_cases()
    yield from tuned_cases()
    yield from batch_cases()
    for sm in (90, 100, 120):
        yield scaled_case(sm, "e4m3", "e5m2", 32)
        yield scaled_case(sm, "e2m1", "e2m1", 32)
        yield scaled_case(sm, "e4m3", "e2m1", 32)
    yield from (scaled_case(sm, "e2m1", "e2m1", 16) for sm in (100, 120))
    for sm in (80, 90, 100, 120):
        yield attention_case(Target(sm), "f16", (64, 32, 64))
        yield attention_case(Target(sm, 8, 2), "bf16", (128, 64, 32), "causal")
    for sm in (80, 90, 100):
        yield attention_case(Target(sm, 8), "f16", (128, 64, 128))
        yield attention_case(Target(sm, 8, 1), "f16", (64, 64, 64))
        yield attention_case(Target(sm, 4, 4), "bf16", (32, 32, 32), "causal")
    for sm in (90, 100):
        yield attention_case(Target(sm), "f16", (64, 64, 64), "causal", "maps")
        yield attention_case(Target(sm, 4, 2), "e5m2", (64, 64, 64), "maps")
    yield attention_case(Target(100, 4, 2), "f16", (128, 64, 64), "maps", "specialised")
