"""A Python emit's objects as short JSON. This runs inside the traced program."""

import json
import math
import reprlib
from itertools import islice

import attrs

_ITEMS, _LEVELS, _CHARACTERS = 16, 3, 200
_LIMIT = 60_000  # bytes; a record holds no more


def plain(value: object, levels: int = _LEVELS) -> object:
    """An array gives its type and shape only: its values may be on a device."""
    if isinstance(value, str):
        return value[:_CHARACTERS]
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if value is None or (isinstance(value, int) and value.bit_length() <= 64):
        return value
    if hasattr(value, "shape") and hasattr(value, "dtype"):
        return f"{value.dtype}{list(value.shape)}"
    if attrs.has(type(value)):
        value = attrs.asdict(value, recurse=False)  # type: ignore[arg-type]
    if isinstance(value, dict | list | tuple) and not levels:
        return "..."
    if isinstance(value, dict):
        items = islice(value.items(), _ITEMS)
        return {str(plain(key, 0)): plain(item, levels - 1) for key, item in items}
    if isinstance(value, list | tuple):
        return [plain(item, levels - 1) for item in value[:_ITEMS]]
    return reprlib.repr(value)


def summarize(data: object, result: object, error: BaseException | None) -> bytes:
    fields: dict[str, object] = {}
    for name, value in (("data", data), ("result", result)):
        if value is not None:
            try:
                fields[name] = plain(value)
            except Exception:  # the program's own objects may raise anything
                fields[name] = f"<{type(value).__name__}>"
    if error is not None:
        fields["error"] = type(error).__name__
    text = json.dumps(fields).encode()
    return text if len(text) < _LIMIT else json.dumps(dict.fromkeys(fields, "...")).encode()
