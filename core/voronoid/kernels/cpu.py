"""The tile that fits the vector registers of the CPU that Numba compiles for."""

from numba.core.registry import cpu_target

LANES = 16
"""Components in a vector on every CPU. LLVM spreads them over as many registers as it takes."""


def choose_tile(triple: str, features: str) -> tuple[int, int]:
    """Return (inputs, neurons) such that all their running sums stay in registers."""
    enabled = features.split(",")
    if "+avx512f" in enabled:
        return 8, 2 * LANES  # 16 of 32 registers
    if "+avx" in enabled or triple.startswith(("aarch64", "arm64")):
        return 6, LANES  # AVX2: 12 of 16 registers; NEON: 24 of 32
    return 2, LANES


_triple, _, _features = cpu_target.target_context.codegen().magic_tuple()
TILE_ROWS, PANEL = choose_tile(_triple, _features)
