"""A recording's scratch folder."""

from __future__ import annotations

import os

from .._notes import make_folder, write_settings
from ._errors import TraceError
from ._settings import Settings


def prepare_folder(output: str | None, settings: Settings) -> str:
    """Beside the output, so that a path that cannot be written fails before the program runs."""
    if output is not None and os.path.exists(output) and not os.path.isfile(output):
        raise TraceError(f"cannot write the trace to {output}: it is not a regular file")
    try:
        folder = make_folder(output and os.path.dirname(output))
        write_settings(folder, vars(settings))
    except OSError as error:
        place = f"the trace to {output}" if output else f"to {error.filename}"
        raise TraceError(f"cannot write {place}: {error.strerror}") from None
    return folder


def how_to_finish(folder: str, output: str) -> str:
    import shlex

    return f"`python -m {__package__}._collector {shlex.join([folder, output])}`"


def discard(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)
