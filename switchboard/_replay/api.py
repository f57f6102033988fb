"""Users reach this class as `switchboard.testing.Replay`."""

import os
import weakref
from pathlib import Path

from .._base.errors import ArgumentValueError
from .._board.board import Switchboard
from ..tools.trace._errors import TraceError
from .script import Script
from .stage import Stage


class Replay:
    """A replay emits a saved trace again, onto a board.

    Making one adds the trace's domains to the board, so make it before the tool registers. With
    `pid`, only that process is replayed, and otherwise all are, one after another.

    >>> from pathlib import Path
    >>> from switchboard import Site, Switchboard
    >>> _ = Path("run.json").write_text('[{"ph": "X", "name": "load", "ts": 1, "dur": 2}]')
    >>> replay = Replay("run.json", board := Switchboard())
    >>> _ = board.register("chrome", "span", lambda e: print(e.data.message), site=Site.EXIT)
    >>> replay.play()
    load
    []
    """

    def __init__(
        self, path: str | os.PathLike[str], board: Switchboard, *, pid: int | None = None
    ) -> None:
        self._script = script = Script(Path(path))
        weakref.finalize(self, script.close)
        if pid is not None and pid not in script.pids:
            raise ArgumentValueError(f"{path} has no events of process {pid}, only {script.pids}")
        self._stage = Stage(script, board, script.pids if pid is None else [pid])

    @property
    def pids(self) -> list[int]:
        """These are the trace's processes, by rank and then by age."""
        return self._script.pids

    def play(self, *, partial: bool = False) -> list[str]:
        """Emit every event, and wait until the handlers have had them.

        Then raise `TraceError` if the trace lacks something that a handler listens for, since the
        tool's result may differ from the live one. With `partial`, return those gaps instead.
        """
        self._stage.play()
        if (gaps := self._stage.gaps()) and not partial:
            raise TraceError(f"{self._script.path} lacks {'; '.join(gaps)}")
        return gaps
