"""Running a program so that its signals and its exit look as they would without us."""

import os
import resource
import select
import signal
import sys
from collections.abc import Mapping
from contextlib import suppress

from .._core.errors import ArgumentValueError

_RELAYED = {
    signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2,
}  # fmt: skip
_WITNESS_SECONDS = 0.1


class Program:
    """A signal to our process group reaches the program anyway, and one to us alone must be
    passed on. Nothing in a signal says which it was, so a third process in the group tells us.
    """

    def __init__(self, command: list[str], environment: Mapping[str, str]) -> None:
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_RELAYED, signal.SIGCHLD})
        try:
            self.pid = os.posix_spawnp(
                command[0], command, environment, setsigmask=self._mask,
                setsigdef=[signal.SIGPIPE, signal.SIGXFSZ],
            )  # fmt: skip
        except OSError as error:
            raise ArgumentValueError(f"cannot run {command[0]!r}: {error.strerror}") from None
        self._testimony, write_end = os.pipe()
        supervisor, self._witness = os.getpid(), os.fork()
        if self._witness == 0:
            try:
                while os.getppid() == supervisor:
                    if received := signal.sigtimedwait(_RELAYED, 1):
                        os.write(write_end, bytes([received.si_signo]))
            finally:
                os._exit(0)
        os.close(write_end)

    def wait(self) -> int:
        """The exit status, or minus the signal that ended it."""
        while True:
            ended, status = os.waitpid(self.pid, os.WNOHANG)
            if ended:
                break
            received = signal.sigtimedwait({*_RELAYED, signal.SIGCHLD}, 1)
            if received and received.si_signo != signal.SIGCHLD and not self._group_had_one():
                os.kill(self.pid, received.si_signo)
        os.kill(self._witness, signal.SIGKILL)
        os.waitpid(self._witness, 0)
        return os.waitstatus_to_exitcode(status)

    def _group_had_one(self) -> bool:
        ready, _, _ = select.select([self._testimony], [], [], _WITNESS_SECONDS)
        return bool(ready and os.read(self._testimony, 1))


def exit_like(status: int) -> int:
    """Die of the same signal, without a core dump of our own."""
    if status < 0:
        sys.stderr.flush()
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(OSError):  # SIGKILL has no handler to reset
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        os.kill(os.getpid(), -status)
    return status
