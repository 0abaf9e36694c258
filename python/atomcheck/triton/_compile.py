"""Triton's compiler as far as PTX, with no driver."""

import contextlib
import re
import threading
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.experimental.gluon._runtime import GluonASTSource
from triton.runtime import driver
from triton.runtime.jit import create_function_from_signature

_WARP_LANES = 32
_compiling = threading.Lock()


@dataclass(frozen=True)
class Compiled:
    ptx: str
    metadata: Mapping[str, Any]


@dataclass(frozen=True)
class Specialisation:
    """What a launch decides of the code: each parameter's type, and what it is promised to be a multiple of."""

    types: Mapping[str, Any]
    divisors: Mapping[tuple[int, ...], int]  # By the parameter's number, and the place within a tuple.
    source: Any
    options: Any

    @property
    def key(self) -> tuple[str, str]:
        return self.source.hash(), repr(self.options)


def target_of(arch: str) -> Any:
    if not isinstance(arch, str) or not (match := re.fullmatch(r"sm_?(\d+)[af]?", arch)):
        raise ValueError(f"arch must be one of NVIDIA's, such as 'sm_90a', not {arch!r}")
    return GPUTarget("cuda", int(match[1]), _WARP_LANES)


def arch_of(target: Any) -> str:
    """From Hopper on, Triton compiles for just that generation."""
    return f"sm_{target.arch}{'a' if target.arch >= 90 else ''}"


@contextlib.contextmanager
def _as_current(target: Any) -> Iterator[None]:
    """A kernel may ask the driver what it is compiled for."""
    with _compiling:
        before = driver._active
        driver.set_active(SimpleNamespace(get_current_target=lambda: target))
        try:
            yield
        finally:
            driver.set_active(before)


def specialise(
    kernel: Any, target: Any, arguments: Mapping[str, object], options: Mapping[str, object]
) -> Specialisation:
    backend = make_backend(target)
    # With a version of PTX, Triton does not ask ptxas for one.
    keywords = {"debug": kernel.debug, "ptx_version": 90 if target.arch == 110 else 88, **options, **arguments}
    bound = create_function_from_signature(kernel.signature, kernel.params, backend)(**keywords)
    parsed, types, constants, attributes = kernel._pack_args(backend, keywords, *bound)
    source = (GluonASTSource if kernel.is_gluon() else ASTSource)(kernel, types, constants, attributes)
    divisors = {path: dict(given).get("tt.divisibility", 1) for path, given in attributes.items()}
    return Specialisation(types, divisors, source, parsed)


def compile_to_ptx(specialised: Specialisation, target: Any) -> Compiled:
    backend, source, options = make_backend(target), specialised.source, specialised.options
    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    del stages["cubin"]
    metadata = dict(options.__dict__)
    with _as_current(target):
        lowerings = backend.get_codegen_implementation(options)
        module = source.make_ir(target, options, lowerings, backend.get_module_map(), context)
        for stage in stages.values():
            module = stage(module, metadata)
    return Compiled(module, metadata)
