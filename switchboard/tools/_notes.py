"""A command's scratch folder: its settings for the program's processes, and their notes for it.

Both are plain values in `marshal`'s form, which needs no import in the program.
"""

from __future__ import annotations

import marshal
import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any, TypeAlias

Note: TypeAlias = "dict[str, Any]"

NO_PROCESS = "no process was a Python with switchboard, or called a runtime that a source knows"

_FORM = 2  # the same in every version of Python


def make_folder(parent: str | None) -> str:
    """Only this user can read it. By default it is with the temporary files."""
    parent = os.path.abspath(parent or os.environ.get("TMPDIR") or "/tmp")
    folder = os.path.join(parent, f".switchboard-{os.urandom(6).hex()}")
    os.mkdir(folder, 0o700)
    return folder


def write_settings(folder: str, settings: Note) -> None:
    with open(os.path.join(folder, "settings"), "wb") as file:
        marshal.dump(settings, file, _FORM)


def read_settings(folder: str) -> Note:
    with open(os.path.join(folder, "settings"), "rb") as file:
        settings: Note = marshal.load(file)
    return settings


def write_note(folder: str, note: Note) -> None:
    """One write, so that it is whole if the process dies. A full disk must not stop the program."""
    try:
        with open(os.path.join(folder, f"{os.getpid()}.notes"), "ab", buffering=0) as notes:
            notes.write(marshal.dumps(note, _FORM))
    except OSError as error:
        if error.errno is None:  # not the file's, but a signal handler's TimeoutError
            raise


def read_notes(folder: str) -> dict[int, list[Note]]:
    """By process. A note that a full disk has cut off ends that process's."""
    found: dict[int, list[Note]] = {}
    for name in os.listdir(folder):
        if name.endswith(".notes"):
            notes = found.setdefault(int(name.removesuffix(".notes")), [])
            with open(os.path.join(folder, name), "rb") as file:
                try:
                    while type(note := marshal.load(file)) is dict:
                        notes.append(note)
                except (EOFError, ValueError, TypeError, MemoryError):
                    continue
        elif name.endswith(".problem"):  # plain text, from where switchboard could not start
            with open(os.path.join(folder, name), errors="replace") as text:
                found.setdefault(int(name.removesuffix(".problem")), []).append(
                    {"gap": text.read()}
                )
    return found


def source_states(notes: Iterable[Note]) -> list[str]:
    """A line for each source. That one process never loaded it says less than another's news."""
    about = sorted((note for note in notes if "source" in note), key=lambda n: "waiting" not in n)
    states = {note["source"]: note["problem"] or "attached" for note in about}
    return [f"{name}: {state}" for name, state in states.items()]


def gaps(notes: Iterable[Note]) -> list[str]:
    """What the program did that a tool could not see, each once."""
    return list(dict.fromkeys(note["gap"] for note in notes if "gap" in note))
