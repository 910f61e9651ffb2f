"""Keeping a process's memory close to what it really uses, where the allocator is glibc's.

glibc holds on to freed memory for later small allocations, and a large one cannot reuse it. A run's
peak would then be the sum of its stages' needs, and not the largest of them.
"""

import ctypes
import platform

M_ARENA_MAX = -8  # This is the option's number in glibc's malloc.h.
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def release_freed_memory() -> None:
    """Return what earlier stages have freed to the system."""
    if _GLIBC:
        _GLIBC.malloc_trim(0)


def share_one_heap() -> None:
    """Let every thread reuse what the others free. This affects the whole process, for good."""
    if _GLIBC:
        _GLIBC.mallopt(M_ARENA_MAX, 1)
