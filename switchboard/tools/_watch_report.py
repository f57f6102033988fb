"""This module words the report of `watch`, and chooses its exit status."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from switchboard import Run

from .._base.stderr import printable, say
from ._notes import Note, values

_MAX_LINES = 10


def _some(items: list[str], most: int = 3) -> str:
    listed = ", ".join(items[:most])
    return f"{listed} and {len(items) - most} more" if len(items) > most else listed


def _limited(lines: list[str]) -> list[str]:
    more = len(lines) - _MAX_LINES
    return lines if more <= 0 else [*lines[:_MAX_LINES], f"and {more} more"]


def _findings(notes: list[Note]) -> list[str]:
    """Return a line for each cause in each process.

    One that did not exit normally has no totals.
    """
    names: dict[tuple[str, str], list[str]] = {}
    for note in notes:
        if "found" in note:
            names.setdefault((note["who"], note["found"]), []).append(note["name"])
    totals = {note["who"]: note["totals"] for note in notes if "totals" in note}
    is_alone = len(values(notes, "watching")) == 1
    lines = []
    for (who, cause), tensors in names.items():
        count = totals.get(who, {}).get(cause, 0)
        text = cause if tensors[0] is None else f"{_some(tensors)} {cause}"
        if count > 1:
            text += f" ({count} times)"
        lines.append(text if is_alone else f"{who}: {text}")
    return lines


def _failures(notes: list[Note], run: Run) -> Iterator[str]:
    """Yield the reasons why the absence of findings would prove nothing."""
    if not values(notes, "watching"):
        reasons = [f"{name}: {state}" for name, state in run.sources.items()]
        reasons = reasons or ["the run reached no Python process"]
        yield f"nothing was watched. {'; '.join(reasons)}"
        return
    names = list(dict.fromkeys(name for each in values(notes, "names") for name in each))
    matched = {glob for each in values(notes, "matched") for glob in each}
    for glob in run.options.tensors:
        if glob in matched:
            continue
        if not names:
            yield f"no tensor matched {glob!r}: the program called no module that has any"
        elif any(fnmatchcase(name, f"*.{glob}") for name in names):
            yield f"no tensor matched {glob!r}: a glob is for the whole name, so try '*.{glob}'"
        else:
            yield f"no tensor matched {glob!r}: there are {_some(names, 8)}"


def _all_clear(notes: list[Note], settings: Note) -> Iterator[str]:
    if settings["nonfinite"]:
        count = sum(values(notes, "operators"))
        yield "no NaN or infinity mattered" + (f", in {count:,} operators" if count else "")
    if settings["tensors"]:
        what = "no write" if settings["when"] == "changed" else f"no {settings['when']} write"
        is_apart = not settings["optimizer"] and settings["when"] == "changed"
        yield f"{what} to the watched tensors" + (", but for the optimizer's" if is_apart else "")


def report(run: Run) -> int | None:
    """Print the report, and return the exit status.

    An all-clear needs a whole run. Without one, the status is the program's, or else 2.
    """
    notes = [note for process in run.processes for note in process.messages]
    findings, failures = _findings(notes), list(_failures(notes, run))
    gaps = [g for g in dict.fromkeys([*run.gaps, *values(notes, "gap")]) if g not in str(failures)]
    is_stopped = bool(values(notes, "stopped"))
    lines = [f"found: {each}" for each in _limited(findings)]
    if is_stopped:
        lines.append("the program was stopped there")
    lines += failures
    if not (findings or failures):
        doubt = "nothing was found, but the run was not checked whole"
        lines += [doubt] if gaps else _all_clear(notes, vars(run.options))
    remarks = [n["remark"] for n in notes if "remark" in n and (n["always"] or not findings)]
    lines += [f"note: {each}" for each in _limited(list(dict.fromkeys(remarks)))]
    lines += [f"not checked: {gap}" for gap in gaps]
    for line in lines:
        say(printable(line))
    if findings and ((run.status or 0) >= 0 or is_stopped):
        return 1
    return run.status or (2 if failures or gaps else 0)
