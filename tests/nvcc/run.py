"""Compiles the CUDA programs of tests/data/programs into a folder, and holds atomcheck to their kernels.

A correct kernel must be proved, and one with a planted fault must break one of the expected rules. Where no hazard is
planted, `sim` must give the bytes that an H100 did. Kernels that the folder has are not compiled again.
"""

import argparse
import json
import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from capture import write_document
from programs import Variant, meaning_of, variants

# Every CUTLASS variant has the same inputs, and its sums are exact.
CUTLASS_HASH = "470bb90b"


def fnv1a(data: bytes) -> str:
    state = 2166136261
    for byte in data:
        state = (state ^ byte) * 16777619 & 0xFFFFFFFF
    return f"{state:08x}"


def is_scheduled_at_run_time(variant: Variant, report: dict[str, Any]) -> bool:
    reasons = [doubt["reason"] for doubt in report["doubts"]]
    return variant.arch == "sm_100a" and all("only one schedule" in reason for reason in reasons)


def faults_of_verify(variant: Variant, command: list[str], folder: Path) -> Iterator[str]:
    run = subprocess.run([*command, "--format=json", "--no-fixes"], cwd=folder, capture_output=True, text=True)
    if run.returncode not in (0, 1, 3):
        yield f"verify exits with {run.returncode}: {(run.stderr or run.stdout).strip()}"
        return
    report = json.loads(run.stdout)
    errors = [finding for finding in report["findings"] if finding["severity"] == "error"]
    warnings = {finding["rule"] for finding in report["findings"] if finding["severity"] == "warning"}
    yield from (f"there is no warning of {rule}" for rule in variant.warnings if rule not in warnings)
    if rules := ["wrong-element"] if variant.why.startswith("no hazard") else variant.rules:
        if not any(error["rule"] in rules for error in errors):
            yield f"{report['verdict']} with {sorted({error['rule'] for error in errors})}, and none of {rules}"
    # Blackwell's kernels ask for their tiles as they run, so that one run is no proof.
    elif errors or (report["verdict"] != "proved" and not is_scheduled_at_run_time(variant, report)):
        causes = [f"{error['rule']} at line {error.get('line')}: {error['message']}" for error in errors]
        yield from causes or [f"{report['verdict']}: {report.get('doubts')}"]


def faults_of_sim(variant: Variant, command: list[str], folder: Path) -> Iterator[str]:
    run = subprocess.run([*command, "--save=Out=-"], cwd=folder, capture_output=True)
    expected = variant.h100[0].split("hash=")[1] if variant.h100 else CUTLASS_HASH
    if not run.stdout:
        yield f"sim exits with {run.returncode}: {run.stderr.decode().strip()}"
    elif fnv1a(run.stdout) != expected:
        yield f"the output's hash is {fnv1a(run.stdout)}, not {expected}"


def faults_of(variant: Variant, folder: Path, atomcheck: str) -> Iterator[str]:
    meaning = meaning_of(variant)
    inputs = [name for name in meaning.tensors if name not in ("Out", "Workspace")]
    loads = {name: f"--load={name}={name}.bin" for name in inputs}
    table = [loads[meaning.table]] if meaning.table else []
    yield from faults_of_verify(variant, [atomcheck, "verify", "kernel.toml", *table], folder)
    # A pool of 8 GiB is not recorded.
    if not variant.rules and all((folder / f"{name}.bin").exists() for name in inputs):
        yield from faults_of_sim(variant, [atomcheck, "sim", "kernel.toml", *loads.values()], folder)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--atomcheck", type=Path, help="the program to check; without it the kernels are only compiled")
    parser.add_argument("--only", default="", metavar="REGEX", help="keeps the variants whose names match")
    options = parser.parse_args()
    chosen = [variant for variant in variants() if re.search(options.only, variant.name)]
    failed = 0
    for variant in chosen:
        folder = options.folder.resolve() / variant.name
        if not (folder / "kernel.toml").exists():
            write_document(variant, folder)
        faults = list(faults_of(variant, folder, str(options.atomcheck.resolve()))) if options.atomcheck else []
        failed += bool(faults)
        for fault in faults:
            print(f"{variant.name}: {fault}", flush=True)
    print(f"{len(chosen) - failed} of {len(chosen)} {'passed' if options.atomcheck else 'compiled'}")
    return 1 if failed or not chosen else 0


if __name__ == "__main__":
    sys.exit(main())
