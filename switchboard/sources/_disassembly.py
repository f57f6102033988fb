"""This module gets machine code as text from a vendor's disassembler."""

import re
import subprocess
from collections.abc import Sequence

import attrs

from .._base.errors import SourceError

_SECONDS = 60


@attrs.frozen
class ListingLine:
    text: str
    line: str | None


def disassemble(
    command: Sequence[str], instruction: str, line: str, section: str | None = None
) -> dict[int, ListingLine]:
    """Run a disassembler, and return the instructions by address.

    The patterns capture an address and its text, and the file and number of a source line.

    `section` is for a listing whose addresses start again at each `.section`.
    """
    try:
        done = subprocess.run(
            command, capture_output=True, text=True, errors="replace", timeout=_SECONDS,
            stdin=subprocess.DEVNULL,
        )  # fmt: skip
    except (OSError, subprocess.TimeoutExpired) as error:
        raise SourceError(f"{command[0]} is needed for the disassembly: {error}") from None
    if done.returncode:
        raise SourceError(f"{command[0]} failed: {done.stderr.strip()}")
    listing, source, is_wanted = {}, None, section is None
    for row in done.stdout.splitlines():
        if section and (found := re.match(r"\s*\.section\s+([^,]+),", row)):
            is_wanted, source = found[1] == section, None
        elif is_wanted and (found := re.match(instruction, row)):
            listing[int(found[1], 16)] = ListingLine(" ".join(found[2].split()), source)
        elif re.match(r"[0-9a-f]+ <", row):  # a function begins, which may have no lines
            source = None
        elif found := re.match(line, row):
            source = f"{found[1]}:{found[2]}"
    return listing
