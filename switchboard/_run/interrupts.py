"""This module handles Ctrl-C and the like once the command's program has ended."""

import signal

from .._base.stderr import say

_ENDING = signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT


class Stopped(KeyboardInterrupt):
    """A signal has stopped the command. CPython drops other exceptions while it folds constants."""

    def __init__(self, number: int) -> None:
        self.signal = number


class stoppable:
    """In this block, those signals raise `Stopped`.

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
