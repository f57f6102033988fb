"""`switchboard watch` puts this watcher into each process that has loaded a framework."""

from __future__ import annotations

import os
import threading
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from fnmatch import fnmatchcase

from switchboard import Event, Site, default

from ..._base.stderr import printable
from .._notes import Note
from . import _targets
from ._bad_values import NonFinite, short_location
from ._changes import UNCERTAIN, Change, Step
from ._dumps import OutputError
from ._groups import Group, Options
from ._guard import thread
from ._models import Finder, Model
from ._watcher import Watcher

MAX_SHOWN = 20  # changes with different causes, in one process
MAX_ALIKE = 3  # tensors shown for one cause


class CommandWatcher(Watcher):
    def __init__(self, settings: Note, note: Callable[[Note], None]) -> None:
        super().__init__(settings["output"], content=settings["content"])
        self._note, self._settings = note, settings
        self._has_stopped = False
        self._who: str | None = None  # kept, since a process group may end before we do
        self._causes: dict[str, Counter[str]] = {}  # how often each changed each tensor
        self._seen: set[str] = set()  # the names of tensors
        self._matched: set[str] = set()  # globs
        self._tool = default().subscriber("watch")
        if settings["tensors"]:
            options = Options(settings["when"], settings["dump_nums"], settings["optimizer"])
            self._group = Group(None, options, self._is_chosen)
            for domain, models in _targets.frameworks().items():
                self._discover(domain, models.discover(settings["gradients"]))
                self._tool.disable(domain, models.idle_operators)
            with self._guard.own_call():
                self._add_group("", self._group)
        if settings["nonfinite"]:
            self._add_nonfinite()
        note({"watching": True})

    def stop_discovering(self) -> None:
        self._tool.close(0)

    def finish(self) -> None:
        self.stop_discovering()
        with suppress(SystemExit):
            self.close()
        totals = {cause: counts.total() for cause, counts in self._causes.items()}
        self._note({"totals": totals, "who": self._who or _who()})
        for gap in self._tool.gaps():
            self._note({"gap": gap})

    def _discover(self, domain: str, new_model: Callable[[], tuple[str, Model] | None]) -> None:
        """Find new models ahead of the watcher, so that it sees their first operator."""

        def on_operator(event: Event) -> None:
            if not thread.is_ours and (found := new_model()) is not None:
                self._add(*found)

        self._tool.register(domain, "*", on_operator, site=Site.ENTER, queued=False, pending=True)

    def _add(self, kind: str, model: Model) -> None:
        names = {member.name for member in model.members()}
        if names - self._seen:
            self._note({"names": sorted(names - self._seen)})
            self._seen |= names
        with self._guard.own_call():
            self._sweeps.follow()  # which forgets the models that have been freed
            prefix, taken = "", self._group.prefixes
            if not names.isdisjoint(self._checks.watches):
                numbered = (f"{kind}#{number}" for number in range(2, len(taken) + 3))
                prefix = next(each for each in numbered if each not in taken)
            self._group.add_model(prefix, model)
            if any(map(self._is_chosen, names)):
                self._open_dumps()
            self._sweeps.follow()

    def _is_chosen(self, name: str) -> bool:
        names = name, name.removesuffix(".grad")
        globs = self._settings["tensors"]
        matching = {glob for glob in globs for each in names if fnmatchcase(each, glob)}
        if matching - self._matched:
            self._note({"matched": sorted(matching)})
            self._matched |= matching
        return bool(matching)

    def _open_dumps(self) -> None:
        """Open the dumps' folder, or one inside it if another process has taken it."""
        try:
            super()._open_dumps()
        except OutputError:
            self.output = os.path.join(self._settings["output"], "pid-{pid}")
            try:
                super()._open_dumps()
            except OutputError as error:
                _say(f"there will be no dumps: {error}")

    def _react(self, change: Change) -> None:
        if self._has_stopped:
            return
        cause = _cause_of(change)
        counts = self._causes.setdefault(cause, Counter())
        counts[change.name] += 1
        if counts[change.name] == 1:
            name = None if isinstance(change, NonFinite) else change.name
            self._who = self._who or _who()
            self._note({"found": cause, "name": name, "who": self._who})
            if len(counts) <= MAX_ALIKE and list(self._causes).index(cause) < MAX_SHOWN:
                _say(str(change))
        is_default = self._settings["on_change"] is None
        if self._settings["on_change"] == "stop" or (is_default and isinstance(change, NonFinite)):
            self._stop()

    def _stop(self) -> None:
        """Stop the program with `SystemExit`, since a training loop may catch an `Exception`."""
        self._has_stopped = True
        if not self._is_closed:
            self._note({"stopped": True})
            if threading.current_thread() is not threading.main_thread():
                self._stop_main_thread()
        raise SystemExit(1)

    def _stop_main_thread(self) -> None:
        """Stop the main thread at its next operator, since an exit here ends only this thread."""
        exits = [SystemExit(1)]

        def on_operator(event: Event) -> None:
            if exits and threading.current_thread() is threading.main_thread():
                event.data.stop_with(exits.pop())

        for domain in _targets.frameworks():
            self._tool.register(domain, "*", on_operator, queued=False, pending=True)

    def _conclude(self, finder: Finder) -> None:
        self._note({"operators": finder.operators})
        for each in finder.remarks():
            step = Step(each.operator, None, each.line and short_location(each.line))
            self._note({"remark": f"{step} {each.text}", "always": each.may_matter})
        for gap in finder.gaps():
            self._note({"gap": gap})


def _cause_of(change: Change) -> str:
    """Return the cause by which the summary groups a change."""
    if isinstance(change, NonFinite):
        headline = change._describe().partition("\n")[0]
        return f"{headline}, at {change.location}" if change.location else headline
    if change.swept:
        return "changed by a write that only a sweep found"
    if change.between is not None:
        before, after = change.between
        return f"{change.kind} between {before or 'the start'} and {after or 'a check'}"
    cause = f"{change.kind} by {Step(str(change.culprit), None, change.location)}"
    return cause + UNCERTAIN if change.uncertain else cause


def _who() -> str:
    rank = _targets.rank()
    return f"pid {os.getpid()}" if rank is None else f"rank {rank}, pid {os.getpid()}"


def _say(text: str) -> None:
    lines = "\n".join(map(printable, text.splitlines()))
    with suppress(OSError):  # the program may have closed it
        os.write(2, f"switchboard: {lines}\n".encode(errors="backslashreplace"))
