"""This module tells a format by its name, and a trace by its content, before the program starts."""

from __future__ import annotations

import os

from ...._base.errors import ArgumentValueError
from ... import _outputs
from .._errors import TraceError

_BY_SUFFIX = {".pftrace": "perfetto", ".parquet": "parquet"}
_MARKER = b"switchboard_format"
_HEAD = 1 << 12  # bytes


def format_of(path: str | os.PathLike[str]) -> str:
    return _BY_SUFFIX.get(os.path.splitext(path)[1].lower(), "chrome")


def require(package: str, purpose: str) -> None:
    from importlib.util import find_spec

    if find_spec(package) is None:
        raise TraceError(f"{purpose} needs {package}: pip install 'callback-switchboard[sql]'")


def is_trace(path: str) -> bool:
    """Return whether the file has our marker where one of the formats puts it."""
    with open(path, "rb") as file:
        head = file.read(_HEAD)
        if head.startswith(b"PAR1"):  # Its last 8 bytes give the length of its footer.
            end = file.seek(max(os.path.getsize(path) - 8, 0))
            file.seek(max(end - min(int.from_bytes(file.read(4), "little"), 1 << 28), 0))
            return _MARKER in file.read()
    if head.startswith(b"\x1f\x8b"):
        import zlib

        try:
            head = zlib.decompressobj(31).decompress(head, _HEAD)
        except zlib.error:
            return False
    is_json = head.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"{") and b'"traceEvents"' in head
    return b'"%s"' % _MARKER in head if is_json else head[8:].startswith(_MARKER)


def check_output(path: str) -> None:
    """Raise TraceError if a trace cannot be written there, or must not be."""
    try:
        _outputs.check_output(path, "trace", is_trace)
    except ArgumentValueError as error:
        raise TraceError(str(error)) from None
    if format_of(path) == "parquet":
        require("pyarrow", "Parquet")
