"""A candidate is a file of other code for a kernel, which must take the same parameters."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

import attrs

from switchboard import ArgumentTypeError, ArgumentValueError, LimitError

from ...sources.device import Argument, Parameter
from ._types import ArgumentType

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


def check_parameters(
    arguments: Sequence[Argument], old: Sequence[Parameter], new: Sequence[Parameter]
) -> None:
    """Raise unless a kernel with the new parameters can take what the old one was given."""
    if len(new) != len(arguments):
        raise ArgumentValueError(
            f"its parameter list is different: it has {len(new)}, and the original {len(arguments)}"
        )
    for at, (argument, was, now) in enumerate(zip(arguments, old, new, strict=True)):
        is_null = argument.size == 8 and not any(argument.value) and was.kind is None
        if now.kind not in (None, argument.kind, was.kind) and not (
            is_null and now.kind == "buffer"
        ):
            shown = f"a {now.kind}, and the original's a {argument.kind}"
        elif now.size not in (None, argument.size):
            shown = f"{now.size} bytes, and the original's {argument.size}"
        elif _differ(was, now):
            shown = f"of {now.type}, and the original's of {was.type}"
        else:
            continue
        raise ArgumentValueError(f"its parameter list is different: parameter {at} is {shown}")


def _differ(was: Parameter, now: Parameter) -> bool:
    """Return whether two parameters' types are known to differ.

    A typedef says nothing, and a buffer may be read as vectors of its elements.
    """
    old, new = ArgumentType.of_c(was.type), ArgumentType.of_c(now.type)
    return bool(old and new) and (old != new or (now.kind == "value" and was.type != now.type))
