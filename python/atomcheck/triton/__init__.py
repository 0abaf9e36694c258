"""Checks a Triton or Gluon kernel as it is launched, with no GPU.

report = atomcheck.triton.check(matmul, ensure="c(m,n) = a(m,k) * b(k,n)")[grid](a, b, c, M, N, K, BM=64)
report.assert_ok()
"""

import importlib.util

for _needed in ("numpy", "triton"):
    if importlib.util.find_spec(_needed) is None:
        raise ModuleNotFoundError(f"atomcheck.triton needs {_needed}: pip install 'atomcheck[triton]'", name=_needed)

from ._check import Checked, KernelReport, check  # noqa: E402
from ._symbolic import Symbolic, symbol  # noqa: E402
from ._tensor import HostTensor, descriptor, tensor  # noqa: E402

__all__ = ["Checked", "HostTensor", "KernelReport", "Symbolic", "check", "descriptor", "symbol", "tensor"]
