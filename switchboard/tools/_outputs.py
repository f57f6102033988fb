"""Every tool writes a user's file by one rule.

A file appears whole or not at all. It replaces only an earlier output of its own kind, and takes
over that file's permissions.
"""

from __future__ import annotations

import os

from .._base.errors import ArgumentValueError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import BinaryIO


def is_free(path: str) -> bool:
    return not os.path.exists(path) or (os.path.isfile(path) and not os.path.getsize(path))


def check_output(path: str, kind: str, is_of_kind: Callable[[str], bool]) -> None:
    """Refuse a path that cannot or must not be written, before the work is done."""
    cause = None
    try:
        if os.path.exists(path) and not os.path.isfile(path):
            cause = "it is not a regular file"
        elif not is_free(path) and not is_of_kind(path):
            cause = f"that file is not a switchboard {kind}, and would be lost: choose another name"
        elif os.path.exists(path) and not os.access(path, os.W_OK):
            cause = "it is read-only"
        else:
            os.mkdir(probe := partial_of(path))
            os.rmdir(probe)
    except OSError as error:
        cause = error.strerror
    if cause:
        raise ArgumentValueError(f"cannot write the {kind} to {path}: {cause}")


def partial_of(path: str) -> str:
    """Return a new name for a hidden file that is to become `path`."""
    folder = os.path.dirname(os.path.realpath(path))
    return os.path.join(folder, f".switchboard-{os.urandom(6).hex()}.partial")


def open_partial(partial: str, path: str) -> BinaryIO:
    """Open that hidden file. A folder that the program removed comes back."""
    os.makedirs(os.path.dirname(partial), exist_ok=True)
    mode = os.stat(path).st_mode & 0o666 if os.path.exists(path) else 0o666
    return open(partial, "xb", opener=lambda name, flags: os.open(name, flags, mode))


def publish(partial: str, path: str) -> None:
    """Give the hidden file its name. A link stays, and the file that it points to is replaced."""
    import shutil
    from contextlib import suppress

    if os.path.exists(path := os.path.realpath(path)):
        before = os.stat(path)
        for owner in before.st_uid, -1:  # Only root can keep another's ownership.
            with suppress(PermissionError):
                os.chown(partial, owner, before.st_gid)
                break
        times = os.stat(partial)
        shutil.copystat(path, partial)  # which copies an access list too
        os.utime(partial, ns=(times.st_atime_ns, times.st_mtime_ns))
    os.replace(partial, path)
