"""The verdict on a job says which ranks held it up, and how."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Literal

import attrs

from ..._text import duration
from .calls import Calls, Key
from .frames import awaits_a_call, meeting_of
from .lateness import find_delays
from .phrases import call_as_text, details_of, group_as_text, ranks_as_text, subject
from .records import PATIENCE_NS, ProcessRecord
from .stalls import is_communication
from .waits import Waits

Kind = Literal["late", "missing", "mismatch", "deadlock", "died", "none", "unknown"]

_SHOWN = 6  # sentences of one kind
_HUNG_NS = 5 * 10**9  # A rank that was missing for so long had hung, however it then ended.


@attrs.frozen
class Verdict:
    kind: Kind
    ranks: Sequence[int] = ()
    findings: Sequence[str] = ()
    """Each finding is one or more whole sentences."""
    absent: Sequence[ProcessRecord] = ()
    """These processes have not arrived, so a reader wants to know where they are."""
    waiting: Sequence[str] = ()
    """These sentences tell of the ranks that wait in their turn."""
    is_standstill: bool = True


def _choose(records: Iterable[ProcessRecord]) -> tuple[dict[int, ProcessRecord], list[str]]:
    """Return each rank's process, and what forbids comparing them.

    A loader's workers have their parent's rank, and a job that is restarted has each rank again.
    """
    of_rank = defaultdict(list)
    newest = {(r.host, r.pid, r.rank): r for r in sorted(records, key=lambda r: r.end_ns)}
    for record in sorted(newest.values(), key=lambda r: r.pid):
        if record.rank is not None:
            of_rank[record.rank].append(record)
    ranks, problems, lives = {}, defaultdict(list), {}
    for rank, each in sorted(of_rank.items()):
        callers = sorted((r for r in each if r.groups), key=lambda r: r.end_ns)
        ranks[rank] = chosen = callers[-1] if callers else next(filter(meeting_of, each), each[0])
        lives[rank] = len(callers)
        if chosen.problem:
            problems[chosen.problem].append(rank)
        elif len(callers) > 1 and chosen.calls and callers[-2].end_ns > chosen.calls[0].time_ns:
            problems["several processes had that rank at once"].append(rank)
    most = max(lives.values(), default=0)
    if fewer := [rank for rank, count in lives.items() if most > 1 and count < most]:
        problems["the others have started again"] += fewer
    return ranks, [
        f"{subject(each, 'cannot', 'cannot')} be compared: {problem}."
        for problem, each in list(problems.items())[:_SHOWN]
    ]


class _Judge:
    def __init__(self, ranks: dict[int, ProcessRecord], has_failures: bool) -> None:
        self._ranks, self._has_failures = ranks, has_failures
        self._calls = Calls(ranks)
        self._waits = Waits(self._calls)

    def _name(self, key: Key) -> str:
        rank, call = min(self._calls.of(key).items())
        return call_as_text(call, rank, self._calls.members[call.group])

    def _outlived(self, waiter: ProcessRecord, other: ProcessRecord) -> bool:
        """Return whether the waiter outlived the other. Ranks killed together end in any order."""
        if not other.has_ended or not waiter.has_ended:
            return other.has_ended
        lead = waiter.end_ns - other.end_ns
        return lead > (0 if waiter.state == "finished" or self._has_failures else PATIENCE_NS)

    def _absence(self, rank: int, key: Key) -> Kind | None:
        """Return why a rank has not made a call, or None if it is too early to say."""
        absent, kind = self._ranks[rank], None
        for other, call in self._calls.of(key).items():
            waiter, late_ns = self._ranks[other], absent.end_ns - call.time_ns
            if self._outlived(waiter, absent) and not (waiter.has_ended and late_ns > _HUNG_NS):
                return "died"
            quiet_ns = waiter.end_ns - waiter.calls[-1].time_ns
            has_waited = quiet_ns >= PATIENCE_NS or waiter.has_ended
            if waiter.state == "dumped" or (has_waited and late_ns >= PATIENCE_NS):
                kind = "missing"
        return "missing" if kind else None

    def _mismatch(self) -> Verdict | None:
        is_troubled = self._has_failures or any(
            each.state == "died" or each.open_ns >= PATIENCE_NS for each in self._ranks.values()
        )
        if not (versions := self._calls.first_mismatch(is_troubled)):
            return None
        call = next(iter(versions[0].values()))
        group = group_as_text(self._calls.members[call.group])
        findings = [f"The ranks disagree on collective #{call.sequence} of {group}."]
        for version in versions[:_SHOWN]:
            call = next(iter(version.values()))
            root = "" if call.peer is None else f" with root {call.peer}"
            called = subject(version, "called", "called")
            findings.append(f"{called} {call.operation}{root}{details_of(call)}.")
        everyone = [rank for version in versions for rank in version]
        has_majority = 2 * len(versions[0]) > len(everyone)
        return Verdict("mismatch", sorted(everyone[len(versions[0]) * has_majority :]), findings)

    def _who_waits(self, key: Key) -> str:
        made = self._calls.of(key)
        waiters = [self._ranks[rank] for rank in made]
        if waiters[0].state == "dumped":
            return f"{subject(made, 'waits', 'wait')} there."
        if all(each.has_ended for each in waiters):
            return f"{subject(made, 'had', 'had')} arrived."
        longest = max(self._ranks[rank].end_ns - call.time_ns for rank, call in made.items())
        return f"{subject(made, 'waits', 'wait')} there, for {duration(longest)} so far."

    def _chain(self, roots: Iterable[int], told: Iterable[int]) -> list[str]:
        """Say whom each of the other ranks waits for, from the roots outwards."""
        level, seen, sentences = {*roots, *told}, {*roots, *told}, []
        while level:
            causes = defaultdict(list)
            for rank, others in self._waits.waits_for.items():
                if rank not in seen and (awaited := others & level):
                    causes[frozenset(awaited)].append(rank)
            level = {rank for each in causes.values() for rank in each}
            seen |= level
            sentences += [
                f"{subject(each, 'waits', 'wait')} for {ranks_as_text(awaited)}."
                for awaited, each in sorted(causes.items(), key=lambda item: min(item[1]))
            ]
        more = ["The others wait in their turn."] if len(sentences) > _SHOWN else []
        return sentences[:_SHOWN] + more

    def _left_behind(self, ranks: Iterable[int]) -> list[str]:
        return [
            f"Rank {rank} has not finished {self._name(self._waits.left_behind[rank])}, though "
            f"another rank has: its device may have failed."
            for rank in sorted(ranks)[:_SHOWN]
        ]

    def _blame(self, roots: Iterable[int]) -> Verdict | None:
        """Name those of the roots that have kept a call waiting."""
        found: dict[int, tuple[Kind, Key]] = {}
        for rank in roots:
            keys = self._waits.missed[rank]
            firsts = {key[:1] + key[2:]: key for key in sorted(keys, reverse=True)}.values()
            for key in sorted(
                firsts, key=lambda k: min(c.time_ns for c in self._calls.of(k).values())
            ):
                if kind := self._absence(rank, key):
                    found[rank] = kind, key
                    break
        if not found:
            return None
        if dead := self._first_to_die(self._ranks[r] for r in found if found[r][0] == "died"):
            return dead
        by_call = defaultdict(list)
        for rank, cause in found.items():
            by_call[cause].append(rank)
        findings, told = [], set[int]()
        for (kind, key), each in list(by_call.items())[:_SHOWN]:
            verbs = (
                ("ended before",) * 2 if kind == "died" else ("is missing from", "are missing from")
            )
            findings.append(f"{subject(each, *verbs)} {self._name(key)}. {self._who_waits(key)}")
            told |= self._calls.places[key].keys()
        findings += self._left_behind(self._waits.left_behind)
        kind = "died" if all(kind == "died" for kind, _ in found.values()) else "missing"
        absent = [self._ranks[rank] for rank in found]
        return Verdict(kind, sorted(found), findings, absent, self._chain(found, told))

    def _first_to_die(self, survivors: Iterable[ProcessRecord]) -> Verdict | None:
        """Name the ranks that were killed inside a call, and took the other parties with them."""
        dead: dict[int, Key] = {}
        for record in survivors:
            key = self._calls.keys[record.rank or 0][-1] if record.calls else None
            for rank, _ in self._calls.parties(key) if key and record.state != "died" else ():
                other = self._ranks.get(rank)
                if key and other and other.state == "died" and self._outlived(record, other):
                    dead[rank] = key
        findings = [f"Rank {rank} died in or after {self._name(k)}." for rank, k in dead.items()]
        absent = [self._ranks[rank] for rank in dead]
        return Verdict("died", sorted(dead), findings[:_SHOWN], absent) if dead else None

    def _is_blocked(self, rank: int) -> bool:
        record = self._ranks[rank]
        held = self._waits.held[rank]
        return awaits_a_call(record) or any(record.calls[at].blocking for at in held)

    def _cycle(self) -> Verdict | None:
        cycle, waits = self._waits.cycle(), self._waits
        is_overdue = any(self._absence(r, key) for r in cycle for key in waits.missed.get(r, ()))
        if not cycle or not (is_overdue or self._ranks[cycle[0]].state == "dumped"):
            return None
        unsure = [rank for rank in cycle if not self._is_blocked(rank)]
        # Only a backend whose spans last makes a rank wait where it says so. Any line may wait
        # for a device.
        free = [r for r in unsure if self._ranks[r].open_ns and self._ranks[r].main_thread]
        if free == unsure and len(free) < len(cycle) and (verdict := self._blame(free)):
            return verdict
        findings = [f"{subject(cycle, '', 'wait')} for each other."]
        for rank in cycle[:_SHOWN]:
            call = self._ranks[rank].calls[min(waits.held[rank])]
            name = call_as_text(call, rank, self._calls.members[call.group])
            others, groups = ranks_as_text(waits.waits_for[rank]), self._ranks[rank].groups
            has_twin = list(self._calls.members.values()).count(groups[call.group]) > 1
            twin = f", the group named {call.group}" if has_twin else ""
            findings.append(f"Rank {rank} waits for {others} in {name}{twin}.")
        if unsure:
            doubt = f"{subject(unsure, 'has', 'have')} only asynchronous calls open"
            return Verdict("unknown", (), [*findings, f"{doubt}, and so may not be waiting."])
        return Verdict("deadlock", cycle, findings, (), self._chain(cycle, ()))

    def _rendezvous(self) -> Verdict | None:
        meeting = {rank: name for rank, r in self._ranks.items() if (name := meeting_of(r))}
        if not meeting:
            return None
        findings = [f"{subject(meeting, 'waits', 'wait')} in {min(meeting.values())}."]
        others = [r for r in self._ranks if r not in meeting and not self._waits.waits_for.get(r)]
        absent = [self._ranks[rank] for rank in others]
        if len(others) != 1:  # Some backends let a rank pass before all have come.
            return Verdict("unknown", (), findings, absent)
        kind: Kind = "died" if absent[0].has_ended else "missing"
        return Verdict(kind, others, [f"Rank {others[0]} is not there. {findings[0]}"], absent)

    def _on_a_device(self) -> Verdict | None:
        """Name the rank whose device has not come to a call that every host has made, under NCCL.

        A kernel of another library may wait for other ranks too, so several such decide nothing.
        """
        stalled = {rank: r.unfinished for rank, r in self._ranks.items() if r.unfinished}
        waiters = [rank for rank, kernel in stalled.items() if is_communication(kernel)]
        if not waiters:
            return None
        waiting = f"{subject(waiters, 'has', 'have')} a collective that has not ended on the device"
        others = sorted(stalled.keys() - set(waiters))
        if len(others) != 1:
            return Verdict("unknown", (), [f"{waiting}, and no rank is known to be the cause."])
        finding = f"Rank {others[0]}'s device has not finished {stalled[others[0]]}. {waiting}."
        return Verdict("missing", others, [finding])

    def _inside_a_call(self) -> Verdict | None:
        """Judge a job in which nobody is missing, and yet a call has failed or does not end."""
        waiters = [
            each
            for each in self._ranks.values()
            if each.calls and not each.has_ended
            if min(each.open_ns, each.end_ns - each.calls[-1].time_ns) >= 2 * PATIENCE_NS
        ]
        ended = [each for each in self._ranks.values() if each.has_ended and self._has_failures]
        if dead := self._first_to_die(waiters + ended):
            return dead
        stopped = [each for each in self._ranks.values() if each.state == "stopped"]
        if stopped and any(each.state == "running" for each in waiters):
            ranks = [each.rank or 0 for each in stopped]
            return Verdict("missing", ranks, [f"{subject(ranks, 'is', 'are')} stopped."], stopped)
        if behind := self._waits.left_behind:
            findings = self._left_behind(behind)
            return Verdict("missing", sorted(behind), findings, (), self._chain(behind, ()))
        inside = {each.rank or 0 for each in waiters}
        inside |= {
            r for r, at in self._waits.held.items() if at and self._ranks[r].state == "dumped"
        }
        if inside:
            waiting = subject(inside, "is", "are")
            finding = f"{waiting} in a call that has not ended, and no rank is known to be missing."
            return Verdict("unknown", (), [finding])
        behind_all = [rank for rank in self._waits.missed if self._ranks[rank].has_ended]
        if behind_all or self._has_failures:
            cause = "A collective failed" if self._has_failures else "The job ended in a collective"
            return Verdict("unknown", (), [f"{cause}, and no rank is known to be the cause."])
        return None

    def _lateness(self) -> Verdict:
        delays = find_delays(self._calls)
        findings = [
            f"The others waited for rank {each.rank}. It was the last to {each.calls} of its "
            f"newest calls, by {duration(each.total_ns)} in all. "
            f"The worst was {self._name(each.worst)}."
            for each in delays[:_SHOWN]
        ]
        if not delays:
            return Verdict("none", (), ["No rank kept the others waiting."], is_standstill=False)
        return Verdict("late", sorted(each.rank for each in delays), findings, is_standstill=False)

    def _roots(self) -> list[int]:
        """Return the missing ranks, but not those that may wait in a way that no call shows."""
        roots = [
            rank
            for rank in self._waits.roots()
            if not meeting_of(self._ranks[rank]) and self._calls.keys[rank][-1:] != [None]
        ]
        if len(roots) < 2:
            return roots
        return sorted(set(roots) & set(Waits(self._calls, all_block=True).roots())) or roots

    def judge(self) -> Verdict:
        return (
            self._mismatch()
            or self._blame(self._roots())
            or self._cycle()
            or self._rendezvous()
            or self._inside_a_call()
            or self._on_a_device()
            or self._undecided()
            or self._lateness()
        )

    def _undecided(self) -> Verdict | None:
        missed = self._waits.missed
        overdue = [rank for rank in missed if any(self._absence(rank, k) for k in missed[rank])]
        if not overdue:
            return None
        finding = f"{subject(overdue, 'is', 'are')} missing from a call, but may be waiting too."
        return Verdict("unknown", (), [finding], [self._ranks[rank] for rank in overdue])

    def absent_ranks(self) -> set[int]:
        size = max(each.world_size for each in self._ranks.values())
        return set(range(size)).union(*self._calls.members.values()) - self._ranks.keys()


def judge(records: Iterable[ProcessRecord], has_failures: bool = False) -> Verdict | None:
    """Return the verdict, or None unless some process has made a collective or is making a group.

    `has_failures` says whether a collective is known to have failed.
    """
    ranks, problems = _choose(records)
    if not any(each.groups or meeting_of(each) for each in ranks.values()):
        return None
    if problems:
        return Verdict("unknown", (), problems, is_standstill=False)
    court = _Judge(ranks, has_failures)
    verdict = court.judge()
    if not (absent := court.absent_ranks()):
        return verdict
    lack = f"The cause is not known, since there is no record of {ranks_as_text(absent)}."
    findings = [lack, *(verdict.findings if verdict.is_standstill else ())]
    return attrs.evolve(verdict, kind="unknown", ranks=(), findings=findings)
