"""Arithmetic along rows and on single elements."""

import triton
import triton.language as tl
from triton.language.extra import libdevice


@triton.jit
def row_places(width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    i, j = tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.arange(0, COLUMNS)
    return i[:, None] * width + j[None, :], tl.broadcast_to(j[None, :] < width, ROWS, COLUMNS)


@triton.jit
def softmax(x, y, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    at, inside = row_places(width, ROWS, COLUMNS)
    row = tl.load(x + at, inside, other=-float("inf")).to(tl.float32)
    weights = tl.exp(row - tl.max(row, 1, keep_dims=True))
    tl.store(y + at, weights / tl.sum(weights, 1, keep_dims=True), inside)


@triton.jit
def log_softmax(x, y, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    """One block takes every row, in a pipelined loop."""
    j = tl.arange(0, COLUMNS)
    for i in tl.range(tl.program_id(0) * ROWS, (tl.program_id(0) + 1) * ROWS, num_stages=3):
        row = tl.load(x + i * width + j, j < width, other=-float("inf")).to(tl.float32)
        row -= tl.max(row)
        tl.store(y + i * width + j, row - tl.log(tl.sum(tl.exp(row))), j < width)


@triton.jit
def layer_norm(x, y, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    at, inside = row_places(width, ROWS, COLUMNS)
    row = tl.load(x + at, inside, other=0.0, eviction_policy="evict_last").to(tl.float32)
    centred = tl.where(inside, row - tl.sum(row, 1, keep_dims=True) / width, 0.0)
    deviation = tl.sqrt(tl.sum(centred * centred, 1, keep_dims=True) / width + 1e-5)
    tl.store(y + at, centred / deviation, inside, eviction_policy="evict_first")


@triton.jit
def rms_norm(x, y, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    at, inside = row_places(width, ROWS, COLUMNS)
    row = tl.load(x + at, inside, other=0.0, cache_modifier=".cg").to(tl.float32)
    tl.store(y + at, row * tl.rsqrt(tl.sum(row * row, 1, keep_dims=True) / width), inside, cache_modifier=".cs")


@triton.jit
def cumsum(x, y, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    at, inside = row_places(width, ROWS, COLUMNS)
    tl.store(y + at, tl.cumsum(tl.load(x + at, inside, other=0), 1), inside)


@triton.jit
def sum_from_end(x, y, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    at, inside = row_places(width, ROWS, COLUMNS)
    tl.store(y + at, tl.cumsum(tl.load(x + at, inside, other=0), 1, reverse=True), inside)


@triton.jit
def sort(x, y, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    at, inside = row_places(width, ROWS, COLUMNS)
    tl.store(y + at, tl.sort(tl.load(x + at, inside, other=100), 1), inside)


@triton.jit
def reduce(x, y, ROWS: tl.constexpr, COLUMNS: tl.constexpr, HOW: tl.constexpr, AXIS: tl.constexpr):
    at, _ = row_places(COLUMNS, ROWS, COLUMNS)
    LEFT: tl.constexpr = ROWS if AXIS == 1 else COLUMNS
    tl.store(y + tl.program_id(0) * LEFT + tl.arange(0, LEFT), HOW(tl.load(x + at), AXIS))


@triton.jit
def histogram(x, y, count, BLOCK: tl.constexpr, BINS: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.atomic_add(y + tl.arange(0, BINS), tl.histogram(tl.load(x + i, i < count), BINS, i < count))


@triton.jit
def fold(x, y, count, BLOCK: tl.constexpr, HOW: tl.constexpr):
    """Every block combines its elements into the same ones."""
    j = tl.arange(0, BLOCK)
    i = tl.program_id(0) * BLOCK + j
    if HOW == "add":
        tl.atomic_add(y + j, tl.load(x + i, i < count), i < count)
    elif HOW == "maximum":
        tl.atomic_max(y + j, tl.load(x + i, i < count), i < count)
    else:
        tl.atomic_xor(y + j, tl.load(x + i, i < count), i < count)


@triton.jit
def dropout(x, y, count, seed, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.where(tl.rand(seed, i) > 0.5, tl.load(x + i, i < count) * 2, 0.0), i < count)


@triton.jit
def convert(x, y, count, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, tl.load(x + i, i < count).to(y.dtype.element_ty), i < count)


@triton.jit
def call(x, y, count, BLOCK: tl.constexpr, NAME: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(y + i, getattr(libdevice, NAME)(tl.load(x + i, i < count, other=1.0)), i < count)


@triton.jit(noinline=True)
def gate(x, y):
    return x * tl.sigmoid(y)


@triton.jit
def mixed(x, y, count, BLOCK: tl.constexpr):
    """Operators on the elements' own type, and a function that is really called."""
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a, b = tl.load(x + i, i < count, other=1), tl.load(x + count - 1 - i, i < count, other=1)
    result = tl.maximum(a * b + a, tl.abs(b - a)) - tl.minimum(a, b) + tl.where(a < b, -a, a % b)
    result += a // b if a.dtype.is_int() else tl.floor(tl.div_rn(a.to(tl.float32), b.to(tl.float32)) + 0.01)
    tl.store(y + i, result + (gate(count * 1.0, 0.0) * 2 - count).to(a.dtype), i < count)
