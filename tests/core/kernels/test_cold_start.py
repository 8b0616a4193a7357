"""Each test compiles every kernel from nothing, which is slow, so each checks several things."""

import json
from pathlib import Path

import pytest
from llvmlite import binding

from tests.core.kernels import probe
from tests.core.kernels.sandbox import Sandbox

ON_X86 = binding.get_process_triple().startswith("x86_64")
HAS_AVX2 = ON_X86 and all(binding.get_host_cpu_features().get(feature) for feature in ("avx2", "fma"))


@pytest.fixture(scope="module")
def native_digests():
    return probe.digests()


def run_probe(sandbox, native_digests, *arguments, **variables):
    report = json.loads(sandbox.python("-m", probe.__name__, *arguments, **variables))
    assert Path(report["source"]).parent.samefile(sandbox.kernels)
    assert report["compiled later"] == []
    assert report["digests"] == native_digests
    return report


@pytest.mark.skipif(not HAS_AVX2, reason="this CPU cannot run AVX2 code")
def test_avx2_gives_the_same_bits(tmp_path, native_digests):
    report = run_probe(Sandbox(tmp_path), native_digests, NUMBA_CPU_NAME="x86-64", NUMBA_CPU_FEATURES="+avx2,+fma")
    assert "avx2" in report["instruction"]


def test_a_generic_cpu_gives_the_same_bits_where_no_cache_can_be_written(tmp_path, native_digests):
    sandbox = Sandbox(tmp_path)
    sandbox.forbid_caching()
    report = run_probe(sandbox, native_digests, NUMBA_CPU_NAME="generic")
    assert "sse2" in report["instruction"] if ON_X86 else report["instruction"] is None
    assert sandbox.cache_files() == []


def test_the_portable_kernels_give_the_same_bits_and_a_second_start_compiles_nothing(tmp_path, native_digests):
    sandbox = Sandbox(tmp_path)
    first, second = (run_probe(sandbox, native_digests, "--neon") for _ in range(2))
    assert first["instruction"] is None
    assert (first["compiled in warm-up"], second["compiled in warm-up"]) == (True, False)
    assert sandbox.cache_files()
