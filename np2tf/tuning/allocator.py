"""`np2tf.keep_memory`."""

from __future__ import annotations

import ctypes
import platform

# mallopt's parameters M_TRIM_THRESHOLD, M_TOP_PAD and M_MMAP_THRESHOLD. The last is the most that glibc accepts.
_SETTINGS = {-1: 1 << 30, -2: 256 << 20, -3: 32 << 20}


def keep_memory() -> bool:
    """Stop the C allocator from handing freed tensors back to the kernel, only to fault them in for the next batch.

    It affects the whole process, which then holds on to up to a gigabyte more. Gives False, having changed nothing,
    where the allocator is not glibc's.
    """
    if platform.libc_ver()[0] != "glibc":
        return False
    mallopt = ctypes.CDLL(None).mallopt
    return all([mallopt(parameter, value) == 1 for parameter, value in _SETTINGS.items()])  # noqa: C419 (sets them all)
