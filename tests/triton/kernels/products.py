"""Matrix products and attention."""

import triton
import triton.language as tl


@triton.jit
def pointers(
    a, b, c, M, N, K, a_m, a_k, b_k, b_n, c_m, c_n,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SUM: tl.constexpr, PRECISION: tl.constexpr,
    SPLITS: tl.constexpr = 1, WIDENS_B: tl.constexpr = False,
):  # fmt: skip
    m = tl.program_id(0) * BM + tl.arange(0, BM)
    n = tl.program_id(1) * BN + tl.arange(0, BN)
    k = tl.arange(0, BK) + (tl.program_id(2) * BK if SPLITS > 1 else 0)
    a += m[:, None] * a_m + k[None, :] * a_k
    b += k[:, None] * b_k + n[None, :] * b_n
    total = tl.zeros((BM, BN), SUM)
    for done in range(0, K, BK * SPLITS):
        left = tl.load(a, (m[:, None] < M) & (k[None, :] < K - done), other=0.0)
        right = tl.load(b, (k[:, None] < K - done) & (n[None, :] < N), other=0.0)
        total = tl.dot(left, right.to(left.dtype) if WIDENS_B else right, total, PRECISION, out_dtype=SUM)
        a += BK * SPLITS * a_k
        b += BK * SPLITS * b_k
    c += m[:, None] * c_m + n[None, :] * c_n
    inside = (m[:, None] < M) & (n[None, :] < N)
    if SPLITS > 1:
        tl.atomic_add(c, total.to(c.dtype.element_ty), inside, sem="relaxed")
    else:
        tl.store(c, total.to(c.dtype.element_ty), inside)


@triton.jit
def wrapping(
    a, b, c, M, N, K, a_m, a_k, b_k, b_n, c_m, c_n,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SUM: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    """Blocks go down pairs of rows, and a tile that overhangs reads from the start again."""
    across = tl.cdiv(N, BN)
    top = tl.program_id(0) // (2 * across) * 2
    height, within = tl.minimum(tl.cdiv(M, BM) - top, 2), tl.program_id(0) % (2 * across)
    m = (top + within % height) * BM + tl.arange(0, BM)
    n = within // height * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), SUM)
    for step in range(tl.cdiv(K, BK)):
        k = step * BK + tl.arange(0, BK)
        left = tl.load(a + (m % M)[:, None] * a_m + k[None, :] * a_k, k[None, :] < K, other=0.0)
        right = tl.load(b + k[:, None] * b_k + (n % N)[None, :] * b_n, k[:, None] < K, other=0.0)
        total += tl.dot(left, right, input_precision=PRECISION, out_dtype=SUM)
    inside = (m[:, None] < M) & (n[None, :] < N)
    tl.store(c + m[:, None] * c_m + n[None, :] * c_n, total.to(c.dtype.element_ty), inside)


@triton.jit
def tile_at(matrix, row, column, IS_TRANSPOSED: tl.constexpr):
    return matrix.load([column, row]).T if IS_TRANSPOSED else matrix.load([row, column])


@triton.jit
def host_maps(
    a, b, c, M, N, K,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SUM: tl.constexpr, PRECISION: tl.constexpr,
    A_T: tl.constexpr, B_T: tl.constexpr, BLOCKS: tl.constexpr = 0, SPECIALISES: tl.constexpr = False,
    FLATTENS: tl.constexpr = False,
):  # fmt: skip
    """With BLOCKS it is persistent."""
    across = tl.cdiv(N, BN)
    if BLOCKS:
        tiles = tl.cdiv(M, BM) * across
        for tile in tl.range(tl.program_id(0), tiles, BLOCKS, flatten=FLATTENS, warp_specialize=SPECIALISES):
            m, n = tile // across * BM, tile % across * BN
            total = tl.zeros((BM, BN), SUM)
            for step in range(tl.cdiv(K, BK)):
                left, right = tile_at(a, m, step * BK, A_T), tile_at(b, step * BK, n, B_T)
                total = tl.dot(left, right, total, PRECISION, out_dtype=SUM)
            c.store([m, n], total.to(c.dtype))
    else:
        m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
        total = tl.zeros((BM, BN), SUM)
        for step in tl.range(tl.cdiv(K, BK), warp_specialize=SPECIALISES):
            left, right = tile_at(a, m, step * BK, A_T), tile_at(b, step * BK, n, B_T)
            total = tl.dot(left, right, total, PRECISION, out_dtype=SUM)
        c.store([m, n], total.to(c.dtype))


@triton.jit
def map_of(base, rows, columns, ROWS: tl.constexpr, COLUMNS: tl.constexpr, IS_TRANSPOSED: tl.constexpr):
    if IS_TRANSPOSED:
        made = tl.make_tensor_descriptor(base, [columns, rows], [rows, 1], [COLUMNS, ROWS])
    else:
        made = tl.make_tensor_descriptor(base, [rows, columns], [columns, 1], [ROWS, COLUMNS])
    return made


@triton.jit
def device_maps(
    a, b, c, M, N, K,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, SUM: tl.constexpr, PRECISION: tl.constexpr,
    A_T: tl.constexpr, B_T: tl.constexpr, BLOCKS: tl.constexpr = 0, SPECIALISES: tl.constexpr = False,
    FLATTENS: tl.constexpr = False,
):  # fmt: skip
    left, right, out = map_of(a, M, K, BM, BK, A_T), map_of(b, K, N, BK, BN, B_T), map_of(c, M, N, BM, BN, False)
    host_maps(left, right, out, M, N, K, BM, BN, BK, SUM, PRECISION, A_T, B_T, BLOCKS, SPECIALISES, FLATTENS)


@triton.jit
def batched(a, b, c, M, N, K, BATCH: tl.constexpr, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """A batch of 1 is a product of matrices, and a larger one a product in three dimensions."""
    at, m, n = tl.program_id(2) * BATCH, tl.program_id(0) * BM, tl.program_id(1) * BN
    total = tl.zeros((BATCH, BM, BN) if BATCH > 1 else (BM, BN), tl.float32)
    for k in range(0, K, BK):
        left, right = a.load([at, m, k]), b.load([at, k, n])
        if BATCH == 1:
            left, right = left.reshape(BM, BK), right.reshape(BK, BN)
        total = tl.dot(left, right, total)
    c.store([at, m, n], total.to(c.dtype).reshape(BATCH, BM, BN))


@triton.jit
def grouped(a, b, c, GROUPS, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    """It builds its maps again for each group, over the last ones."""
    m, n = tl.program_id(0) * BM, tl.program_id(1) * BN
    for group in range(GROUPS):
        left, right = map_of(a + group * M * K, M, K, BM, BK, False), map_of(b + group * K * N, K, N, BK, BN, False)
        out = map_of(c + group * M * N, M, N, BM, BN, False)
        total = tl.zeros((BM, BN), tl.float32)
        for k in range(0, K, BK):
            total = tl.dot(left.load([m, k]), right.load([k, n]), total)
        out.store([m, n], total.to(out.dtype))


@triton.jit
def gathered(a, index, b, c, M, N, K, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    m, n = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN
    row = tl.load(index + m, m < M, other=0)
    right = tl.make_block_ptr(b, (K, N), (N, 1), (0, n), (BK, BN), (1, 0))
    total = tl.zeros((BM, BN), tl.float32)
    for done in range(0, K, BK):
        k = done + tl.arange(0, BK)
        left = tl.load(a + row[:, None] * K + k[None, :], k[None, :] < K, other=0.0)
        total = tl.dot(left, tl.load(right, boundary_check=(0, 1), padding_option="zero"), total)
        right = tl.advance(right, (BK, 0))
    out = tl.make_block_ptr(c, (M, N), (N, 1), (tl.program_id(0) * BM, n), (BM, BN), (1, 0))
    tl.store(out, total.to(c.dtype.element_ty), boundary_check=(0, 1))


@triton.jit
def scaled(
    a, a_scales, b, b_scales, c, N, K,
    BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr, A: tl.constexpr, B: tl.constexpr, RUN: tl.constexpr,
):  # fmt: skip
    """Both operands are K-major, and each RUN of elements has a scale."""
    A_PACK: tl.constexpr = 2 if A == "e2m1" else 1
    B_PACK: tl.constexpr = 2 if B == "e2m1" else 1
    m, n = tl.program_id(0) * BM + tl.arange(0, BM), tl.program_id(1) * BN + tl.arange(0, BN)
    total = tl.zeros((BM, BN), tl.float32)
    for k in range(0, K, BK):
        left = tl.load(a + m[:, None] * (K // A_PACK) + k // A_PACK + tl.arange(0, BK // A_PACK)[None, :])
        right = tl.load(b + n[None, :] * (K // B_PACK) + k // B_PACK + tl.arange(0, BK // B_PACK)[:, None])
        run = k // RUN + tl.arange(0, BK // RUN)[None, :]
        of_left = tl.load(a_scales + m[:, None] * (K // RUN) + run)
        of_right = tl.load(b_scales + n[:, None] * (K // RUN) + run)
        total = tl.dot_scaled(left, of_left, A, right, of_right, B, total)
    tl.store(c + m[:, None] * N + n[None, :], total)


@triton.jit
def attention(
    q, k, v, out, length, scale,
    BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr, IS_CAUSAL: tl.constexpr, HAS_MAPS: tl.constexpr,
    SPECIALISES: tl.constexpr = False,
):  # fmt: skip
    head, start = tl.program_id(1) * length, tl.program_id(0) * BM
    m, n, d = start + tl.arange(0, BM), tl.arange(0, BN), tl.arange(0, D)
    mine = (head + m[:, None]) * D + d[None, :]
    query = q.load([head + start, 0]) if HAS_MAPS else tl.load(q + mine, m[:, None] < length, other=0.0)
    top, mass = tl.full((BM,), -float("inf"), tl.float32), tl.zeros((BM,), tl.float32)
    total = tl.zeros((BM, D), tl.float32)
    for first in tl.range(0, tl.minimum(start + BM, length) if IS_CAUSAL else length, BN, warp_specialize=SPECIALISES):
        theirs, exists = (head + first + n[:, None]) * D + d[None, :], first + n[:, None] < length
        key = k.load([head + first, 0]) if HAS_MAPS else tl.load(k + theirs, exists, other=0.0)
        is_seen = first + n[None, :] <= (m[:, None] if IS_CAUSAL else length - 1)
        score = tl.where(is_seen, tl.dot(query, key.T) * (scale * 1.4426950408889634), -1e6)
        higher = tl.maximum(top, tl.max(score, 1))
        weight, fade = tl.exp2(score - higher[:, None]), tl.exp2(top - higher)
        top, mass = higher, mass * fade + tl.sum(weight, 1)
        value = v.load([head + first, 0]) if HAS_MAPS else tl.load(v + theirs, exists, other=0.0)
        total = tl.dot(weight.to(value.dtype), value, total * fade[:, None])
    result = (total / mass[:, None]).to(query.dtype)
    if HAS_MAPS:
        out.store([head + start, 0], result)
    else:
        tl.store(out + mine, result, m[:, None] < length)
