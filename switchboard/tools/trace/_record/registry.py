"""This user's recordings: a folder of links to their scratch folders.

A command holds a lock on its recording's heartbeat, so that even a SIGKILL shows that it has ended.
"""

from __future__ import annotations

import fcntl
import os
import stat
import time

from ..._notes import read_notes, read_settings, write_note
from .._errors import TraceError
from .._processes import ids_of, lineage, start_of
from .folder import discard
from .settings import Settings

_HEARTBEAT = "heartbeat"
_KEPT, _KEPT_DAYS = 10, 7  # of the recordings that a killed command has left


def _home() -> str:
    """Not under TMPDIR, which a scheduler sets for each job."""
    home = os.environ.get("SWITCHBOARD_RECORDINGS") or f"/tmp/switchboard-{os.geteuid()}"
    try:
        os.makedirs(home, 0o700, exist_ok=True)
        found = os.lstat(home)
    except OSError as error:
        cause = error.strerror
    else:
        is_private = found.st_uid == os.geteuid() and not found.st_mode & 0o022
        if stat.S_ISDIR(found.st_mode) and is_private:
            return home
        cause = "it is a link, or others can write to it"
    raise TraceError(f"cannot list recordings in {home}: {cause}. Set SWITCHBOARD_RECORDINGS")


class Listing:
    """A command's own recording, from its program's start until `remove`."""

    def __init__(self, folder: str, command: list[str], program: int) -> None:
        self._folder, self._link, self._heartbeat = folder, "", -1
        write_note(folder, {"command": command, "ids": ids_of(os.getpid(), program)})

    def add(self) -> None:
        path = os.path.join(self._folder, _HEARTBEAT)
        link = os.path.join(_home(), f"{os.getpid()}-{os.urandom(4).hex()}")
        try:
            self._heartbeat = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
            fcntl.flock(self._heartbeat, fcntl.LOCK_EX)
            os.symlink(self._folder, link)
        except OSError as error:
            raise TraceError(f"cannot list the recording: {error.strerror}") from None
        self._link = link
        self.beat()

    def beat(self) -> None:
        try:
            os.pwrite(self._heartbeat, time.monotonic_ns().to_bytes(8, "little"), 0)
        except OSError:
            return

    def remove(self) -> None:
        """A folder that is kept stays listed, so that it goes in its turn."""
        if self._link and not os.path.isdir(self._folder):
            _unlink(self._link)


def _unlink(link: str) -> None:
    try:
        os.unlink(link)
    except FileNotFoundError:  # another command was quicker
        return


class Entry:
    """A recording, as another process sees it."""

    def __init__(self, folder: str) -> None:
        self.folder = folder

    @property
    def is_running(self) -> bool:
        try:
            with open(os.path.join(self.folder, _HEARTBEAT), "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except OSError as error:
            return isinstance(error, BlockingIOError)
        return False

    @property
    def last_beat_ns(self) -> int:
        try:
            with open(os.path.join(self.folder, _HEARTBEAT), "rb") as file:
                return int.from_bytes(file.read(8), "little") % 2**61
        except OSError:
            return 0

    @property
    def last_seen(self) -> float:
        """In Unix time."""
        path = os.path.join(self.folder, _HEARTBEAT)
        return os.path.getmtime(path) if os.path.exists(path) else 0

    @property
    def settings(self) -> Settings:
        try:
            return Settings(**read_settings(self.folder))
        except OSError as error:
            raise TraceError(
                f"cannot read a recording in {self.folder}: {error.strerror}"
            ) from None
        except (EOFError, ValueError, TypeError):
            cause = "is damaged, or another version of switchboard made it"
            raise TraceError(f"the recording in {self.folder} {cause}") from None

    def _notes(self, key: str) -> list:  # type: ignore[type-arg]
        try:
            return [n[key] for own in read_notes(self.folder).values() for n in own if key in n]
        except OSError:  # it has just ended
            return []

    @property
    def command(self) -> list[str]:
        return next(iter(self._notes("command")), [])

    def ids(self) -> set[tuple[int, int | None]]:
        return {each for ids in self._notes("ids") for each in ids.items()}

    def running_processes(self) -> set[int]:
        return {pid for pid, start in self.ids() if start is not None and start_of(pid) == start}


def recordings() -> list[tuple[int, Entry]]:
    """With their commands' ids, the newest first. It removes those that are too old or too many."""
    home, found, ended = _home(), [], 0
    for name in os.listdir(home):
        link, pid = os.path.join(home, name), name.partition("-")[0]
        if pid.isdecimal() and os.path.islink(link):
            entry = Entry(os.path.realpath(link))
            found.append((entry.last_seen, int(pid), link, entry))
    kept = []
    for last_seen, number, link, entry in sorted(found, key=lambda each: each[:3], reverse=True):
        ended += not (is_running := entry.is_running)
        if is_running or (ended <= _KEPT and time.time() - last_seen < _KEPT_DAYS * 86400):
            kept.append((number, entry))
            continue
        if last_seen and os.path.basename(entry.folder).startswith(".switchboard-"):
            discard(entry.folder)
        _unlink(link)
    return kept


def find(pid: int) -> Entry:
    """That of the nearest command above a running process; or else the last that had the id."""
    entries = [(entry, entry.ids()) for _, entry in recordings()]
    for process in lineage(pid):
        for entry, ids in entries:
            if process in ids:
                return entry
    earlier = next((entry for entry, ids in entries if any(pid == id for id, _ in ids)), None)
    if start_of(pid) is None and earlier is not None:
        return earlier
    if start_of(pid) is None:
        raise TraceError(
            f"there is no process {pid}, and no recording of one: `switchboard snapshot` lists them"
        )
    advice = (
        "start it with `switchboard trace`, as this user"
        if earlier is None
        else f"for an earlier process of that id, run `switchboard snapshot {earlier.folder}`"
    )
    raise TraceError(f"process {pid} is not being recorded: {advice}")
