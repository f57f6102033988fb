"""Files of other code for a kernel."""

from __future__ import annotations

import os
from pathlib import Path

import attrs

from switchboard import ArgumentTypeError, ArgumentValueError, LimitError

MAX_BYTES = 1 << 30


@attrs.frozen(eq=False)
class Candidate:
    path: Path
    content: bytes


def read_code(path: str | os.PathLike[str]) -> Candidate:
    if not isinstance(path, str | os.PathLike):
        raise ArgumentTypeError(f"code is given as the path of a file, not {path!r}")
    file = Path(path)
    try:
        size = file.stat().st_size
        if not file.is_file() or not size:
            raise ArgumentValueError(f"{file} has no code: it is empty, or not a regular file")
        if size > MAX_BYTES:
            raise LimitError(f"{file} is larger than the limit of {MAX_BYTES >> 30} GiB")
        return Candidate(file, file.read_bytes())
    except OSError as error:
        raise ArgumentValueError(f"cannot read {str(file)[:200]}: {error.strerror}") from None
