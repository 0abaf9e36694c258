import signal
import threading
import time
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

import atomcheck
from atomcheck import Atom, Copy, Document, Global, Registers, Shared, TensorMap, TmaLoad, Wait

ROOT = Path(__file__).parents[2]
ENDLESS = """
global.A = { layout = "1:1", type = "u32" }
[kernel]
grid = [1]
block = [1]
args = ["A"]
ptx = '''.version 8.0
.target sm_80
.address_size 64
.visible .entry spin(.param .u64 a) {
  .reg .b64 p;
  .reg .b32 v;
  ld.param.u64 p, [a];
again:
  ld.global.u32 v, [p];
  bra again;
}'''
"""


def operand_a(**more):
    return Registers(mma="SM80_16x8x16_F32F16F16F32_TN", operand="A", type="f16", warps=(2, 2, 1), **more)


def test_a_path_and_its_text_give_one_typed_report():
    path = ROOT / "examples/padded_rows.toml"
    for report in (atomcheck.verify(path), atomcheck.verify(str(path)), atomcheck.verify(path.read_text())):
        assert report.verdict == "refuted" and not report.ok and not report
        finding = report.findings[0]
        assert (finding.rule, finding.line, finding.witness["thread"]) == ("misaligned", 3, 1)
        assert atomcheck.verify(finding.fixes[0].document).ok
    assert "error[misaligned] at line 3" in repr(report)
    with pytest.raises(AssertionError, match="pad the stride"):
        report.assert_ok()


def test_a_kernel_has_its_source_line():
    finding = atomcheck.verify(ROOT / "examples/kernels/transpose.toml").findings[0]
    assert (finding.rule, finding.source.line) == ("data-race", 11)


def test_a_copy_needs_no_toml():
    def load(pitch):
        return atomcheck.verify(
            Copy(Shared(atomcheck.Layout((32, 16), (pitch, 1)), "f16"), operand_a(), "SM75_U32x4_LDSM_N")
        )

    assert load(24).ok and load(24).steps[0].wavefronts == 4
    assert [finding.rule for finding in load(20).errors] == ["misaligned"]


def test_an_atom_needs_no_toml():
    def traits(dst):
        return Atom(instruction="ldmatrix.sync.aligned.m8n8.x2.shared.b16", src="((16,2),128):((128,0),1)", dst=dst)

    assert atomcheck.verify(traits("(32,(32,2)):(32,(1,1024))")).ok
    assert atomcheck.verify(traits("(32,(32,2)):(64,(1,32))")).errors[0].rule == "wrong-route"
    assert "<svg" in Atom("SM75_U32x4_LDSM_N")._repr_svg_()


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_a_tensor_map_is_proved_and_run(dtype):
    kind = "f16" if dtype is np.float16 else "bf16"
    matrix, tile = (
        Global("(64,128):(128,1)", kind, name="B"),
        Shared("Sw<3,3,3> o (64,64):(64,1)", kind, align=1024, name="s"),
    )
    steps = [TmaLoad(TensorMap(matrix, (64, 64), swizzle="128B"), tile, at=(0, 64)), Wait(8192)]
    assert atomcheck.verify(steps).ok
    values = np.random.default_rng(1).integers(-99, 99, (128, 64)).astype(dtype).T
    result = atomcheck.simulate(steps, load={"B": values}, save=["s"])["s"]
    assert result.dtype == dtype and np.array_equal(result, values[:, 64:])
    with pytest.raises(atomcheck.SimulationError):
        atomcheck.simulate([steps[0], Wait(8200)])
    assert atomcheck.verify(TensorMap(matrix, (64, 128), swizzle="128B")).errors[0].rule == "tma-swizzle-span"


def test_symbols_are_open_unless_set():
    copy = Copy(
        Global("(64,64):(ld,1)", "f16"),
        Shared("(64,64):(64,1)", "f16"),
        "cp.async.cg.shared.global",
        threads="(16,8):(8,1)",
        values=(1, 8),
    )
    document = Document([copy], symbols={"ld": "?"}, assume=["ld >= 64"])
    assert atomcheck.verify(document).errors[0].holds_if == ("ld % 8 == 0",)
    assert atomcheck.verify(document, symbols={"ld": 72}).ok


def test_suggestions_are_proved_and_ranked():
    found = atomcheck.suggest(Shared("(64,64):(64,1)", "f16"), operand_a(shape=(64, 64)))
    assert found.ways[0].cute_atoms == ("SM75_U32x4_LDSM_N",)
    assert all(atomcheck.verify(way.document, fixes=False).ok for way in found.ways)
    assert "Sw<3,3,3>" in found.swizzle.summary


def test_names_stay_text_in_a_notebook():
    page = atomcheck.verify('type = "f16"\nshared.s = "(8,8):(1,1)"  # <script>')._repr_html_()
    assert "<svg" in page and "<script>" not in page


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: atomcheck.verify("no_such_file.toml"), FileNotFoundError, "no_such_file"),
        (lambda: atomcheck.verify(3), TypeError, "not int"),
        (lambda: atomcheck.verify('type = "f16"\nshared.s = "(8"'), atomcheck.InputError, ":2: "),
        (lambda: atomcheck.verify("SM75_U32x4_LDSM_N", symbols={"n": 1.5}), TypeError, "integer"),
        (lambda: atomcheck.verify("SM75_U32x4_LDSM_N", time_limit=0), ValueError, "time_limit"),
        (lambda: atomcheck.simulate(ROOT / "examples/fragment_load.toml", load={"sA": [1]}), TypeError, "NumPy"),
        (lambda: atomcheck.simulate(ROOT / "examples/fragment_load.toml", save="x"), atomcheck.InputError, "x"),
        (
            lambda: atomcheck.simulate(ROOT / "examples/fragment_load.toml", load={"sA": np.zeros(3, "f2")}),
            atomcheck.InputError,
            "sA",
        ),
    ],
)
def test_bad_arguments_name_their_cause(call, error, words):
    with pytest.raises(error, match=words):
        call()


@pytest.mark.parametrize(
    "command", [lambda: atomcheck.verify(ENDLESS, time_limit=3000), lambda: atomcheck.simulate(ENDLESS)]
)
def test_another_thread_runs_meanwhile_and_ctrl_c_stops_it(command):
    def interrupt():
        time.sleep(0.3)
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        threading.Thread(target=interrupt).start()
        command()
    signal.signal(signal.SIGINT, before)
    assert atomcheck.verify("SM75_U32x4_LDSM_N").ok
