"""The overview says where a run's time went. It is made once, and kept in the trace's header."""

from __future__ import annotations

from typing import Any

import attrs
from attrs.validators import and_, deep_iterable, deep_mapping, ge, in_, instance_of, lt, optional

from .._errors import TraceError

PHASES = (
    *("startup", "data", "forward", "backward", "optimizer", "collective", "compile"),
    *("device_wait", "gc", "python", "host"),
)

NUMBER: Any = and_(instance_of(int), ge(0), lt(2**63))
TEXT: Any = instance_of(str)
_TIMES: Any = deep_mapping(in_(PHASES), NUMBER, instance_of(dict))


@attrs.frozen
class Line:
    """This is a line that the samples have found, with the time that is put down to it."""

    phase: str = attrs.field(validator=in_((*PHASES, "small operators")))
    place: str = attrs.field(validator=TEXT)
    ns: int = attrs.field(validator=NUMBER)


@attrs.frozen
class TimedStep:
    start: int = attrs.field(validator=NUMBER)
    end: int = attrs.field(validator=NUMBER)
    phases: dict[str, int] = attrs.field(validator=_TIMES)

    @property
    def ns(self) -> int:
        return sum(self.phases.values())


@attrs.frozen
class Steps:
    found_by: str = attrs.field(validator=TEXT)
    count: int = attrs.field(validator=NUMBER)
    median_ns: int = attrs.field(validator=NUMBER)
    median_phases: dict[str, int] = attrs.field(validator=_TIMES)
    slowest: int = attrs.field(validator=NUMBER)
    slowest_phases: dict[str, int] = attrs.field(validator=_TIMES)
    slowest_line: Line | None
    """This is where the slowest was, in the phase in which it lost the most."""
    profile: list[int] = attrs.field(validator=deep_iterable(NUMBER, instance_of(list)))
    """This has the longest step of each of a few equal parts of the run."""
    first: list[TimedStep]
    """This has all of them, unless there are very many."""

    @property
    def slowest_ns(self) -> int:
        return sum(self.slowest_phases.values())


@attrs.frozen
class Compile:
    what: str = attrs.field(validator=TEXT)
    reason: str | None = attrs.field(validator=optional(TEXT))
    """This says why it was compiled again. A first compile has none."""
    step: int | None = attrs.field(validator=optional(NUMBER))
    ns: int = attrs.field(validator=NUMBER)


@attrs.frozen
class Held:
    """This is the tensor memory that one line made, and that was held at the last allocation."""

    line: str | None = attrs.field(validator=optional(TEXT))
    blocks: int = attrs.field(validator=NUMBER)
    size: int = attrs.field(validator=NUMBER)
    growth: int = attrs.field(validator=NUMBER)
    """This is in bytes for each step, and is 0 unless it grew in most parts of the run."""


@attrs.frozen
class Timing:
    """This times one rank, or the one process that did the program's work."""

    pid: int = attrs.field(validator=NUMBER)
    rank: int | None = attrs.field(validator=optional(instance_of(int)))
    has_operators: bool = attrs.field(validator=instance_of(bool))
    phases: dict[str, int] = attrs.field(validator=_TIMES)
    before_steps_ns: int = attrs.field(validator=NUMBER)
    steps: Steps | None
    lines: list[Line]
    compiles: list[Compile]
    compile_count: int = attrs.field(validator=NUMBER)
    held: list[Held]

    @property
    def wall_ns(self) -> int:
        return sum(self.phases.values())


@attrs.frozen
class Overview:
    timings: list[Timing]
    no_stacks: str | None = attrs.field(validator=optional(TEXT))
    """This says why no line can be named, if the stacks could not be read."""

    @property
    def leader(self) -> Timing:
        """This is the rank that waited least for the others, and so set the pace."""
        return min(self.timings, key=lambda each: each.phases.get("collective", 0))

    def join(self, other: Overview) -> Overview:
        timings = sorted(self.timings + other.timings, key=lambda each: each.rank or 0)
        return Overview(timings, self.no_stacks or other.no_stacks)

    def as_json(self) -> dict[str, Any]:
        return attrs.asdict(self)


def _read_steps(stored: Any) -> Steps:
    line, first = stored["slowest_line"], [TimedStep(**each) for each in stored["first"]]
    return Steps(
        **stored | {"slowest_line": None if line is None else Line(**line), "first": first}
    )


def _read_timing(stored: Any) -> Timing:
    kinds: dict[str, Any] = {"lines": Line, "compiles": Compile, "held": Held}
    lists = {name: [kind(**each) for each in stored[name]] for name, kind in kinds.items()}
    steps = None if stored["steps"] is None else _read_steps(stored["steps"])
    return Timing(**stored | lists | {"steps": steps})


def read_overview(stored: dict[str, Any]) -> Overview:
    try:
        overview = Overview(list(map(_read_timing, stored["timings"])), stored["no_stacks"])
    except (LookupError, TypeError, ValueError):
        overview = None
    if overview is None or not overview.timings:
        raise TraceError("its summary is damaged")
    return overview
