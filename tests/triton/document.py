"""Compiles a case with no GPU, and says in a document how Triton's launcher would start it."""

import json
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from triton._C.libtriton import ir
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource, make_backend
from triton.runtime.jit import create_function_from_signature
from triton.tools.tensor_descriptor import TensorDescriptor

from case import Case, Descriptor, Tensor

Metadata = dict[str, Any]

# By the numbers in Triton's metadata.
MAP_TYPES = ["u8", "u16", "u32", "s32", "u64", "s64", "f16", "f32", "f32_ftz", "f64", "bf16"]
MAP_SWIZZLES = ["none", "32B", "64B", "128B"]


def compile_to_ptx(case: Case) -> tuple[str, Metadata, list[bool]]:
    """Also says of each argument whether it was compiled in, as an integer of 1 is."""
    target = GPUTarget("cuda", case.target.sm, 32)
    backend, kernel = make_backend(target), case.kernel
    args = [
        TensorDescriptor(arg.tensor, arg.shape, arg.strides, list(arg.block)) if isinstance(arg, Descriptor) else arg
        for arg in case.args
    ]
    keywords = dict(case.constants, num_warps=case.target.warps, num_stages=case.target.stages)
    keywords |= {"num_ctas": case.target.ctas, "ptx_version": 88}  # With a version, Triton asks no ptxas.
    bound = create_function_from_signature(kernel.signature, kernel.params, backend)(*args, **keywords)
    options, signature, constants, attributes = kernel._pack_args(backend, keywords, *bound)
    source = ASTSource(kernel, signature, constants, attributes)

    context = ir.context()
    ir.load_dialects(context)
    backend.load_dialects(context)
    lowerings = backend.get_codegen_implementation(options)
    module = source.make_ir(target, options, lowerings, backend.get_module_map(), context)
    stages: dict[str, Any] = {}
    backend.add_stages(stages, options, source.language)
    del stages["cubin"]
    metadata = dict(options.__dict__)
    for stage in stages.values():
        module = stage(module, metadata)
    return module, metadata, [kind == "constexpr" for kind in signature.values()]


def tensor_line(tensor: Tensor) -> str:
    shape, strides = (",".join(map(str, values)) for values in (tensor.shape, tensor.strides))
    return f'global.{tensor.name} = {{ layout = "({shape}):({strides})", type = "{tensor.type}" }}'


def table(name: str, **keys: object) -> Iterator[str]:
    yield f"\n[{name}]"
    yield from (f"{key} = {json.dumps(value)}" for key, value in keys.items())


def map_table(name: str, descriptor: Descriptor, chosen: Metadata) -> Iterator[str]:
    is_padded = chosen["fp4_padded"]
    *outer, inner = descriptor.shape
    return table(
        f"tensor_map.{name}",
        dtype="16U4_ALIGN16B" if is_padded else MAP_TYPES[chosen["elem_type"]],
        address=descriptor.tensor.name,
        dims=[inner * (2 if is_padded else 1), *reversed(outer)],
        strides=[stride * chosen["elem_size"] for stride in reversed(descriptor.strides[:-1])],
        box=chosen["block_size"][::-1],
        swizzle=MAP_SWIZZLES[chosen["swizzle"]],
    )


def write_document(case: Case, folder: Path) -> None:
    ptx, metadata, is_compiled_in = compile_to_ptx(case)
    tensors, ctas = case.tensors, case.target.ctas
    grid = [case.grid[0] * ctas, *case.grid[1:]]

    args: list[object] = []
    maps: list[str] = []
    chosen_maps = iter(metadata["tensordesc_meta"])
    for index, arg in enumerate(case.args):
        if isinstance(arg, Descriptor):
            sizes = [*arg.shape, *arg.strides]
            if chosen := next(chosen_maps, None):
                maps += map_table(f"map{index}", arg, chosen)
                args += [f"map{index}", *sizes]
            else:  # Before sm_90 a descriptor is a pointer, and a flag says whether it is padded with NaN.
                args += [arg.tensor.name, *sizes, 0, *sizes]
        elif not is_compiled_in[index]:
            args.append(arg.name if isinstance(arg, Tensor) else arg)
    scratch_bytes = metadata["global_scratch_size"] * math.prod(grid)
    if scratch_bytes:
        tensors.append(Tensor("Scratch", "u8", (scratch_bytes,)))

    launch = table(
        "kernel",
        file=f"{case.name}.ptx",
        grid=grid,
        block=[32 * metadata["num_warps"]],
        cluster=[ctas],
        shared_bytes=metadata["shared"],
        args=[*args, "Scratch" if scratch_bytes else 0, 0],
    )
    head = [f'arch = "sm_{case.target.sm}{"a" if case.target.sm >= 90 else ""}"', *map(tensor_line, tensors)]
    ensure = [f"ensure = {json.dumps(case.ensure)}"] if case.ensure else []
    (folder / f"{case.name}.ptx").write_text(ptx)
    (folder / f"{case.name}.toml").write_text("\n".join([*head, *ensure, *maps, *launch, ""]))
