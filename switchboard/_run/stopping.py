"""Answering Ctrl-C and the like while the command works, after its program has ended."""

import signal

from .._base.stderr import say

_ENDING = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT


class Stopped(KeyboardInterrupt):
    """CPython drops any other exception that arrives while it folds a module's constants."""

    def __init__(self, number: int) -> None:
        self.signal = number


class stoppable:
    """A block in which those signals raise `Stopped`.

    With a warning, the first Ctrl-C only prints that: it may have been meant for the program.
    """

    def __init__(self, warning: str) -> None:
        self._warning = warning

    def __enter__(self) -> None:
        heeded = [number for number in _ENDING if signal.getsignal(number) != signal.SIG_IGN]
        self._before = {number: signal.signal(number, self._on_signal) for number in heeded}

    def __exit__(self, *exception: object) -> None:
        for number, handler in self._before.items():
            signal.signal(number, handler)

    def _on_signal(self, number: int, frame: object) -> None:
        warning, self._warning = self._warning, ""
        if number != signal.SIGINT or not warning:
            raise Stopped(number)
        say(warning)
