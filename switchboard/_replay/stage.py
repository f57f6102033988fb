"""A stage puts a trace on a board, and knows what a tool that listens there goes without."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from fnmatch import fnmatchcase
from functools import partial

from .._base.device_domain import LAYOUTS
from .._base.errors import SwitchboardError
from .._board.board import Switchboard
from .._board.domain import SOURCE_DOMAIN
from .._native.tools.replay.player import Player, ReplayedCallback, wishes
from .._run.plan import ZONES
from ..tools.trace._errors import TraceError
from ..tools.trace._formats.callbacks import Catalogue, StoredCallback, argument_names
from .domains import add_domains
from .script import Script

_SHOWN = 3  # names in a gap
_OF_DAMAGE = AttributeError, LookupError, RecursionError, TypeError, ValueError


def _of_an_older_trace(script: Script) -> Catalogue:
    """Return the catalogue of a trace of the first release.

    Such a trace has whole payloads only for calls, and only `device` has known layouts.
    """
    catalogue = Catalogue()
    for id, name in enumerate(LAYOUTS):
        if name != "completed" and any(domain == "device" for domain, _ in script.callbacks):
            callback = StoredCallback("device", name, id, "null", "plain", True, False, False)
            catalogue.callbacks[callback] = script.pids
            catalogue.recorded.append(f"device:{name}")
    return catalogue


def _listed(domain: str, names: Collection[str]) -> str:
    """Return them as `--events` takes them."""
    if "*" in names:
        return domain
    shown = ", ".join(f"{domain}:{name}" for name in sorted(names)[:_SHOWN])
    return f"{shown} and {len(names) - _SHOWN} more" if len(names) > _SHOWN else shown


class Stage:
    """A stage adds the domains at once, with their ids in the first of those processes."""

    def __init__(self, script: Script, board: Switchboard, pids: list[int]) -> None:
        self._script, self._board, self._pids = script, board, pids
        self._catalogue = script.catalogue or _of_an_older_trace(script)
        self._wishes: set[tuple[int, str, str, bool]] = set()
        listed = self._catalogue.callbacks
        ordered = sorted(listed, key=lambda each: not pids or pids[0] not in listed[each])
        self._known: dict[tuple[str, str], StoredCallback] = {}
        for each in ordered:
            first = self._known.get((each.domain, each.name), each)
            self._known[each.domain, each.name] = first._replace(
                objects=first.objects or each.objects, abridged=first.abridged or each.abridged
            )
        try:
            self._zones = add_domains(board, self._known.values())
            self._targets = [self._target(*each) for each in script.callbacks]
        except (SwitchboardError, *_OF_DAMAGE) as error:
            raise TraceError(f"cannot add the callbacks of {script.path}: {error}") from None

    def _target(self, domain: str, name: str) -> ReplayedCallback | None:
        known = self._known.get((domain, name))
        if not name:  # It is the event that gave one of that domain's operators its shapes.
            family = domain.partition(".")[0]
            shapes = (each for each in self._known.values() if each.role == "shapes")
            known = next((each for each in shapes if each.domain.partition(".")[0] == family), None)
        if known is None or domain == SOURCE_DOMAIN:
            return None
        callback = self._board.domain(known.domain)[known.name]
        return ReplayedCallback(callback, argument_names, known.objects, known.abridged)

    def play(self) -> None:
        """Emit the events, process by process, and wait until all are delivered."""
        flush = partial(self._board.flush, None)
        self._wishes |= wishes(self._board._table)  # A handler may have left by the end.
        for pid in self._pids:
            player = Player(self._targets)
            try:
                self._script.play(pid, player, flush)
            finally:
                player.close()
            flush()

    def gaps(self, but: Collection[object] = ()) -> list[str]:
        """Return what the trace lacks of what the subscribers, but those numbered, listen for."""
        wanted: defaultdict[str, set[str]] = defaultdict(set)
        self._wishes |= wishes(self._board._table)
        own = [each for each in self._wishes if each[0] not in but]
        present = {domain for domain, _ in self._script.callbacks if domain}
        for _, pattern, name, _ in own:
            matched = {each for each in present if fnmatchcase(each, pattern)}
            for domain in (self._zones if pattern == ZONES else matched) or [pattern]:
                wanted[domain].add(name)
        gaps = [gap for domain in sorted(wanted) for gap in self._of_domain(domain, wanted[domain])]
        if any(wants_stacks for *_, wants_stacks in own):
            gaps.append("the events' Python stacks, which a replay leaves empty")
        return [*gaps, *self._of_the_whole()]

    def _of_domain(self, domain: str, wanted: set[str]) -> Iterator[str]:
        selectors = (each.partition(":") for each in self._catalogue.recorded)
        recorded = [glob or "*" for each, _, glob in selectors if fnmatchcase(domain, each)]
        lacking = {name for name in wanted if not any(fnmatchcase(name, e) for e in recorded)}
        if lacking and self._script.catalogue is None:
            yield f"{_listed(domain, lacking)}, which a trace without layouts cannot replay"
        elif lacking and recorded:
            yield f"all of {domain} but {_listed(domain, recorded)}, which alone was recorded"
        elif lacking:
            yield f"{_listed(domain, lacking)}, of which the trace has no event and no record"
        heard = {
            name
            for each, name in self._script.callbacks
            if each == domain and name and any(fnmatchcase(name, glob) for glob in wanted)
        } | {name for name in wanted if (domain, name) in self._known}
        unknown = {name for name in heard if (domain, name) not in self._known}
        if unknown and not lacking:
            yield f"{_listed(domain, unknown)}, for whose layouts the trace had no room"
        if abridged := {name for name in heard - unknown if self._known[domain, name].abridged}:
            yield f"part of the payloads of {_listed(domain, abridged)}, which were not kept whole"

    def _of_the_whole(self) -> Iterator[str]:
        facts = self._script.facts
        if self._script.catalogue is None and self._script.pids:
            yield "the fields and events that an older switchboard did not keep: record it again"
        if self._catalogue.partial or facts.snapshot:
            yield "the rest of the run, since the trace has only a stretch of it"
        if facts.lost:
            yield f"{facts.lost} events, which the recording lost"
        if facts.overwritten:
            yield f"{facts.overwritten} earlier events, which the ring overwrote"
        yield from facts.gaps
