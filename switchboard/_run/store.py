"""This module keeps the runs' folders, and this user's list of them. Reading changes nothing.

A command holds a lock on its run's heartbeat, so that even a SIGKILL shows that it has ended.
"""

from __future__ import annotations

import fcntl
import os
import stat
import time

from .._base.errors import ArgumentValueError, StateError
from .plan import read_plan

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .outcome import Outcome

_PREFIX, _HEARTBEAT = ".switchboard-", "heartbeat"


def _home() -> str:
    """Return the list's folder. It is not under TMPDIR, which a scheduler sets for each job."""
    return os.environ.get("SWITCHBOARD_RECORDINGS") or f"/tmp/switchboard-{os.geteuid()}"


def _check_home(home: str) -> None:
    found = os.lstat(home)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.geteuid() or found.st_mode & 0o022:
        raise PermissionError(0, "it is a link, or others can write to it")


def unwritable(folder: str, error: OSError) -> ArgumentValueError:
    advice = "Set TMPDIR to a folder with room"
    return ArgumentValueError(f"cannot write to {folder}: {error.strerror}. {advice}")


def _unlistable(error: OSError) -> StateError:
    advice = "Set SWITCHBOARD_RECORDINGS"
    return StateError(f"cannot list recordings in {_home()}: {error.strerror}. {advice}")


class StoredRun:
    """This is a run's folder."""

    def __init__(self, folder: str) -> None:
        self.folder = folder
        self.heartbeat = -1
        """This is the locked descriptor, in the process that has made the folder."""

    @classmethod
    def make(cls) -> StoredRun:
        """Make a folder that only this user can read. /tmp comes last, since it may be memory."""
        usual = "/var/tmp" if os.access("/var/tmp", os.W_OK | os.X_OK) else "/tmp"
        parent = os.path.abspath(os.environ.get("TMPDIR") or usual)
        made = cls(os.path.join(parent, _PREFIX + os.urandom(6).hex()))
        try:
            os.mkdir(made.folder, 0o700)
            made.heartbeat = os.open(made._path(_HEARTBEAT), os.O_WRONLY | os.O_CREAT, 0o600)
            fcntl.flock(made.heartbeat, fcntl.LOCK_EX)
        except OSError as error:
            made.remove()
            raise unwritable(parent, error) from None
        return made

    def _path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def add_to_list(self) -> None:
        try:
            os.makedirs(home := _home(), 0o700, exist_ok=True)
            _check_home(home)
            name = f"{os.getpid()}-{os.path.basename(self.folder)}"
            os.symlink(self.folder, os.path.join(home, name))
        except OSError as error:
            raise _unlistable(error) from None

    def beat(self) -> None:
        try:
            os.pwrite(self.heartbeat, time.monotonic_ns().to_bytes(8, "little"), 0)
        except OSError:
            return

    def remove(self) -> None:
        """Remove the folder and its place in the list."""
        import shutil
        from contextlib import suppress

        if os.path.basename(self.folder).startswith(_PREFIX):
            shutil.rmtree(self.folder, ignore_errors=True)
        with suppress(OSError):
            for name in os.listdir(home := _home()):
                if name.partition("-")[2] == os.path.basename(self.folder):
                    os.unlink(os.path.join(home, name))

    @property
    def is_running(self) -> bool:
        try:
            with open(self._path(_HEARTBEAT), "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    @property
    def last_beat_ns(self) -> int:
        try:
            with open(self._path(_HEARTBEAT), "rb") as file:
                return int.from_bytes(file.read(8), "little") % 2**61
        except OSError:
            return 0

    @property
    def last_seen(self) -> float:
        """Return the Unix time of its command's last sign of life."""
        try:
            return os.path.getmtime(self._path(_HEARTBEAT))
        except OSError:
            return 0

    @property
    def size(self) -> int:
        """Return the bytes that it takes on its disk."""
        total = 0
        for folder, _, names in os.walk(self.folder):
            for name in names:
                try:
                    total += os.lstat(os.path.join(folder, name)).st_blocks * 512
                except FileNotFoundError:
                    continue
        return total

    def outcome(self) -> Outcome:
        from .outcome import Outcome

        self.update(outcome := Outcome(self.folder, read_plan(self.folder)))
        return outcome

    def update(self, outcome: Outcome) -> None:
        try:
            outcome.update(0 if self.is_running else self.last_beat_ns)
        except FileNotFoundError:
            raise StateError("the program has just ended, and its command has the trace") from None


def listed() -> list[tuple[int, StoredRun]]:
    """Return this user's runs with the ids of their commands, the newest first."""
    found = []
    try:
        _check_home(home := _home())
        names = os.listdir(home)
    except FileNotFoundError:
        return []
    except OSError as error:
        raise _unlistable(error) from None
    for name in names:
        link, pid = os.path.join(home, name), name.partition("-")[0]
        if pid.isdecimal() and os.path.islink(link) and os.path.isdir(link):
            found.append((int(pid), StoredRun(os.path.realpath(link))))
    return sorted(found, key=lambda each: each[1].last_seen, reverse=True)


def _ids(command: int, stored: StoredRun) -> set[tuple[int, int | None]]:
    from .._base.procfs import start_of

    own = command, start_of(command) if stored.is_running else None
    try:
        return {own, *stored.outcome().ids()}
    except StateError:
        return {own}


def find(given: str) -> list[StoredRun]:
    """Return the run that has that folder, or those that a process belongs to, nearest first."""
    from .._base.procfs import lineage, start_of

    if not (given.isascii() and given.isdecimal() and len(given) < 10):
        if not os.path.isdir(given):
            raise ArgumentValueError(
                f"{given!r} is neither a process's id nor a recording's folder"
            )
        if os.stat(given).st_uid != os.geteuid():
            raise StateError(f"the recording in {given} is another user's")
        # A tool knows only its own folder, which lies in the run's.
        folder = os.path.abspath(given)
        is_a_tools = os.path.basename(os.path.dirname(folder)).startswith(_PREFIX)
        return [StoredRun(os.path.dirname(folder) if is_a_tools else folder)]
    pid, runs = int(given), [(stored, _ids(command, stored)) for command, stored in listed()]
    if around := [stored for process in lineage(pid) for stored, ids in runs if process in ids]:
        return around
    earlier = [stored for stored, ids in runs if any(pid == each for each, _ in ids)]
    if start_of(pid) is None and earlier:
        return earlier
    if start_of(pid) is None:
        raise StateError(
            f"there is no process {pid}, and no recording of one: `switchboard snapshot` lists them"
        )
    advice = "start it with `switchboard trace`, as this user"
    if earlier:
        advice = (
            f"for an earlier process of that id, run `switchboard snapshot {earlier[0].folder}`"
        )
    raise StateError(f"process {pid} is not being recorded: {advice}")
