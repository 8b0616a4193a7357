"""The accounts of memory, with a resident size that the test sets."""

import psutil
import pytest

from voronoid_proto.errors import LimitReached
from voronoid_service.limits import MIB
from voronoid_service.memory import Memory, capacity


def memory_at(resident):
    return Memory(1000 * MIB, lambda: resident * MIB)


def test_steps_under_way_count_together():
    memory = memory_at(900)
    with (
        memory.claim("the first", kept=60 * MIB),
        pytest.raises(LimitReached, match=r"the second needs 60\.0 MiB, and the server uses 960\.0 MiB"),
        memory.claim("the second", kept=60 * MIB),
    ):
        pass
    with memory.claim("the second", kept=100 * MIB):
        pass


def test_reads_may_use_a_tenth_more_and_small_ones_are_never_refused():
    with memory_at(1000).claim("a read", passing=100 * MIB), memory_at(5000).claim("a small read", passing=MIB):
        pass
    for size in ({"kept": 1}, {"passing": 101 * MIB}):
        with pytest.raises(LimitReached, match="--max-memory"), memory_at(1000).claim("a step", **size):
            pass


def test_only_a_lone_transfer_may_hold_more_than_a_tenth():
    memory = memory_at(0)
    with memory.transfer("the first") as grow_first, memory.transfer("the second") as grow_second:
        grow_first(500 * MIB)
        grow_second(MIB)
        with pytest.raises(LimitReached, match=r"the second needs 2\.0 MiB, and other transfers hold 500\.0 MiB"):
            grow_second(2 * MIB)
    grow_first(600 * MIB)  # its call has ended, so nothing would give this back
    with memory.transfer("the third") as grow:
        grow(500 * MIB)


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"memory.max": "1000"}, 1000),
        ("0::/", {"memory.max": "max"}, None),
        ("0::/a/b", {"a/memory.max": "1000", "a/b/memory.max": "2000", "c/memory.max": "1"}, 1000),
        ("5:cpu:/\n4:memory:/docker/1", {"memory/memory.limit_in_bytes": "1000"}, 1000),
        ("4:memory:/", {"memory/memory.limit_in_bytes": str(2**63 - 4096)}, None),
        (None, {}, None),
    ],
)
def test_capacity_is_the_lowest_limit_above_the_process(tmp_path, groups, files, expected):
    for name, text in (files | ({"groups": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert capacity(tmp_path / "groups", tmp_path) == (expected or psutil.virtual_memory().total)
