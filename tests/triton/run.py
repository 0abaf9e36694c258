"""Compiles Triton kernels into a folder, and holds atomcheck's `verify` and `sim` to each.

A case passes if it is proved, and computes what NumPy does. A few have a race that Triton itself put there, and must be
refuted. Kernels that the folder has are not compiled again.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import movement
import products
import rows
from case import Array, Case
from document import write_document

CASES = {case.name: case for module in (products, rows, movement) for case in module.cases()}

# By the names of the cases. These are model-labelled, from reading the PTX.
RACES_OF_TRITON = {
    r"^(pointers|host_maps_f16)_.*_sm100_.*_c2$": "a pair frees tensor memory that the peer may still load from",
    r"^host_maps_persistent_tf32_64x16x16_ttt_sm100": "B is transposed into one buffer while the last MMA reads it",
}


def inputs_of(case: Case) -> dict[str, Array]:
    generator = np.random.default_rng(zlib.crc32(case.name.encode()))
    return {t.name: t.fill(generator, t.shape).astype(t.dtype) for t in case.tensors if t.fill}


def widened(values: Array) -> Array:
    return values if values.dtype.kind == "u" else values.astype(np.int64 if values.dtype.kind == "i" else np.float64)


def faults_of_verify(command: list[str], case: Case) -> Iterator[str]:
    run = subprocess.run([*command, "--format=json", "--no-fixes"], capture_output=True, text=True)
    if run.returncode not in (0, 1, 3):
        yield f"verify exits with {run.returncode}: {(run.stderr or run.stdout).strip()}"
        return
    report = json.loads(run.stdout)
    causes = [f for f in report["findings"] if f["severity"] != "warning"]
    race = next((why for names, why in RACES_OF_TRITON.items() if re.search(names, case.name)), None)
    if race and not causes:
        yield f"{report['verdict']}, but {race}"
    elif race:
        yield from (f"{f['rule']} at line {f['line']}: {f['message']}" for f in causes if f["rule"] != "data-race")
    elif report["verdict"] != "proved":
        yield from (f"{report['verdict']}: {f['rule']} at line {f.get('line')}: {f['message']}" for f in causes)
        if not causes:
            yield f"{report['verdict']}: {[doubt['reason'] for doubt in report.get('doubts', [])]}"


def faults_of_sim(command: list[str], case: Case, inputs: dict[str, Array], scratch: Path) -> Iterator[str]:
    expected = case.reference(**{name: widened(values) for name, values in inputs.items()})
    saves = [f"--save={name}={scratch / name}.out" for name in expected]
    run = subprocess.run([*command, *saves], capture_output=True, text=True)
    if run.returncode:
        yield f"sim exits with {run.returncode}: {(run.stderr or run.stdout).strip()}"
        return
    for tensor in (t for t in case.tensors if t.name in expected):
        want = widened(np.asarray(expected[tensor.name]).astype(tensor.dtype)).reshape(tensor.shape)
        got = widened(np.fromfile(scratch / f"{tensor.name}.out", tensor.dtype)).reshape(tensor.shape)
        is_right = np.isclose(got, want, case.tolerance, case.tolerance) if case.tolerance else got == want
        if wrong := [tuple(at) for at in np.argwhere(~is_right).tolist()]:
            yield f"{tensor.name}{wrong[0]} is {got[wrong[0]]}, not {want[wrong[0]]}; {len(wrong)} are wrong"


def faults_of(case: Case, document: Path, atomcheck: str) -> list[str]:
    inputs = inputs_of(case)
    with tempfile.TemporaryDirectory() as directory:
        scratch = Path(directory)
        for name, values in inputs.items():
            (scratch / f"{name}.bin").write_bytes(values.tobytes())
        loads = {name: f"--load={name}={scratch / name}.bin" for name in inputs}
        given = [loads[tensor.name] for tensor in case.tensors if tensor.is_given]
        return [
            *faults_of_verify([atomcheck, "verify", str(document), *given], case),
            *faults_of_sim([atomcheck, "sim", str(document), *loads.values()], case, inputs, scratch),
        ]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--atomcheck", help="the program to check; without it the kernels are only compiled")
    parser.add_argument("--only", default="", metavar="REGEX", help="keeps the cases whose names match")
    options = parser.parse_args()
    options.folder.mkdir(parents=True, exist_ok=True)
    chosen = [case for name, case in CASES.items() if re.search(options.only, name)]
    failed = 0
    for case in chosen:
        document = options.folder / f"{case.name}.toml"
        if not document.exists():
            write_document(case, options.folder)
        faults = faults_of(case, document, options.atomcheck) if options.atomcheck else []
        failed += bool(faults)
        for fault in faults:
            print(f"{case.name}: {fault}", flush=True)
    print(f"{len(chosen) - failed} of {len(chosen)} {'passed' if options.atomcheck else 'compiled'}")
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
