"""This module reads sizes and times as people type them."""

import re

from .._base.errors import ArgumentValueError

_BYTES = {"": 1, "k": 1 << 10, "m": 1 << 20, "g": 1 << 30, "t": 1 << 40}
_NS = {"ms": 10**6, "s": 10**9, "m": 60 * 10**9, "min": 60 * 10**9, "h": 3600 * 10**9}
_NUMBER = r"\s*([0-9]{1,15}(?:\.[0-9]*)?|\.[0-9]+)\s*"


def as_bytes(size: str | int) -> int:
    if type(size) is int:
        return size
    if found := re.fullmatch(_NUMBER + r"([kmgt]?)(?:i?b)?\s*", str(size).lower()):
        return int(float(found[1]) * _BYTES[found[2]])
    raise ArgumentValueError(f"a size is written as in 64M or 1G, not as {size!r}")


def as_ns(time: str) -> int:
    found = re.fullmatch(_NUMBER + r"(ms|s|m|min|h)\s*", time.lower())
    if not found:
        raise ArgumentValueError(f"a time is written as in 500ms, 30s, 5m or 2h, not as {time!r}")
    if not 10**6 <= (ns := int(float(found[1]) * _NS[found[2]])) <= 10**5 * _NS["h"]:
        raise ArgumentValueError(f"a time is from 1ms to 100000h, not {time!r}")
    return ns
