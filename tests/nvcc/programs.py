"""The variants of tests/data/programs, and what their allocations mean."""

import json
import re
from dataclasses import dataclass, field
from pathlib import Path

FOLDER = Path(__file__).resolve().parents[1] / "data" / "programs"


@dataclass(frozen=True)
class Variant:
    file: str
    defines: list[str]
    why: str = "correct"
    arch: str = "sm_90a"
    args: list[str] = field(default_factory=list)
    rules: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    h100: list[str] = field(default_factory=list)

    @property
    def name(self) -> str:
        return re.sub(r"\W+", "_", "_".join([Path(self.file).stem, *self.defines, *self.args])).lower()


@dataclass(frozen=True)
class Meaning:
    # Type and layout, in the order of allocation. All are row-major, as `--load` takes them. The output is `Out`.
    tensors: dict[str, tuple[str, str]]
    ensure: list[str] = field(default_factory=list)
    table: str | None = None  # It steers addresses.


def rows(count: int, length: int, pitch: int | None = None) -> str:
    return f"({count},{length}):({pitch or length},1)"


def product(out: str, m: int, n: int, k: int, pitch: int | None = None) -> Meaning:
    operands = {"B": ("f16", rows(n, k, pitch)), "A": ("f16", rows(m, k, pitch))}
    return Meaning({"Out": (out, rows(m, n))} | operands, ["Out(m,n) = A(m,k) * B(n,k)"])


def cutlass_product(defines: list[str]) -> Meaning:
    m, n, k = 400, 272, 1040
    kind = next((ELEMENTS[define] for define in defines if define in ELEMENTS), "f16")
    if "MN_MAJOR=1" in defines:
        a, b, statement = rows(k, m), rows(k, n), "Out(m,n) = A(k,m) * B(k,n)"
    else:
        a, b, statement = rows(m, k), rows(n, k), "Out(m,n) = A(m,k) * B(n,k)"
    tensors = {"Out": ("f16", rows(m, n)), "B": (kind, b), "A": (kind, a), "Workspace": ("u8", "1:1")}
    return Meaning(tensors, [statement])


def meaning_of(variant: Variant) -> Meaning:
    match Path(variant.file).stem:
        case "ampere_gemm":
            return product("f32", *map(int, variant.args or ["200", "128", "384"]))
        case "hopper_gemm":
            return product("f16", 200, 136, 256)
        case "cutlass_gemm":
            return cutlass_product(variant.defines)
        case "slice_panel_step":
            return product("f32", 64, 32, 128)
        case "unswizzled_rows":
            tensors = {"Out": ("f32", rows(64, 24)), "B": ("f16", rows(16, 24)), "A": ("f16", rows(64, 16))}
            return Meaning(tensors, ["Out(m,n) = A(m,k) * B(k,n)"])
        case "commit_after_wait":
            return Meaning({name: ("f32", rows(12, 512)) for name in ("Out", "In")})
        case "refill_without_fence":
            return Meaning({"Out": ("f32", "256:1"), "In": ("f32", rows(9, 256))})
        case "short_page_table":
            table = "s32", rows(3, 3 if variant.defines else 4)
            return Meaning({"Out": ("f32", rows(159, 32)), "Table": table, "Pool": ("f32", rows(208, 32))}, [], "Table")
        case "page_offset_wraps":
            tensors = {"Pool": ("f16", rows(262145, 16384)), "Out": ("f16", rows(3, 16384)), "Table": ("s32", "3:1")}
            return Meaning(tensors, ["Out(i,j) = Pool(Table(i),j)"], "Table")
        case other:
            raise ValueError(f"the allocations of {other} are not described")


ELEMENTS = {"ELEMENT=float_e4m3_t": "e4m3", "ELEMENT=tfloat32_t": "f32"}

# No GPU ran these.
MORE_OF_CUTLASS = [
    Variant("cutlass_gemm.cu", ["SM=100", "TILE_M=256"], arch="sm_100a"),
    Variant("cutlass_gemm.cu", ["ELEMENT=tfloat32_t", "MN_MAJOR=1"]),
    Variant("cutlass_gemm.cu", ["ELEMENT=float_e4m3_t"]),
    Variant(
        "cutlass_gemm.cu",
        ["CLUSTER_M=1", "MAINLOOP=KernelCpAsyncWarpSpecializedCooperative"],
        "plain stores zero the end of K, and wgmma reads them with no proxy fence",
        rules=["proxy-fence"],
    ),
]


def variants() -> list[Variant]:
    listed = json.loads((FOLDER / "expected.json").read_text())
    known = Variant.__dataclass_fields__
    return [Variant(**{key: entry[key] for key in entry if key in known}) for entry in listed] + MORE_OF_CUTLASS
