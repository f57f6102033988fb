"""For `report --own`, this module chooses each event's line again, from its stack."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from ...._native.tools.columns.batch import Batch
from ..._lines import is_in_packages
from .._formats.metadata import decode, encode

_FRAME = re.compile(r"((.*):-?\d+) ", re.DOTALL)  # and then the function


def _line_of(arguments: bytes, packages: Sequence[str]) -> bytes:
    """Return the innermost line that is in one of the packages, or was the program's own."""
    members = json.loads(decode(arguments) or "{}")
    line, stack = members.get("line") or "", members.get("stack")
    for frame in stack if isinstance(stack, list) else ():
        found = _FRAME.match(str(frame))
        if found and (found[1] == line or is_in_packages(found[2], packages)):
            return encode(found[1])
    return encode(str(line))


def with_own_lines(batches: Iterable[Batch], packages: Sequence[str]) -> Iterator[Batch]:
    """Yield the batches with their lines chosen again. They must have kept their arguments."""
    for batch in batches:
        memoryview(batch.columns["line"])[:] = batch.columns["arguments"]
        batch.translate("line", [_line_of(each, packages) for each in batch.arguments.keys()])  # noqa: SIM118
        yield batch
