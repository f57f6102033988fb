"""This module runs a program, and leaves its signals, job control and exit status unchanged."""

from __future__ import annotations

import errno
import os
import signal
import time
from collections.abc import Mapping
from signal import SIGCHLD, SIGCONT, SIGKILL, SIGSTOP, SIGTSTP, SIGTTIN, SIGTTOU

from .._base.errors import ArgumentValueError

_TAKEN = {*range(1, signal.NSIG)} - {SIGKILL, SIGSTOP, *range(32, signal.SIGRTMIN)}
_STOPS = SIGTSTP, SIGTTIN, SIGTTOU
_PROBE_SECONDS = 0.1


class Program:
    """This is the running program, to which the command passes on its signals.

    A signal to our process group reaches the program anyway, and one to us alone must be passed on.
    Nothing in a signal says which it was, so a third process in the group tells us.
    """

    def __init__(
        self, command: list[str], environment: Mapping[str, str], keeps_stdout: bool
    ) -> None:
        self._mask = signal.pthread_sigmask(signal.SIG_BLOCK, _TAKEN)
        self._is_asked_to_stop = False
        on_child = signal.signal(SIGCHLD, signal.SIG_DFL)  # ignored, it would lose us the status
        failure, failure_end = os.pipe()
        self.pid = os.fork()
        if self.pid == 0:
            try:
                signal.signal(SIGCHLD, on_child)
                for number in signal.SIGPIPE, signal.SIGXFSZ:  # which Python has set to be ignored
                    signal.signal(number, signal.SIG_DFL)
                if callable(signal.getsignal(signal.SIGINT)):
                    signal.signal(signal.SIGINT, signal.SIG_DFL)
                signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
                _execute(command, environment)
            except OSError as error:
                os.write(failure_end, os.fsencode(error.strerror or ""))
            finally:
                os._exit(127)
        os.close(failure_end)
        with open(failure, "rb") as pipe:
            if cause := os.fsdecode(pipe.read()):
                raise ArgumentValueError(f"cannot run {command[0]!r}: {cause}")
        _let_go_of_streams(keeps_stdout)
        self._probe = _GroupProbe(self.pid)

    def wait(self) -> int:
        """Wait, and return the exit status, or minus the signal that ended it."""
        while True:
            changed, status = os.waitpid(self.pid, os.WNOHANG | os.WUNTRACED)
            if not changed:
                self._pass_on(signal.sigwait(_TAKEN))
            elif os.WIFSTOPPED(status):
                self._stop_too(os.WSTOPSIG(status))
            else:
                break
        self._probe.dismiss()
        for number in signal.sigpending():  # those were for the program
            signal.sigwait([number])
        signal.pthread_sigmask(signal.SIG_SETMASK, self._mask)
        return os.waitstatus_to_exitcode(status)

    def _pass_on(self, number: int) -> None:
        if number == SIGCHLD:
            return
        if number == SIGCONT or number in _STOPS:
            self._is_asked_to_stop = number != SIGCONT
        if self._probe.has_had(number):
            return
        # A stop and a SIGCONT cancel each other, so the probe may have lost it to a later one.
        opposites = _STOPS if number == SIGCONT else [SIGCONT] if number in _STOPS else []
        if signal.sigpending().isdisjoint(opposites):
            os.kill(self.pid, number)

    def _stop_too(self, number: int) -> None:
        """Stop, so that the shell sees the job stop, unless only the program was sent SIGSTOP."""
        pending = signal.sigpending()
        is_asked = self._is_asked_to_stop or not pending.isdisjoint(_STOPS)
        if SIGCONT in pending or (number == SIGSTOP and not is_asked):
            return
        number = SIGTSTP if number == SIGSTOP else number
        os.kill(os.getpid(), number)  # it stays pending, and from here on a SIGCONT cancels it
        has_gone_on = os.waitid(
            os.P_PID, self.pid, os.WCONTINUED | os.WEXITED | os.WNOHANG | os.WNOWAIT
        )
        before = signal.signal(number, signal.SIG_IGN if has_gone_on else signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        signal.pthread_sigmask(signal.SIG_BLOCK, [number])
        signal.signal(number, before)


def _execute(command: list[str], environment: Mapping[str, str]) -> None:
    """Become the command. A script without a #! line goes to the shell, as with C's execvp."""
    try:
        os.execvpe(command[0], command, environment)
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        os.execve("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *command], environment)


def _let_go_of_streams(keeps_stdout: bool) -> None:
    """Drop what the program has inherited, so that a pipe's other end sees when it closes that."""
    try:
        names = os.listdir("/proc/self/fd")
    except FileNotFoundError:
        names = ["0", "1"]
    nothing = os.open(os.devnull, os.O_RDWR)
    for name in names:
        is_kept = int(name) in (2, nothing) or (keeps_stdout and name == "1")
        try:
            if not is_kept and os.get_inheritable(int(name)):
                os.dup2(nothing, int(name))
        except OSError:  # It was the listing's own descriptor.
            continue
    os.close(nothing)


class _GroupProbe:
    """This process keeps its signals pending until it is asked about one.

    It also kills the program if we are killed, since that signal was meant for the program.
    """

    def __init__(self, program: int) -> None:
        (questions, self._ask), (self._answers, answer) = os.pipe(), os.pipe()
        self._pid = os.fork()
        if self._pid == 0:
            try:
                os.close(self._ask)
                _let_go_of_streams(False)
                while question := os.read(questions, 1):
                    os.write(answer, bytes([_take(question[0])]))
                os.kill(program, SIGKILL)
            finally:
                os._exit(0)
        os.close(answer)  # `questions` stays open, so that asking never raises SIGPIPE

    def has_had(self, number: int) -> bool:
        os.write(self._ask, bytes([number]))
        return os.read(self._answers, 1) == b"\1"

    def dismiss(self) -> None:
        os.kill(self._pid, SIGKILL)
        os.waitpid(self._pid, 0)


def _take(number: int) -> bool:
    """Take the signal if it arrives soon, and return whether it did.

    This polls, since CPython's `sigtimedwait` returns garbage if it is stopped past its timeout.
    """
    deadline = time.monotonic() + _PROBE_SECONDS
    while number not in signal.sigpending():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.002)
    return signal.sigtimedwait([number], 0) is not None


def exit_like(status: int) -> int:
    """Die of the same signal, without a core dump of our own."""
    if status < 0:
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if status != -SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, {-status})
        os.kill(os.getpid(), -status)
    return status
