"""Harsh conditions for a command. Each is a function that runs in its process before it starts."""

import ctypes
import os
import resource

_DROP_CAPABILITY, _IGNORE_PERMISSIONS = 24, 1


def small_machine():
    """Past 1.5 GB or a minute of processor time, a process dies."""
    resource.setrlimit(resource.RLIMIT_DATA, (1536 * 2**20,) * 2)
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))


def disk_full_at(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def ordinary_user():
    """Root gives up its right to ignore permissions."""
    if os.geteuid() == 0:
        assert ctypes.CDLL(None).prctl(_DROP_CAPABILITY, _IGNORE_PERMISSIONS, 0, 0, 0) == 0


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and "__pycache__" not in path.parts)
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}
