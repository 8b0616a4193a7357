"""The tile and the instruction that suit the CPU that Numba compiles for."""

from typing import NamedTuple

from numba.core.registry import cpu_target

LANES = 16
"""Components in a vector on every CPU. LLVM spreads them over as many registers as it takes."""


class Target(NamedTuple):
    """A tile of rows x panel running sums must stay in registers."""

    rows: int
    panel: int
    pair_instruction: str | None  # multiplies int16 and adds neighbours; None where LLVM finds the best by itself
    pair_lanes: int  # how many sums that gives
    byte_instruction: str | None = None  # the same for int8, with as many lanes; None where int8 would gain nothing

    @property
    def sums_bytes_in_int16(self) -> bool:
        """VNNI adds four products into an int32. The older instruction adds two into each half of one."""
        return "vpdpbusd" not in (self.byte_instruction or "")


def choose_target(triple: str, features: str) -> Target:
    enabled = features.split(",")
    if not triple.startswith("x86_64"):
        return Target(6, LANES, None, LANES)  # NEON: 24 of 32 registers
    if "+avx512bw" in enabled:
        for_bytes = "avx512.vpdpbusd.512" if "+avx512vnni" in enabled else "avx512.pmaddubs.w.512"
        return Target(8, 2 * LANES, "llvm.x86.avx512.pmaddw.d.512", 16, f"llvm.x86.{for_bytes}")  # 16 of 32
    if "+avx2" in enabled:
        for_bytes = "avx512.vpdpbusd.256" if "+avxvnni" in enabled else "avx2.pmadd.ub.sw"
        return Target(6, LANES, "llvm.x86.avx2.pmadd.wd", 8, f"llvm.x86.{for_bytes}")  # 12 of 16
    return Target(2, LANES, "llvm.x86.sse2.pmadd.wd", 4)  # 8 of 16


_triple, _, _features = cpu_target.target_context.codegen().magic_tuple()
TARGET = choose_target(_triple, _features)
TILE_ROWS, PANEL = TARGET.rows, TARGET.panel

RUN_WORDS = LANES if TARGET.sums_bytes_in_int16 else 4096
"""How many words of four bytes a running sum can take. With VNNI, that is a vector of any length."""
