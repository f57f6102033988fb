"""Each source is attached when the program loads its runtime, and no sooner.

Until then the program may still set the runtime's variables, and choose its libraries.
"""

from __future__ import annotations

import atexit

from .._base.import_hook import after_import
from .._native.platform.runtime_starts import RuntimeStart
from ..sources._presence import may_be_loaded
from .own_imports import own_imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from .._board.declaration import Declaration

    Wait = Callable[
        [str, Declaration, Callable[[str], object], Callable[[str, str], object]], object
    ]


class LateAttach:
    """This calls `attach(name)` once. A failure there goes to `on_problem`, not to the program."""

    def __init__(
        self,
        name: str,
        declaration: Declaration,
        attach: Callable[[str], object],
        on_problem: Callable[[str, str], object],
    ) -> None:
        self._name, self._declaration = name, declaration
        self._attach, self._on_problem = attach, on_problem
        self._pending = {name}
        self._has_failed = self._has_attached = False
        self._start = RuntimeStart(name, self._now, self._say_if_late)
        atexit.register(self._at_exit)
        declaration.prepare()
        self._if_loaded()
        for module in declaration.modules:
            after_import(module, self._if_loaded)

    def _if_loaded(self) -> None:
        if self._pending and may_be_loaded(self._declaration) and not self._declaration.can_wait():
            self._now()

    def _now(self) -> None:
        self._start.cancel()
        try:
            self._pending.remove(self._name)  # one step, so that one thread alone gets past it
        except KeyError:
            return
        try:
            with own_imports():
                self._attach(self._name)
        except Exception as error:
            from .._native.core.interpreter import is_interrupt

            if is_interrupt(error):
                raise
            self._has_failed = True
            self._on_problem(self._name, str(error))
            return
        self._say_if_late()
        self._has_attached = True

    def _at_exit(self) -> None:
        if not self._has_attached:
            self._say_if_late()

    def _has_begun_work(self) -> bool:
        try:
            with own_imports():
                return bool(self._declaration.has_begun_work())
        except Exception:  # A source that cannot tell may have missed something.
            return True

    def _say_if_late(self) -> None:
        """Report the gap, if the program has done any work that the source could have missed.

        The thread that attaches asks, and so does the program's own, which may have state of its
        own in the runtime. So does the exit, if the program ends before that thread has run.
        """
        if self._start.is_late() and not self._has_failed and self._has_begun_work():
            self._on_problem(
                self._name,
                "its first calls are missing, since it started from C beside other Python threads: "
                "attach it first, or start it before them",
            )
