"""How kernels are compiled and cached."""

import contextlib
import functools
import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import Any, cast

import numba
from numba.core.caching import FunctionCache, IndexDataCacheFile

from voronoid.kernels.pinning import type_of

# Kernels allocate nothing, so they do without reference counts, which would cost more than a small search.
# There is no fastmath: it would reorder sums and hide NaN.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}

_SOURCES = sorted(Path(__file__).parent.glob("*.py"))
_SOURCE_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).digest()


class _PackageCache(FunctionCache):
    """Goes stale when any kernel file changes too. Numba's own cache watches only the caller's file."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        stamp = _SOURCE_DIGEST + hashlib.sha256(Path(function.__code__.co_filename).read_bytes()).digest()
        self._cache_file = IndexDataCacheFile(self.cache_path, self._impl.filename_base, stamp)

    def is_empty(self) -> bool:
        with contextlib.suppress(Exception):
            return not self._cache_file._load_index()
        return True

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # a file that a power cut left short can fail to unpickle in many ways
            with contextlib.suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(Exception):  # a full disk or a damaged index costs only the next start
            super().save_overload(sig, data)


def entry[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel that Python calls. It releases the GIL, and is cached if any cache folder is writable."""
    compiled: Any = numba.njit(nogil=True, **_OPTIONS)(function)
    with contextlib.suppress(RuntimeError):
        compiled._cache = _PackageCache(function)
    return cast(F, compiled)


def awaits_caching(kernel: Any) -> bool:
    """Whether an `entry` could be cached, and has not been."""
    return isinstance(kernel._cache, _PackageCache) and kernel._cache.is_empty()


def fixed_entry[F: Callable[..., Any]](function: F) -> F:
    """An `entry` whose arguments always have the types of its first call, which is not checked again.

    Numba takes longer to work out the types of a model's arrays than a kernel takes to answer a hundred rows.
    """
    dispatcher: Any = entry(function)
    compiled = None

    @functools.wraps(function)
    def call(*args: Any) -> Any:
        nonlocal compiled
        if compiled is None:
            compiled = dispatcher.compile(tuple(map(type_of, args)))
        return compiled(*args)

    return cast(F, call)


def inner[F: Callable[..., Any]](function: F) -> F:
    """Compile a kernel that only other kernels call."""
    return cast(F, numba.extending.register_jitable(**_OPTIONS)(function))


def inline[F: Callable[..., Any]](function: F) -> F:
    """Like `inner`, for code that runs once a row, where passing the arrays would cost more than the work."""
    return cast(F, numba.extending.register_jitable(forceinline=True, **_OPTIONS)(function))
