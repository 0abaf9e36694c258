"""A 1024-cubed f16 product through a Triton kernel's PTX, bit for bit, against OpenBLAS's sgemm on as many cores."""

import timeit
from pathlib import Path

import numpy as np

import atomcheck

SIZE = 1024
PTX = Path(__file__).parents[1] / "data/kernels/matmul_tma_sm90.ptx"
DOCUMENT = f"""
type = "f16"
symbols.N = {SIZE}
global = {{ A = "(N,N):(N,1)", B = "(N,N):(N,1)", C = "(N,N):(N,1)" }}
tensor_map.a = {{ tensor = "A", tile = [128, 64], swizzle = "128B" }}
tensor_map.b = {{ tensor = "B", tile = [64, 64], swizzle = "128B" }}
tensor_map.c = {{ tensor = "C", tile = [128, 64], swizzle = "128B" }}
[kernel]
file = "{PTX}"
grid = ["N / 128", "N / 128"]
block = [128]
shared_bytes = 98328
args = ["a", "N", "N", "N", 1, "b", "N", "N", "N", 1, "c", "N", "N", "N", 1, "N", 0, 0]
"""


def main():
    a, b = np.random.default_rng(1).standard_normal((2, SIZE, SIZE)).astype(np.float16)
    wide_a, wide_b = a.astype(np.float32), b.astype(np.float32)

    def simulated():
        return atomcheck.simulate(DOCUMENT, load={"A": a, "B": b}, save="C")["C"]

    own = min(timeit.repeat(simulated, number=1, repeat=3))
    baseline = min(timeit.repeat(lambda: wide_a @ wide_b, number=1, repeat=20))
    np.testing.assert_allclose(simulated(), wide_a @ wide_b, rtol=1e-3, atol=1e-3)
    print(f"sim {own * 1000:.0f} ms, sgemm {baseline * 1000:.1f} ms, {own / baseline:.1f} times as long")


if __name__ == "__main__":
    main()
