"""This module makes the `Usage` of each device, in the survey's backward pass."""

import re
import weakref
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from functools import lru_cache

import attrs

from ...._native.tools.columns.idle_time import CAUSES, WORKS, Device, Idle
from .._formats.metadata import Facts, decode
from .._formats.spill import Spill
from .._names import short_name
from .devices import Usage, cause_of
from .overview import Line

_COMMUNICATION = re.compile(rb"[nr]ccl", re.IGNORECASE)
_COPY = re.compile(rb"copy$|Memcpy |Copy(Host|Device)To")
_MAX_TEXT = 200

FindLine = Callable[[int, str, Sequence[int], int], Line | None]
"""It gets a pid, a cause, the numbers of the samples that fell in it, and its time."""


@lru_cache(1 << 12)
def _work_of(domain: bytes, name: bytes) -> int:
    is_communication = _COMMUNICATION.search(name)
    work = "communication" if is_communication else "copy" if _COPY.match(name) else "computation"
    return WORKS.index(work)


class IdleSurvey:
    """`cause_of_span` returns one of CAUSES for a domain and a name, and `times_of` gets a pid."""

    def __init__(
        self,
        facts: Facts,
        cause_of_span: Callable[[str, str], str],
        times_of: Callable[[int], Sequence[int]],
        windowed: Container[int],
    ) -> None:
        self._facts, devices, spill = facts, dict[tuple[int, str], Device](), Spill(None)
        weakref.finalize(self, spill.close)

        @lru_cache(1 << 16)
        def classify(domain: bytes, name: bytes) -> int:
            return CAUSES.index(cause_of_span(decode(domain), decode(name)))

        def device_of(pid: int, tid: int) -> Device:
            if (key := (pid, facts.streams.get((pid, tid), "device"))) not in devices:
                devices[key] = Device(spill, times_of(pid))
            return devices[key]

        self._devices, self._idle = devices, Idle(classify, _work_of, device_of, windowed)
        self.see_backwards = self._idle.add

    def usages(self, find_line: FindLine, in_python: Container[int]) -> list[Usage]:
        """Return each device's. Where the events have no line, `find_line` asks the samples.

        A process that is not `in_python` has the cause "host" in place of "python".
        """
        found = []
        for (pid, name), device in sorted(self._devices.items()):
            blames = defaultdict(list)
            for cause, operator, line, ns in self._idle.blames(device):
                names = short_name(decode(operator))[:_MAX_TEXT], decode(line)[-_MAX_TEXT:]
                blames[cause].append((*names, ns))
            blames.pop("unrecorded", None)
            causes = []
            for each in (cause_of(*each) for each in blames.items()):
                index = CAUSES.index(each.name)
                samples = [at for at, cause in enumerate(device.causes) if cause == index]
                if not each.line and (sampled := find_line(pid, each.name, samples, each.ns)):
                    named = sampled.ns if each.name in ("python", "data") else each.named_ns
                    each = attrs.evolve(each, line=sampled.place, named_ns=named)
                is_host = each.name == "python" and pid not in in_python
                causes.append(attrs.evolve(each, name="host") if is_host else each)
            causes.sort(key=lambda each: -each.ns)
            rank = self._facts.ranks.get(pid)
            found.append(Usage(pid, rank, name, *device.totals, device.stalled, causes))
        return found
