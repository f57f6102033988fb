"""This module shows where the time went, as a few lines of text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple, TextIO

from ...._base.stderr import printable
from ..._text import amount
from .._analysis.overview import PHASES, Held, Line, Overview, Steps, Timing

WIDTH = 100
_BAR, _SPARKS = 16, "▁▂▃▄▅▆▇█"
_LEAST_SHOWN = 0.01  # of the run. Smaller phases share a row.
_LEAST_BLAMED = 0.1  # of the time after start-up, for a line to be named
_LEAST_LOOP = 0.3  # the same for a line that only the samples' own count points to
_MOST_RANKS, _MOST_RECOMPILES, _MOST_HELD = 8, 3, 3
_LABELS = {
    "startup": "start-up",
    "data": "data, in the DataLoader",
    "collective": "collectives",
    "compile": "compiling",
    "device_wait": "waiting for the device",
    "gc": "garbage collection",
    "host": "the host's own code",
}


class _Row(NamedTuple):
    ns: int
    label: str
    place: str = ""


def us(ns: float) -> float:
    return round(ns / 1000, 3)


def brief(ns: float) -> str:
    """Return a time with about three digits."""
    units = (1e9, "s"), (1e6, "ms"), (1e3, "us")
    size, unit = next((each for each in units if abs(ns) >= each[0] * 0.9995), (1, "ns"))
    value = ns / size
    return f"{value:.{2 if abs(value) < 9.995 else 1 if abs(value) < 99.95 else 0}f} {unit}"


def label_of(phase: str, timing: Timing) -> str:
    if phase == "python":
        return "Python, outside operators" if timing.has_operators else "Python, and what it calls"
    return _LABELS.get(phase, phase)


def _fit(before: str, place: str, after: str = "") -> str:
    """Return a line that fits. A path that is too long loses its beginning."""
    place, room = printable(place), max(WIDTH - len(before) - len(after), 20)
    return (before + (place if len(place) <= room else "..." + place[3 - room :]) + after).rstrip()


def blamed(timing: Timing) -> list[Line]:
    """Return the lines that take enough time to be worth a look."""
    working = timing.wall_ns - timing.phases.get("startup", 0)
    least = {"startup": _LEAST_LOOP * timing.wall_ns, "small operators": _LEAST_LOOP * working}
    return [e for e in timing.lines if e.ns >= least.get(e.phase, _LEAST_BLAMED * working)]


def _rows(timing: Timing) -> list[_Row]:
    rows, times, places = [], dict(timing.phases), {}
    for line in blamed(timing):
        if line.phase == "python":
            rows.append(_Row(line.ns, label_of("python", timing), line.place))
            times["python"] = times.get("python", 0) - line.ns
            places["python"] = "other lines"
        else:
            places[line.phase] = line.place
    rows += [_Row(ns, label_of(name, timing), places.get(name, "")) for name, ns in times.items()]
    rows.sort(key=lambda row: -row.ns)
    working = timing.wall_ns - timing.phases.get("startup", 0)
    small = [row for row in rows if row.ns < _LEAST_SHOWN * working and row.ns > 0]
    rows = [row for row in rows if row.ns > 0 and (row not in small or len(small) == 1)]
    return rows + [_Row(sum(row.ns for row in small), "the rest")] * (len(small) > 1)


def _headline(timing: Timing) -> str:
    steps, wall = timing.steps, brief(timing.wall_ns)
    if steps is None:
        return f"{wall}, in which no steps were found."
    text = f"{wall}: "
    if timing.before_steps_ns:
        text += f"{brief(timing.before_steps_ns)} before the first step, then "
    if steps.count == 1:
        return f"{text}1 step of {brief(steps.median_ns)}."
    text += f"{steps.count} steps. Median {brief(steps.median_ns)}; "
    text += f"slowest {brief(steps.slowest_ns)} (step {steps.slowest})."
    top = max([*steps.profile, 1])
    sparks = "".join(_SPARKS[ns * (len(_SPARKS) - 1) // top] for ns in steps.profile)
    room = WIDTH - len(text) - 1
    if room < len(sparks):
        sparks = "".join(max(sparks[at : at + 2]) for at in range(0, len(sparks), 2))
    return f"{text} {sparks}" if len(sparks) <= room else text


def _slowest(timing: Timing, steps: Steps) -> Iterator[str]:
    """Say what was different about the slowest step, if it cost the run something."""
    lost = steps.slowest_ns - steps.median_ns
    working = timing.wall_ns - timing.phases.get("startup", 0)
    if lost < steps.median_ns or lost < _LEAST_BLAMED * working:
        return
    for phase, ns in (Counter(steps.slowest_phases) - Counter(steps.median_phases)).most_common(1):
        text = f"Step {steps.slowest} spent {brief(ns)} more than the median in "
        text += "Python" if phase == "python" else _LABELS.get(phase, phase).partition(",")[0]
        line = steps.slowest_line
        yield _fit(f"{text}, at ", line.place, ".") if line else f"{text}."


def _held(held: Held) -> str:
    text = (
        f"Still held: {amount(held.size)} in {held.blocks} block{'s' * (held.blocks != 1)}, from "
    )
    growth = f". It leaks {amount(held.growth)} a step." if held.growth else "."
    return _fit(text, held.line or "no line", growth)


def _findings(timing: Timing) -> Iterator[str]:
    again = sorted((each for each in timing.compiles if each.reason), key=lambda each: -each.ns)
    for each in again[:_MOST_RECOMPILES]:
        when = "" if each.step is None else f" in step {each.step}"
        what = each.what.partition(" ")[2]
        text = printable(f"Recompiled {what}{when}, for {brief(each.ns)}: {each.reason}")
        yield text if len(text) <= WIDTH else text[: WIDTH - 3] + "..."
    if len(again) > _MOST_RECOMPILES:
        yield f"and {len(again) - _MOST_RECOMPILES} more recompiles: use report --by step"
    if timing.steps is not None:
        yield from _slowest(timing, timing.steps)
    for line in blamed(timing):
        if line.phase == "small operators":
            text = f"About {brief(line.ns)} of Python and forward is many small operators, at "
            yield _fit(text, line.place, ".")
    leaks = [each for each in timing.held if each.growth]
    yield from map(_held, (leaks or timing.held)[:_MOST_HELD])


def _name(timing: Timing) -> str:
    return f"Process {timing.pid}" if timing.rank is None else f"Rank {timing.rank}"


def _others(overview: Overview) -> Iterator[str]:
    others = [each for each in overview.timings if each is not overview.leader]
    for each in others[:_MOST_RANKS]:
        largest = Counter(each.phases).most_common(4)
        shares = ", ".join(f"{name} {ns / (each.wall_ns or 1):.0%}" for name, ns in largest)
        steps = f", {each.steps.count} steps" if each.steps else ""
        yield f"{_name(each)}: {brief(each.wall_ns)}{steps}; {shares}."
    if len(others) > _MOST_RANKS:
        yield f"and {len(others) - _MOST_RANKS} more: use report --format json"


def overview_lines(overview: Overview) -> Iterator[str]:
    timing = overview.leader
    if len(overview.timings) > 1:
        has_waits = any("collective" in each.phases for each in overview.timings)
        yield f"{_name(timing)}{', which spent least time in collectives' * has_waits}:"
    yield _headline(timing)
    for row in _rows(timing):
        share = row.ns / (timing.wall_ns or 1)
        bar = "█" * round(share * _BAR)
        yield _fit(f"{share:>5.0%} {brief(row.ns):>8}  {bar:<{_BAR}}  {row.label:<25}  ", row.place)
    yield from _findings(timing)
    yield from _others(overview)
    if overview.no_stacks:
        yield "Python's lines are not known, since its stacks could not be read:"
        yield f"  {printable(overview.no_stacks)}"


def print_lines(lines: Iterator[str], file: TextIO) -> None:
    """Print them and an empty line. A stream that has no blocks gets plain bars."""
    text = "".join(f"{line}\n" for line in lines)
    if not (getattr(file, "encoding", None) or "utf-8").lower().startswith("utf"):
        text = text.translate(str.maketrans(_SPARKS, "__..--=#"))
    print(text, file=file)


def _times(phases: Mapping[str, int]) -> dict[str, float]:
    return {name: us(ns) for name, ns in phases.items()}


def step_rows(overview: Overview) -> list[dict[str, Any]]:
    """Return a row for each step of each rank, with a column for each phase that any has."""
    steps = [
        (timing, number, step)
        for timing in overview.timings
        if timing.steps is not None
        for number, step in enumerate(timing.steps.first)
    ]
    present = {name for *_, step in steps for name in step.phases}
    names = [name for name in PHASES if name in present]
    return [
        {"rank": timing.rank, "step": number, "total_us": us(step.ns)}
        | {f"{name}_us": us(step.phases.get(name, 0)) for name in names}
        for timing, number, step in steps
    ]


def _as_json(timing: Timing) -> dict[str, Any]:
    steps = timing.steps
    phases = dict.fromkeys(PHASES[:-1] if timing.has_operators else (), 0) | timing.phases
    return {
        "rank": timing.rank,
        "pid": timing.pid,
        "wall_us": us(timing.wall_ns),
        "phases": _times(dict(Counter(phases).most_common())),
        "steps": {
            "count": steps.count if steps else 0,
            "median_us": steps and us(steps.median_ns),
            "slowest": steps and steps.slowest,
            "slowest_us": steps and us(steps.slowest_ns),
            "found_by": steps and steps.found_by,
        },
        "lines": [{"phase": e.phase, "line": e.place, "time_us": us(e.ns)} for e in blamed(timing)],
        "compiles": [
            {"name": each.what, "reason": each.reason, "step": each.step, "time_us": us(each.ns)}
            for each in timing.compiles
        ],
        "held": [
            {"line": e.line, "count": e.blocks, "bytes": e.size, "bytes_per_step": e.growth}
            for e in timing.held
        ],
    }


def overview_json(overview: Overview) -> dict[str, Any]:
    """Return the leading rank's figures, with those of all under "ranks"."""
    ranks = [_as_json(each) for each in overview.timings]
    return _as_json(overview.leader) | {"ranks": ranks, "no_stacks": overview.no_stacks}


def held_lines(overview: Overview) -> Iterator[str]:
    """Return all that the leading rank still holds, for the report by line."""
    return map(_held, overview.leader.held)


def compile_lines(overview: Overview) -> Iterator[str]:
    """Yield each of the leading rank's compiles, for the report by step."""
    timing = overview.leader
    for each in timing.compiles:
        when = "Outside the steps" if each.step is None else f"Step {each.step}"
        reason = f": {each.reason}" if each.reason else ""
        yield printable(f"{when}: {each.what}, for {brief(each.ns)}{reason}")
    if timing.compile_count > len(timing.compiles):
        yield f"and {timing.compile_count - len(timing.compiles)} more compiles"
