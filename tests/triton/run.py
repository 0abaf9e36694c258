"""Launches Triton kernels through atomcheck.triton.

A case passes if it is proved, and computes what NumPy does. A few have a race that Triton itself put there, and must be
refuted.
"""

import argparse
import re
import sys
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import atomcheck.triton
import movement
import products
import rows
from case import Array, Case, Descriptor, Tensor

CASES = {case.name: case for module in (products, rows, movement) for case in module.cases()}

# By the names of the cases. These are model-labelled, from reading the PTX.
RACES_OF_TRITON = {
    r"^(pointers|host_maps_f16)_.*_sm100_.*_c2$": "a pair frees tensor memory that the peer may still load from",
    r"^host_maps_persistent_tf32_64x16x16_ttt_sm100": "B is transposed into one buffer while the last MMA reads it",
}


def widened(values: Array) -> Array:
    return (
        values.copy()
        if values.dtype.kind == "u"
        else values.astype(np.int64 if values.dtype.kind == "i" else np.float64)
    )


def over_parameters(statement: str, case: Case) -> str:
    """A descriptor has its tensor's modes in the order of memory."""
    for parameter, arg in zip(case.kernel.arg_names, case.args, strict=False):
        tensor = arg.tensor if isinstance(arg, Descriptor) else arg
        if not isinstance(tensor, Tensor):
            continue
        if isinstance(arg, Descriptor) and tensor.order == (1, 0):
            statement = re.sub(rf"\b{tensor.name}\((\w+),(\w+)\)", rf"{tensor.name}(\2,\1)", statement)
        statement = re.sub(rf"\b{tensor.name}\(", f"{parameter}(", statement)
    return statement


def launch(case: Case, arrays: dict[str, Array]) -> atomcheck.triton.KernelReport:
    def given(arg: object) -> object:
        if isinstance(arg, Descriptor):
            return atomcheck.triton.descriptor(
                arrays[arg.tensor.name].transpose(arg.tensor.order or range(len(arg.block))), arg.block
            )
        return arrays[arg.name] if isinstance(arg, Tensor) else arg

    target, ensure = case.target, [over_parameters(statement, case) for statement in case.ensure]
    checked = atomcheck.triton.check(case.kernel, arch=f"sm_{target.sm}", ensure=ensure, fixes=False)
    options = {"num_warps": target.warps, "num_stages": target.stages, "num_ctas": target.ctas}
    return checked[case.grid](*map(given, case.args), **case.constants, **options)


def faults_of(case: Case, documents: Path | None = None) -> Iterator[str]:
    generator = np.random.default_rng(zlib.crc32(case.name.encode()))
    arrays = {tensor.name: tensor.filled(generator) for tensor in case.tensors}
    expected = case.reference(**{t.name: widened(arrays[t.name]) for t in case.tensors if t.fill})
    report = launch(case, arrays)
    if documents:
        (documents / f"{case.name}.toml").write_text(report.document)
    if race := next((why for names, why in RACES_OF_TRITON.items() if re.search(names, case.name)), None):
        if {finding.rule for finding in report.errors} != {"data-race"}:
            yield f"{report!r}, but {race}"
    elif not report.ok:
        yield repr(report)
    for tensor in (t for t in case.tensors if t.name in expected):
        want = widened(np.asarray(expected[tensor.name]).astype(tensor.dtype)).reshape(tensor.shape)
        got = widened(arrays[tensor.name])
        is_right = np.isclose(got, want, case.tolerance, case.tolerance) if case.tolerance else got == want
        if wrong := [tuple(at) for at in np.argwhere(~is_right).tolist()]:
            yield f"{tensor.name}{wrong[0]} is {got[wrong[0]]}, not {want[wrong[0]]}; {len(wrong)} are wrong"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", metavar="REGEX", help="keeps the cases whose names match")
    parser.add_argument("--documents", type=Path, metavar="FOLDER", help="gets each launch, for `atomcheck gpu`")
    options = parser.parse_args()
    if options.documents:
        options.documents.mkdir(parents=True, exist_ok=True)
    chosen = [case for name, case in CASES.items() if re.search(options.only, name)]
    failed = 0
    for case in chosen:
        try:
            faults = [*faults_of(case, options.documents)]
        except atomcheck.InputError as error:
            faults = [str(error)]
        failed += bool(faults)
        for fault in faults:
            print(f"{case.name}: {fault}", flush=True)
    print(f"{len(chosen) - failed} of {len(chosen)} passed")
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
