"""A profile is a value, which can be shown as a table or as JSON."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from io import StringIO
from typing import Any, Literal

import attrs

from ..._base.stderr import printable
from ...sources.device import Hits, Measurement
from .._notes import Note
from .._text import duration

FORMAT = 1
_SHOWN = 20
CAVEAT = (
    "Hits are samples. Totals and means are estimates: an instruction's share of the samples, of "
    "the device time and of that for each work-item. Exact issue-to-issue latency needs a hardware "
    "thread trace, which neither runtime offers."
)


@attrs.frozen(kw_only=True)
class Instruction:
    """This is one instruction of a profile.

    Attributes:
        address: Its address in the kernel's code.
        disassembly: Its text, or None if the code could not be disassembled.
        hits: The samples that fell on it.
        total_ns: An estimate of its time in one launch: its share of the samples, times the
            device time.
        mean_ns: That estimate for one work-item.
        stalls: Its samples by the reason for the stall, where the runtime gives one.
        line: Its line in the source, or None.
    """

    address: int
    disassembly: str | None
    hits: int
    total_ns: float
    mean_ns: float
    stalls: Mapping[str, int]
    line: str | None


@attrs.frozen(kw_only=True)
class Profile:
    """A profile says where a kernel spends its time. It prints as a table.

    Attributes:
        status: "sampled"; "timed" if sampling is not permitted or the kernel is too short; or
            "stood_down" if another tool holds CUPTI, or the launch waits for a user event.
        reason: Why something is missing, or None.
        kernel: The kernel's name.
        launch, launches: The index of the first launch, and how many were added up.
        device_ns: The mean time of a launch on the device.
        instructions: An `Instruction` for each that was hit, the hottest first.
    """

    status: Literal["sampled", "timed", "stood_down"]
    reason: str | None = None
    kernel: str | None = None
    launch: int | None = None
    launches: int = 0
    device_ns: float | None = None
    instructions: tuple[Instruction, ...] = ()

    @property
    def samples(self) -> int:
        """This is the number of samples in all."""
        return sum(each.hits for each in self.instructions)

    def to_json(self, gaps: Sequence[str] = ()) -> str:
        """Return the profile as JSON of format 1, with the attributes' names as keys.

        `gaps` are what its run has missed, if anything.
        """
        missed = {"gaps": list(gaps)} if gaps else {}
        return json.dumps({"format": FORMAT, **attrs.asdict(self), **missed, "caveat": CAVEAT})

    def __str__(self) -> str:
        subject = (
            f"{printable(self.kernel)}, launch {self.launch}" if self.kernel else "the profiler"
        )
        if self.device_ns is None:
            return f"{subject}: stood down: {self.reason}"
        time = f"{duration(self.device_ns)} on the device"
        if self.launches > 1:
            subject, time = f"{subject} and {self.launches - 1} more", f"{time} on average"
        heading = f"{subject}: {time}, {self.samples} samples"
        table = [_table(self.instructions, self.samples), CAVEAT] if self.instructions else []
        return "\n".join([heading, *filter(None, [self.reason]), *table])


def _table(instructions: Sequence[Instruction], samples: int) -> str:
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    shown = instructions[:_SHOWN]
    numbers = {
        "address": [f"{each.address:#x}" for each in shown],
        "hits": [str(each.hits) for each in shown],
        "share": [f"{each.hits / samples:.1%}" for each in shown],
        "est. total": [duration(each.total_ns) for each in shown],
        "est. mean": [duration(each.mean_ns) for each in shown],
    }
    texts = {
        "instruction": [each.disassembly or "" for each in shown],
        "stalls": [
            ", ".join(f"{name} {count}" for name, count in Counter(each.stalls).most_common(3))
            for each in shown
        ],
        "line": [each.line or "" for each in shown],
    }
    columns = numbers | {name: cells for name, cells in texts.items() if any(cells)}
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in columns:
        table.add_column(name, justify="right" if name in numbers else "left")
    for row in zip(*columns.values(), strict=True):
        table.add_row(*(Text(printable(cell)) for cell in row))
    Console(file=(text := StringIO()), width=10_000, color_system=None).print(table)
    more = len(instructions) - len(shown)
    lines = [line.rstrip() for line in text.getvalue().splitlines()]
    if more:
        lines.append(f"and {more} more instructions, which the JSON has")
    return "\n".join(lines)


@attrs.frozen
class Measured:
    """This is one measured launch.

    Those with equal `code` ran the same instructions at the same addresses.
    """

    kernel: str
    index: int
    work_items: int
    code: str
    measurement: Measurement


def combine(launches: Sequence[Measured]) -> Profile:
    timed = [each for each in launches if each.measurement.device_ns is not None]
    first = (timed or launches)[0]
    facts: dict[str, Any] = {"kernel": first.kernel, "launch": first.index}
    if not timed:
        return Profile(status="stood_down", reason=first.measurement.reason, **facts)
    device_ns = sum(each.measurement.device_ns or 0 for each in timed)
    work_items = max(sum(each.work_items for each in timed), 1)
    hits: Counter[tuple[int, str | None, str | None]] = Counter()
    stalls: dict[int, Counter[str]] = {}
    for row in (row for each in timed for row in each.measurement.hits):
        hits[row.address, row.text, row.line] += row.count
        stalls.setdefault(row.address, Counter()).update(row.stalls)
    sample_ns = device_ns / max(hits.total(), 1)
    rows = tuple(
        Instruction(
            address=address,
            disassembly=text,
            hits=count,
            total_ns=count * sample_ns / len(timed),
            mean_ns=count * sample_ns / work_items,
            stalls=dict(stalls[address]),
            line=line,
        )
        for (address, text, line), count in hits.most_common()
    )
    telling = next((each for each in timed if each.measurement.hits), first)
    return Profile(
        status="sampled" if rows else "timed",
        reason=telling.measurement.reason,
        launches=len(timed),
        device_ns=device_ns / len(timed),
        instructions=rows,
        **facts,
    )


def profiles_in(notes: Sequence[Note]) -> list[Profile]:
    """Return a profile for each measured kernel, or else one that says who held the runtime."""
    kernels: dict[str, list[Measured]] = {}
    for fields in (note["measured"] for note in notes if "measured" in note):
        found = fields["measurement"]
        measurement = Measurement(**{**found, "hits": [Hits(**row) for row in found["hits"]]})
        measured = Measured(**{**fields, "measurement": measurement})
        kernels.setdefault(measured.code, []).append(measured)
    held = [Profile(status="stood_down", reason=note["held"]) for note in notes if "held" in note]
    return list(map(combine, kernels.values())) or held[:1]
