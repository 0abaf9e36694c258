"""Kernels that work are proved, and compute what NumPy does."""

import re

import numpy as np
import pytest
import source

import atomcheck.triton
import run
from case import Tensor, integers

# One of each kind that Triton's tutorials have, and a gather. tests/triton/run.py goes through all the cases.
FAMILIAR = [
    "softmax_",
    "layer_norm_",
    "dropout_",
    "wrapping_",
    "host_maps_persistent_f16",
    "attention_.*causal",
    "gather_within",
]


@pytest.mark.parametrize("name", source.KERNELS)
def test_the_launches_of_the_kernel_corpus(name):
    launch, generator = source.KERNELS[name], np.random.default_rng(1)
    arrays = {}
    for tensor, (kind, shape, strides) in launch["tensors"].items():
        dtype = Tensor(tensor, kind, shape).dtype
        memory = np.zeros(max(extent * stride for extent, stride in zip(shape, strides, strict=True)), dtype)
        arrays[tensor] = np.lib.stride_tricks.as_strided(
            memory.view(f"u{dtype.itemsize}"), shape, [stride * dtype.itemsize for stride in strides]
        ).view(dtype)
        if tensor in launch["ranges"]:
            arrays[tensor][...] = integers(*launch["ranges"][tensor])(generator, shape)
    args, ensure = [], launch.get("ensure", "")
    for parameter, arg in zip(launch["function"].arg_names, launch["args"], strict=False):
        tensor = arg[0] if isinstance(arg, tuple) else arg
        args.append(
            atomcheck.triton.descriptor(arrays[tensor], arg[1]) if isinstance(arg, tuple) else arrays.get(arg, arg)
        )
        ensure = re.sub(rf"\b{tensor}\(", f"{parameter}(", ensure)

    checked = atomcheck.triton.check(launch["function"], arch=f"sm_{launch['sm']}", ensure=ensure or ())
    checked[launch["grid"]](
        *args, **launch["constants"], num_warps=launch["warps"], num_stages=launch["stages"]
    ).assert_ok()
    expected = launch["reference"](**{tensor: arrays[tensor].astype(np.float64) for tensor in launch["ranges"]})
    np.testing.assert_allclose(arrays[launch["output"]], expected, rtol=0, atol=launch.get("tolerance", 0))


@pytest.mark.parametrize("kind", FAMILIAR)
def test_kernels_like_the_tutorials(kind):
    case = next(case for name, case in run.CASES.items() if re.match(kind, name))
    assert [*run.faults_of(case)] == []
