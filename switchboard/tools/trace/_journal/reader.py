"""Read the folder that a program records into."""

import fnmatch
import struct
from collections import Counter
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from switchboard import Run

from ...._native.tools.columns.batch import Batch
from ...._native.tools.columns.decoder import Decoder
from ...._native.tools.columns.devices import Devices
from ...._native.tools.columns.streams import Definition, Places
from ..._lines import is_in_packages, ownership
from .._analysis.leaks import MemoryBlock
from .._errors import DamagedError, TraceError
from .._formats.batches import Progress, new_batch, no_progress
from .._formats.callbacks import Catalogue
from .._formats.metadata import NeverFreed, OpenCall, decode
from .._job.stalls import DOMAIN as STALL
from .._loop import loop
from .._names import short_name
from .._record.settings import split_selector
from .chunks import Chunks, journals_in, tallied_losses
from .definitions import Defined, define
from .processes import Processes, Selection

_Pending = tuple[int, bytes, bytes]  # the time, the kernel and the line of a launch
_MAX_CALLS, _MAX_TEXT = 2000, 200  # among a trace's facts
_FIRST_HANDLE = 1 << 12  # A runtime knows a device by a small number, or by an address.
_PAST_LIMITS = (
    "the launches of {count} kernels, copies or fills of process {pid}, and so their lines, "
    "ranges and operators: too many awaited completion at once",
    "the lines and modules of {count} backward operators of process {pid}: too many forward "
    "operators had run since theirs",
    "some of what lay around {count} events of process {pid}, such as their operators: too many "
    "ranges, operators and modules were nested",
)


def _short(text: bytes | None) -> str | None:
    return decode(text)[-_MAX_TEXT:] if text else None


class Journals:
    def __init__(self, run: Run, view: Selection, progress: Progress = no_progress) -> None:
        self._view, self._progress, folder = view, progress, run.folder
        self._processes = processes = Processes(run, view)
        self._settings, self._roles = processes.settings, processes.roles
        self._paths = [
            (pid, path)
            for pid, path in journals_in(folder)
            if view.pids is None or pid in view.pids
        ]
        self._finished = {each.pid for each in run.processes if each.ending == "finished"}
        self._number = 0  # of the journal that is being read
        self.facts = processes.facts()
        self.callbacks: set[tuple[str, str]] = set()
        """These callbacks have events. Each is a domain and a name."""
        self.blocks: dict[int, list[MemoryBlock]] = {}
        """Each process still held this tensor memory."""
        self._catalogue = Catalogue()
        self._unlisted_calls = 0
        lost, gaps = tallied_losses(folder, view.pids)
        self.facts.lost += lost
        self.facts.gaps += gaps

    def batches(self, keeps_arguments: bool) -> Iterator[Batch]:
        batch = self._new_batch(keeps_arguments)
        for number, (pid, path) in enumerate(self._paths):
            self._number = number
            try:
                for decoder in self._decoder(pid, path, keeps_arguments):
                    while decoder.fill(batch):
                        yield batch
                        batch = self._new_batch(keeps_arguments)
            except FileNotFoundError:  # an ended process's ring may have just been removed
                if not path.parent.is_dir():
                    raise TraceError(
                        "the program has ended meanwhile, and its command has what it recorded"
                    ) from None
            except (ValueError, IndexError, OverflowError, RecursionError, struct.error) as error:
                raise DamagedError(f"the recording {path} is damaged: {error}") from None
        domains = {domain for domain, _ in self.callbacks}
        self.facts.roles = {
            domain: role for domain, role in self._roles.domains.items() if domain in domains
        }
        ranges = {each.domain for each in self._catalogue.callbacks if each.role == "range"}
        zones = sorted(ranges - self.facts.roles.keys())  # No source declares their domains.
        self.facts.roles |= dict.fromkeys(zones, "range")
        self._describe_recording(domains, zones)
        yield batch

    def _describe_recording(self, domains: set[str], zones: list[str]) -> None:
        """Say what was listened to. A source that gave no event may never have attached."""
        settings, catalogue = self._settings, self._catalogue
        families = {domain.partition(".")[0] for domain in domains}
        catalogue.recorded = [
            selector
            for selector in self._processes.selectors()
            if fnmatch.filter(families, selector.partition(":")[0].partition(".")[0])
            and self._roles.domains.get(selector) != "thread name"
        ]
        if "@zones" in self._processes.selectors():
            catalogue.recorded += zones
        catalogue.partial = self._view.is_snapshot or settings.is_windowed
        self.facts.replay = catalogue.as_json() if domains else None
        if self._unlisted_calls:
            self.facts.gaps.append(
                f"{self._unlisted_calls} calls are missing from the list of open calls, which has "
                f"no room for them: their spans are in the trace"
            )

    def _new_batch(self, keeps_arguments: bool) -> Batch:
        batch = new_batch(keeps_arguments)
        if self._view.since_ns:
            batch.since = self._view.since_ns
        return batch

    def _decoder(self, pid: int, path: Path, with_stacks: bool) -> Iterator[Decoder]:
        """Yield a journal's decoder, and then add what it has found to the facts."""
        defined: dict[tuple[Any, ...], Defined] = {}
        settings, folder = self._settings, self._processes.script_folder(pid)
        size, read = path.stat().st_size, 0

        def define_once(*key: Any) -> Definition:
            if key not in defined:
                defined[key] = define(self._roles, *key)
            return defined[key].definition

        @cache
        def own(filename: bytes) -> int:
            name = decode(filename)
            return 2 if is_in_packages(name, settings.own) else ownership(name, folder)

        def on_read(more: int) -> None:
            nonlocal read
            read += more
            self._progress("reading", (self._number + min(read / size, 1)) / len(self._paths))

        with path.open("rb", buffering=0) as file:
            chunks = Chunks(file.fileno(), self._view.newest_only, on_read)
            devices = Devices(settings.is_windowed)
            is_partial, places = chunks.overwritten > 0, Places(own, with_stacks)
            end_ns = self._processes.end_ns(pid)
            decoder = Decoder(pid, end_ns, chunks.writers, is_partial, define_once, places, devices)
            yield decoder
        for callback in (each.described() for each in defined.values() if each.definition.has_rows):
            self.callbacks.add((callback.domain, callback.name))
            self._catalogue.callbacks.setdefault(callback, []).append(pid)
        self._describe_process(pid, decoder, devices)
        if not (settings.is_windowed or is_partial):  # Their frees may not have been recorded.
            self.blocks[pid] = [
                MemoryBlock(size, time_ns, _short(line))
                for size, time_ns, line in decoder.blocks.values()
            ]
        self._describe_gaps(pid, chunks, decoder, devices)
        pending = devices.pending(is_partial) if self._may_lack_completions(pid) else []
        self._describe_pending(pid, pending)
        if self._view.is_snapshot or settings.is_flight_recording:
            self._describe_calls(pid, decoder, pending)
        if not (self._view.is_snapshot or settings.standby or is_partial):
            self._describe_leaks(pid, decoder.end_ns, devices)

    def _describe_process(self, pid: int, decoder: Decoder, devices: Devices) -> None:
        facts = self.facts
        self._processes.describe(pid, facts)
        for tid, name in decoder.thread_names.items():
            facts.threads[pid, tid] = name.decode(errors="replace")
        handles = list(dict.fromkeys(device for _, device, _ in devices.streams))
        for (runtime, device, stream), tid in devices.streams.items():
            number = device if device < _FIRST_HANDLE else handles.index(device)
            facts.streams[pid, tid] = f"{_short(runtime)} device {number}"
            facts.threads[pid, tid] = f"{_short(runtime)} stream {stream:#x}"

    def _describe_gaps(self, pid: int, chunks: Chunks, decoder: Decoder, devices: Devices) -> None:
        self.facts.lost += chunks.header.lost
        self.facts.overwritten += chunks.overwritten
        self.facts.gaps += chunks.gaps(pid)
        counts = devices.unmatched, decoder.spans.unlinked, decoder.spans.too_deep
        self.facts.gaps += [
            gap.format(count=count, pid=pid)
            for gap, count in zip(_PAST_LIMITS, counts, strict=True)
            if count
        ]

    def _may_lack_completions(self, pid: int) -> bool:
        """A process that finishes fetches them first, and says itself which it could not."""
        selectors = map(split_selector, self._processes.selectors())
        return pid not in self._finished and any(
            domain == "device" and fnmatch.fnmatchcase("completed", pattern)
            for domain, pattern in selectors
        )

    def _describe_pending(self, pid: int, pending: list[_Pending]) -> None:
        for _, kernel, line in pending[:1]:
            oldest = short_name(decode(kernel))[-_MAX_TEXT:] or "a copy or a fill"
            oldest += f" ({_short(line)})" if line else ""
            self.facts.gaps.append(
                f"the device's times of the launches of process {pid} that were not known to have "
                f"finished: {len(pending)}, of which the oldest is {oldest}"
            )

    def _describe_calls(self, pid: int, decoder: Decoder, pending: list[_Pending]) -> None:
        def describe(found: Any, state: str) -> OpenCall:
            tid, definition, title, line, time_ns, latest_ns = found
            domain, name = decode(definition.domain), decode(definition.name)
            if domain == STALL:  # It has the time and the line of its launch, if that is known.
                time_ns, _, line = next((e for e in pending if e[1] == title), (time_ns, b"", b""))
            role, line = self._roles.of(domain, name), _short(line)
            short = short_name(decode(title or b""))[-_MAX_TEXT:] or name
            times = time_ns, decoder.end_ns - time_ns, decoder.end_ns - latest_ns
            return OpenCall(state, pid, tid, role, domain, short, line, *times)

        has_ended = self._processes.ended_before_the_run(pid)
        calls = [describe(each, "cut off" if has_ended else "open") for each in decoder.open_calls]
        if decoder.last_call is not None and not has_ended:
            calls.append(describe(decoder.last_call, "last"))
        room = _MAX_CALLS - len(self.facts.calls)
        self.facts.calls += calls[:room]
        self._unlisted_calls += decoder.unlisted_calls + len(calls[room:])

    def _describe_leaks(self, pid: int, end_ns: int, devices: Devices) -> None:
        counts: Counter[bytes | None] = Counter()
        sizes: Counter[bytes | None] = Counter()
        family, cached, segment = loop().CACHE
        has_cache = any(domain.startswith(family) for domain, _ in self.callbacks)
        for (runtime, _), (size, line, is_in_operator) in devices.allocations.items():
            # A framework keeps its allocator's segments, and its libraries their workspaces.
            if not (has_cache and runtime == cached and (is_in_operator or size % segment == 0)):
                counts[line] += 1
                sizes[line] += size
        self.facts.never_freed += [
            NeverFreed(pid, end_ns, count, sizes[line], decode(line) if line else None)
            for line, count in counts.items()
        ]
