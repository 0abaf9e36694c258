"""Compiles a program, runs it against recorder.cu, and writes its launch as a document."""

import json
import os
import re
import shutil
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from programs import FOLDER, Variant, meaning_of

HERE = Path(__file__).resolve().parent
Call = dict[str, Any]

# By the numbers in cuda.h.
MAP_TYPES = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f64", "bf16", "f32_ftz", "tf32", "tf32_ftz"]
MAP_SWIZZLES = ["none", "32B", "64B", "128B", "128B_atom_32B"]
MAP_BYTES = 128


def compile_program(variant: Variant, folder: Path) -> None:
    """Leaves `program` and `kernel.ptx` in the folder."""
    toolchain = subprocess.check_output([HERE.parents[1] / "tools/environment.sh"], text=True).strip()
    host, virtual = f"{toolchain}/bin/x86_64-conda-linux-gnu-g++", variant.arch.replace("sm_", "compute_")
    includes = [f"-I{FOLDER}", f"-I{toolchain}/include", f"-I{toolchain}/targets/x86_64-linux/include"]
    recorder = folder.parent / "recorder.o"
    if not recorder.exists():
        subprocess.check_call([host, "-std=c++17", *includes, "-xc++", "-c", HERE / "recorder.cu", "-o", recorder])
    if not (folder / "program.o").exists():
        defines = [f"-D{name}" for name in ("NDEBUG", "CUTLASS_ENABLE_DIRECT_CUDA_DRIVER_CALL", *variant.defines)]
        flags = ["-std=c++17", "--expt-relaxed-constexpr", "-lineinfo", "-w", f"-arch={virtual}", f"-code={virtual}"]
        command = [f"{toolchain}/bin/nvcc", "-ccbin", host, *flags, *includes, *defines, "--keep", "-c"]
        with tempfile.TemporaryDirectory() as kept:
            subprocess.check_call([*command, FOLDER / variant.file, "-o", folder / "program.o"], cwd=kept)
            shutil.copy(next(Path(kept).glob("*.ptx")), folder / "kernel.ptx")
    subprocess.check_call([host, folder / "program.o", recorder, "-o", folder / "program"])


def parameter_sizes(ptx: str) -> Iterator[int]:
    (parameters,) = re.findall(r"\.entry [^(]*\((.*?)\)", ptx, re.DOTALL)
    for bits, count in re.findall(r"\.[bfsu](\d+) [^,\[]*(?:\[(\d+)\])?", parameters):
        yield int(bits) // 8 * int(count or 1)


def recorded_calls(variant: Variant, folder: Path) -> dict[str, list[Call]]:
    sizes = " ".join(map(str, parameter_sizes((folder / "kernel.ptx").read_text())))
    environment = os.environ | {"PARAMETER_BYTES": sizes}
    printed = subprocess.check_output([folder / "program", *variant.args], cwd=folder, env=environment, text=True)
    calls = defaultdict(list)
    for call in map(json.loads, printed.splitlines()):
        calls[call.pop("call")].append(call)
    return calls


def fields_of(data: bytes, pointers: dict[int, str]) -> Iterator[str]:
    """The layout of a struct is unknown, so it is cut into maps, pointers and plain words."""
    at = 0
    while at < len(data):
        word = data[at : at + 4]
        if word.startswith(b"map") and data[at : at + MAP_BYTES] == word * (MAP_BYTES // 4):
            text, size = f'"map{word[3]}"', MAP_BYTES
        elif at % 8 == 0 and (name := pointers.get(int.from_bytes(data[at : at + 8], "little"))):
            text, size = f'"{name}"', 8
        else:
            text, size = f'{{ value = {int.from_bytes(word, "little")}, type = "u32" }}', 4
        yield text
        at += size


def argument_of(data: bytes, pointers: dict[int, str]) -> str:
    fields = list(fields_of(data, pointers))
    return fields[0] if len(fields) == 1 else "[\n" + "".join(f"  {field},\n" for field in fields) + "]"


def keys_of(call: Call) -> list[str]:
    return [f"{key} = {json.dumps(value)}" for key, value in call.items()]


def write_document(variant: Variant, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    compile_program(variant, folder)
    calls, meaning = recorded_calls(variant, folder), meaning_of(variant)
    lines, pointers = [f'arch = "{variant.arch}"'], {}
    for number, (call, (name, (kind, layout))) in enumerate(
        zip(calls["allocate"], meaning.tensors.items(), strict=False)
    ):
        lines.append(f'global.{name} = {{ layout = "{layout}", type = "{kind}" }}')
        pointers[call["address"]] = name
        data = folder / f"{number}.bin"
        if data.stat().st_size == call["bytes"]:
            data.rename(folder / f"{name}.bin")
    if meaning.ensure:
        lines += keys_of({"ensure": meaning.ensure})
    for number, call in enumerate(calls["map"]):
        named = {"dtype": MAP_TYPES[call.pop("type")], "swizzle": MAP_SWIZZLES[call["swizzle"]]}
        lines += [f"\n[tensor_map.map{number}]", *keys_of(call | named | {"address": pointers[call["address"]]})]
    arguments = ", ".join(argument_of(bytes(call["bytes"]), pointers) for call in calls["argument"])
    lines += ["\n[kernel]", 'file = "kernel.ptx"', *keys_of(calls["launch"][0]), f"args = [{arguments}]\n"]
    (folder / "kernel.toml").write_text("\n".join(lines))
