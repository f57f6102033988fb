"""The tracer in each process of a program that `switchboard trace` runs.

Until a runtime is loaded or the program uses the default board, it only waits.
"""

from __future__ import annotations

import os

from ...._base.errors import SourceError
from ...._board import first_use
from ...._run.late_attach import NOT_USED, LateAttach
from ...._run.own_imports import own_imports
from ..._notes import read_settings
from .._processes import ids_of
from .settings import Settings
from .sources import Sources

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ...._board.board import Switchboard
    from ...._run.late_attach import Wait


def _attach_now(sources: Sources, name: str) -> None:
    try:
        sources.attach(name)
    except SourceError as error:
        if name in sources.required:
            raise
        sources.note(source=name, problem=str(error))


def start(folder: str, wait: Wait = LateAttach) -> None:
    """Before a Python program begins, it raises if a source that was named is not going to attach.

    A native program is well under way by now, and our Python's own doings are none of its.
    """
    settings = Settings(**read_settings(folder))
    sources = Sources(folder, settings)
    if wait is not LateAttach:
        sources.required.clear()
        sources.passive.clear()

    def record(board: Switchboard) -> None:
        with own_imports():
            from .recording import Recording

            Recording(board, sources, settings).listen()

    sources.note(started=True, ids=ids_of(os.getpid()))
    first_use.call(record)
    for name, declaration in sources.wanted.items():
        if name in sources.required:
            declaration.check()
        if declaration.modules or declaration.libraries:
            sources.note(source=name, problem=NOT_USED, waiting=True)
            wait(name, declaration, sources.attach, sources.note_problem)
        else:
            declaration.prepare()
            _attach_now(sources, name)
