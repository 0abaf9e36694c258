"""What a launch may be given, and what is reported of one that is wrong."""

import inspect

import numpy as np
import pytest
import triton
import triton.language as tl
from triton.experimental import gluon
from triton.experimental.gluon import language as gl
from triton.experimental.gluon.language.nvidia.ampere import async_copy

import atomcheck
from atomcheck.triton import check, symbol, tensor


@triton.jit
def add(x, y, out, n, BLOCK: tl.constexpr, SLACK: tl.constexpr = 0):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    total = tl.load(x + i, i < n) + tl.load(y + i, i < n)
    tl.store(out + i, total, i < n + SLACK)  # the store


@triton.jit
def copy(x, out, n, BLOCK: tl.constexpr):
    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(x + i, i < n), i < n)


@triton.jit
def take(table, index, out, BLOCK: tl.constexpr):
    i = tl.arange(0, BLOCK)
    tl.store(out + i, tl.load(table + tl.load(index + i)))


@gluon.jit
def staged(x, out, WAITS: gl.constexpr):
    i = gl.arange(0, 512, layout=gl.BlockedLayout([4], [32], [4], [0]))
    tile = gl.allocate_shared_memory(gl.float32, [512], gl.SwizzledSharedLayout(1, 1, 1, [0]))
    async_copy.async_copy_global_to_shared(tile, x + i)
    async_copy.commit_group()
    if WAITS:
        async_copy.wait_group(0)
    gl.store(out + i, tile.load(i.type.layout))


def blocks_of(n):
    return lambda meta: (triton.cdiv(n, meta["BLOCK"]),)


def ramp(n):
    return np.arange(n, dtype=np.float32)


class OnlyDlpack:
    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@pytest.mark.parametrize("wrap", [np.asarray, OnlyDlpack])
def test_vector_add_writes_its_output_in_place(wrap):
    x, y, out = ramp(1000), ramp(1000) * 2, np.zeros(1000, np.float32)
    report = check(add, arch="sm_80")[blocks_of(1000)](wrap(x), wrap(y), wrap(out), 1000, BLOCK=256)
    assert report.ok and report.has_run and np.array_equal(out, x + y)
    assert atomcheck.verify(report.document).ok


def test_a_finding_points_at_the_python_line():
    report = check(add)[(4,)](ramp(1000), ramp(1000), ramp(1000), 1000, BLOCK=256, SLACK=1)
    lines, first = inspect.getsourcelines(add.fn)
    finding = report.errors[0]
    assert finding.rule in ("out-of-bounds", "uninitialized-read") and finding.source.file == __file__
    assert "# the store" in lines[finding.source.line - first]
    assert f"test_triton_launches.py:{finding.source.line}" in repr(report)


def test_it_is_specialised_as_a_launch_would_be():
    aligned, shifted = ramp(1025)[:1024], ramp(1025)[1:]
    assert "ld.global.v4" in check(copy)[(1,)](aligned, ramp(1024), 1024, BLOCK=1024).ptx
    report = check(copy, ensure="out(i) = x(i)")[(1,)](shifted, ramp(1024), 1024, BLOCK=1024)
    assert report.ok and "ld.global.v4" not in report.ptx


def test_arguments_that_overlap_race():
    memory = ramp(2048)
    assert check(copy)[(4,)](memory[:1024], memory[1024:], 1024, BLOCK=256).ok
    assert check(copy)[(4,)](memory[:1024], memory[512:1536], 1024, BLOCK=256).errors[0].rule == "data-race"


def test_arrays_in_each_others_gaps_may_race():
    @triton.jit
    def spread(x, out, STRIDE: tl.constexpr):
        i = tl.program_id(0) * 32 + tl.arange(0, 32)
        tl.store(out + 2 * i, tl.load(x + STRIDE * i))

    memory = ramp(128)
    assert check(spread, ensure="out(i) = x(i)")[(2,)](memory[::2], memory[1::2], STRIDE=2).ok
    assert np.array_equal(memory[::2], memory[1::2])
    assert check(spread)[(2,)](memory[::2], memory[1::2], STRIDE=1).errors[0].rule == "data-race"


def test_what_ensure_cannot_follow_stays_undecided():
    report = check(copy, ensure="out(i) = x(i)")[(1,)](ramp(64) > 3, np.zeros(64, bool), 64, BLOCK=64)
    assert report.verdict == "undecided"


def test_a_proof_names_the_sizes_that_get_other_code():
    n = symbol("n", 50)
    report = check(copy)[(triton.cdiv(n, 64),)](tensor(ramp(50), [n]), tensor(ramp(50), [n]), n, BLOCK=64)
    assert report.ok and "n <= 2147483647" in report.assumptions and "multiple of 16" in str(report)


def test_a_tile_smaller_than_its_block_may_be_changed_in_place():
    x = ramp(32)
    report = check(add)[(2,)](x, x, x, 32, BLOCK=16)
    assert report.ok and any("never used" in words for words in report.assumptions)
    assert np.array_equal(x, 2 * ramp(32))
    assert check(add, strict=True)[(2,)](x, x, x, 32, BLOCK=16).errors[0].rule == "data-race"


def test_each_configuration_is_checked():
    configs = [triton.Config({"BLOCK": 256, "SLACK": slack}) for slack in (0, 8)]
    tuned = triton.autotune(configs, key=["n"])(add)
    report = check(tuned)[blocks_of(1000)](ramp(1000), ramp(1000), ramp(1000), 1000)
    assert [each.verdict for each in report.configurations] == ["proved", "refuted"]
    assert not report.ok and "SLACK: 8" in report.configuration


def test_a_symbolic_size_finds_what_one_run_cannot():
    def launch(blocks):
        n = symbol("n", 1024, most=1 << 20)
        x, out = tensor(ramp(1024), [n]), tensor(np.zeros(1024, np.float32), [n])
        return check(copy, ensure="out(i) = x(i)")[(blocks(n),)](x, out, n, BLOCK=256)

    proved = launch(lambda n: triton.cdiv(n, 256))
    assert proved.ok and "n % 16 == 0" in proved.document
    assert launch(lambda n: (n + 127) // 256).errors[0].rule == "not-covered"


def test_what_host_code_decides_by_a_size_limits_the_proof():
    n = symbol("n", 512)
    report = check(copy, ensure="out(i) = x(i)")[(min(triton.cdiv(n, 256), 4),)](
        tensor(ramp(512), [n]), tensor(ramp(512), [n]), n, BLOCK=256
    )
    assert report.ok and any("4" in words for words in report.assumptions)


def test_a_table_of_indices_is_taken_as_given_or_within_bounds():
    table, index, out = ramp(100), np.arange(64, dtype=np.int32)[::-1].copy(), ramp(64)
    given = check(take)[(1,)](table, index, out, BLOCK=64)
    assert given.ok and any("index holds" in words for words in given.assumptions) and out[0] == 63
    assert check(take)[(1,)](table, tensor(index, values=(0, 99)), out, BLOCK=64).ok
    assert check(take)[(1,)](table, tensor(index, values=(0, 100)), out, BLOCK=64).errors[0].rule == "out-of-bounds"


def test_gluon_without_its_wait_is_refuted():
    checked = check(staged, arch="sm_80", ensure="out(i) = x(i)")
    assert checked[(1,)](ramp(512), ramp(512), WAITS=True).ok
    assert checked[(1,)](ramp(512), ramp(512), WAITS=False).errors[0].rule == "data-race"


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: check(print), TypeError, "triton.jit"),
        (lambda: check(copy, arch="gfx942"), ValueError, "NVIDIA"),
        (lambda: check(copy)[(1,)](ramp(4), BLOCK=4), TypeError, "out"),
        (lambda: check(copy)[(0,)](ramp(4), ramp(4), 4, BLOCK=4), ValueError, "empty"),
        (lambda: check(copy)[4](ramp(4), ramp(4), 4, BLOCK=4), TypeError, "grid"),
        (lambda: tensor(ramp(4), [5]), ValueError, "shape"),
    ],
)
def test_bad_arguments_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()
