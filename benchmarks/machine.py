"""What the figures were measured on, and the most that one of its cores can do in float32."""

import os
import platform
import re
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_info

from benchmarks.affinity import ONE_CORE, on_cores
from benchmarks.harness import seconds_of

SIDE, TRIES = 2304, 3


def peak() -> float:
    """Multiply-adds a second, in the best of several large matrix products."""
    a, b, product = np.random.default_rng(0).random((3, SIDE, SIDE), np.float32)
    with on_cores(ONE_CORE):
        return SIDE**3 / min(seconds_of(lambda: np.matmul(a, b, out=product)) for _ in range(TRIES))


def blas_pools(package: str) -> list[dict]:
    return [pool for pool in threadpool_info() if pool["user_api"] == "blas" and package in pool["filepath"]]


def blas_kernels(package: str) -> str:
    pools = blas_pools(package)
    return ", ".join(f"{pool['internal_api']} {pool['version']} for {pool.get('architecture')}" for pool in pools)


def processor() -> str:
    described = Path("/proc/cpuinfo")
    named = described.exists() and re.search(r"model name\s*: (.*)", described.read_text())
    return named[1] if named else platform.machine()


def main() -> None:
    import llvmlite.binding  # here, since peers import this module, and not all have Numba
    import numba

    from voronoid.kernels.cpu import TARGET

    target = numba.config.CPU_NAME or llvmlite.binding.get_host_cpu_name()
    integers = " and ".join(filter(None, (TARGET.pair_instruction, TARGET.byte_instruction))) or "no named instruction"
    print(
        f"\n{processor()}, {os.cpu_count()} cores, Python {platform.python_version()}. "
        f"NumPy {np.__version__} uses {blas_kernels('numpy')}. "
        f"Numba {numba.__version__} compiles for {target}, with {integers.replace('llvm.x86.', '')}."
    )
