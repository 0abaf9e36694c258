"""Kernels that only move elements."""

import triton
import triton.language as tl


@triton.jit
def tile_indices(ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return tl.program_id(0) * ROWS + tl.arange(0, ROWS), tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)


@triton.jit
def transpose(a, b, rows, columns, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    i, j = tile_indices(ROWS, COLUMNS)
    tile = tl.load(a + i[:, None] * columns + j[None, :], (i[:, None] < rows) & (j[None, :] < columns))
    tl.store(b + j[:, None] * rows + i[None, :], tile.T, (j[:, None] < columns) & (i[None, :] < rows))


@triton.jit
def transpose_maps(a, b, rows, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    j = tl.program_id(0) * COLUMNS
    for i in tl.range(0, rows, ROWS, num_stages=2):
        b.store([j, i], a.load([i, j]).T)


@triton.jit
def permute(a, b):
    at = 2 * tl.program_id(0)
    b.store([0, at, 0, 0], a.load([at, 0, 0, 0]).permute(2, 0, 3, 1))


@triton.jit
def move_rows(a, index, b, count, width, ROWS: tl.constexpr, COLUMNS: tl.constexpr, SCATTERS: tl.constexpr):
    i, j = tile_indices(ROWS, COLUMNS)
    row = tl.load(index + i, i < count)
    inside = (i[:, None] < count) & (j[None, :] < width)
    here, there = i[:, None] * width + j[None, :], row[:, None] * width + j[None, :]
    tl.store(b + (there if SCATTERS else here), tl.load(a + (here if SCATTERS else there), inside), inside)


@triton.jit
def move_rows_maps(a, index, b, ROWS: tl.constexpr, COLUMNS: tl.constexpr, SCATTERS: tl.constexpr):
    i, j = tl.program_id(0) * ROWS, tl.program_id(1) * COLUMNS
    rows = tl.load(index + i + tl.arange(0, ROWS))
    if SCATTERS:
        b.scatter(a.load([i, j]), rows, j)
    else:
        b.store([i, j], a.gather(rows, j))


@triton.jit
def gather_within(a, index, b, ROWS: tl.constexpr, COLUMNS: tl.constexpr, AXIS: tl.constexpr):
    i, j = tile_indices(ROWS, COLUMNS)
    at = i[:, None] * COLUMNS + j[None, :]
    tl.store(b + at, tl.gather(tl.load(a + at), tl.load(index + at), AXIS))


@triton.jit
def swap_and_flip(a, b, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    i, j = tile_indices(ROWS, COLUMNS)
    at = i[:, None] * COLUMNS + j[None, :]
    even, odd = tl.load(a + at).reshape(ROWS, COLUMNS // 2, 2).split()
    tl.store(b + at, tl.flip(tl.interleave(odd, even), 1))


@triton.jit
def reduce_maps(a, b, ROWS: tl.constexpr, HOW: tl.constexpr):
    tile = a.load([tl.program_id(0) * ROWS, 0])
    if HOW == "add":
        b.atomic_add([0, 0], tile)
    elif HOW == "maximum":
        b.atomic_max([0, 0], tile)
    else:
        b.atomic_or([0, 0], tile)
