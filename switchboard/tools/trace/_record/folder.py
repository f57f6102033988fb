"""A recording's scratch folder."""

from __future__ import annotations

import os

from ..._notes import make_folder, write_settings
from .._errors import TraceError
from .._formats.suffixes import check_output
from .settings import Settings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence


def prepare_folder(outputs: list[str], settings: Settings) -> str:
    """Beside the first output, where there is room for a trace."""
    for output in outputs:
        check_output(output)
    try:
        folder = make_folder(os.path.dirname(outputs[0]) if outputs else None)
        write_settings(folder, vars(settings))
        if settings.standby:
            from ...._native.tools.trace.requests import SIZE
            from .standby import REQUESTS

            with open(os.path.join(folder, REQUESTS), "wb") as file:
                file.write(bytes(SIZE))
    except OSError as error:
        raise TraceError(f"cannot write to {error.filename}: {error.strerror}") from None
    return folder


def how_to_finish(folder: str, outputs: Sequence[str]) -> str:
    import shlex

    return f"`python -m {__package__}.collector {shlex.join([folder, *outputs])}`"


def discard(folder: str) -> None:
    import shutil

    shutil.rmtree(folder, ignore_errors=True)
