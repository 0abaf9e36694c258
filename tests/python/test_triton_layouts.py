"""Drawn layouts over threads, against Triton's own linear forms."""

import os
import random

import pytest
from triton._C.libtriton import gluon_ir, ir
from triton.experimental.gluon import language as gl

from atomcheck import Layout


def powers(draw, total_bits, rank):
    bits = [0] * rank
    for _ in range(total_bits):
        bits[draw.randrange(rank)] += 1
    return [1 << each for each in bits]


def blocked(draw, rank):
    return gl.BlockedLayout(
        powers(draw, draw.randrange(4), rank),
        powers(draw, 5, rank),
        powers(draw, 2, rank),
        draw.sample(range(rank), rank),
    )


def mma(draw, rank):
    if rank == 2 and draw.random() < 0.5:
        return gl.NVMMADistributedLayout([3, 0], [4, draw.choice([1, 2])], [16, draw.choice([16, 32, 64]), 16])
    return gl.NVMMADistributedLayout([2, 0], powers(draw, 2, rank), [1, 16, 8][-rank:])


def mfma(draw, rank):
    side = draw.choice([16, 32])
    tiles = [1, *powers(draw, draw.randrange(3), 2)][-rank:]
    return gl.amd.AMDMFMALayout(
        3, [side, side, 256 // side], draw.random() < 0.5, powers(draw, 2, rank), tiles_per_warp=tiles
    )


def wmma(draw, rank):
    version = draw.choice([1, 2, 3])
    return gl.amd.AMDWMMALayout(
        version, draw.random() < 0.5, powers(draw, 2, rank), [16, 16, 32 if version == 3 else 16]
    )


def operand(draw, rank):
    family = draw.choice([blocked, mma, mfma, wmma])
    parent = family(draw, rank)
    if family is wmma:
        return gl.DotOperandLayout(draw.randrange(2), parent, 16 if parent.version == 1 else 8)
    is_wgmma = family is mma and parent.version[0] == 3
    return gl.DotOperandLayout(
        0 if is_wgmma else draw.randrange(2), parent, 0 if family is blocked else draw.choice([2, 4])
    )


def sliced(draw, rank):
    return (
        gl.SliceLayout(draw.randrange(3), draw.choice([blocked, mma, mfma])(draw, 3))
        if rank == 2
        else blocked(draw, rank)
    )


@pytest.mark.parametrize("family", [blocked, mma, mfma, wmma, operand, sliced])
def test_a_family_is_read_as_triton_reads_it(family):
    context = ir.context()
    ir.load_dialects(context)
    builder = gluon_ir.GluonOpBuilder(context)
    for seed in range(int(os.environ.get("ATOMCHECK_CASES", 25))):
        draw = random.Random(seed)
        rank = draw.choice([2, 3])
        layout = family(draw, rank)
        extents = [16, 32, 64, 128]
        shape = [draw.choice([1, 2, 4]), draw.choice(extents), draw.choice(extents[:2] if rank == 3 else extents)][
            -rank:
        ]
        linear = builder.to_linear_layout(layout._to_ir(builder), shape)
        ours, theirs = Layout(layout, shape=shape), Layout(linear, shape=shape)
        assert ours.size == theirs.size, (layout, shape)
        assert all(ours(i) == theirs(i) for i in draw.choices(range(ours.size), k=40)), (layout, shape)
