"""The report of a NaN or an infinity that matters."""

from __future__ import annotations

import attrs

from .._lines import as_location
from ._changes import UNCERTAIN, Change
from ._models import Cause, Finding, Input, Origin, Phase, Site

NAME = "nonfinite"

_PHASES = {"forward": "forward pass", "backward": "backward pass", "optimizer": "optimizer"}
_HEADLINES = {
    "computed": "{operator} made {value} from finite inputs",
    "constant": "{value} came from the program, as data or a constant, through {operator}",
    "uninitialized": (
        "{value} was in memory from {operator}, which no operator had filled: "
        "it was left unset, or written by a kernel that is no operator"
    ),
    "foreign": "{value} was written by code that is no operator, into memory from {operator}",
    "received": "{value} came from another process, through {operator}",
    "outside": (
        "{operator} was the first to read {value} that no watched operator made: "
        "it was loaded, or written by other code or before the watch"
    ),
}


@attrs.frozen(kw_only=True)
class NonFinite(Change):
    """`culprit` is the operator that made it. `new`, `element` and `count` are of its result."""

    cause: Cause
    phase: Phase
    module: str | None
    """Its path in the model, which is empty for the model itself."""
    step: int
    """How many steps the optimizer had made."""
    inputs: tuple[Input, ...]
    saved: str | None
    """The file that has the call, with its inputs."""
    _text: str = attrs.field(repr=False)

    def _describe(self) -> str:
        return self._text


def as_change(finding: Finding, saved: str | None) -> NonFinite:
    origin, site = finding.origin, finding.origin.site
    rows = "".join(f"\n  {label:<10}{text}" for label, text in _rows(finding, saved))
    return NonFinite(
        name=NAME,
        kind="nonfinite",
        culprit=site.operator,
        location=as_location(site.place.line),
        element=origin.element,
        count=origin.count,
        new=origin.value,
        cause=origin.cause,
        phase=site.phase,
        module=site.place.module,
        step=site.step,
        inputs=tuple(origin.inputs),
        saved=saved,
        uncertain=origin.is_uncertain,
        text=f"{_headline(origin)}\n  and it {finding.outcome}{rows}",
    )


def _headline(origin: Origin) -> str:
    form = _HEADLINES[origin.cause]
    if origin.cause == "computed" and origin.infinity_from is not None:
        form = "{operator} made {value} from an infinity"
    text = form.format(operator=origin.site.operator, value=f"{origin.value:g}")
    return text + UNCERTAIN if origin.is_uncertain else text


def _rows(finding: Finding, saved: str | None) -> list[tuple[str, str]]:
    origin, site, place = finding.origin, finding.origin.site, finding.origin.site.place
    phase = _PHASES[site.phase] + f" ({site.node})" * bool(site.node)
    rows = [("when", f"step {site.step}, in the {phase}")]
    if place.module is not None:
        kind = f" ({place.module_type})" * bool(place.module_type)
        rows.append(("module", (place.module or "the model itself") + kind))
    is_derived = site.phase == "backward"
    if place.line is not None:
        rows.append(("line", f"{as_location(place.line)}{', in the forward pass' * is_derived}"))
    if place.library_line not in (None, place.line):
        rows.append(("library", short_location(place.library_line)))
    rows += [("input", str(each)) for each in origin.inputs]
    if origin.element is not None and origin.cause != "outside":
        where = f", first {list(origin.element)}" * bool(origin.element)
        rows.append(("result", f"{origin.count} bad element{'s' * (origin.count != 1)}{where}"))
    if (source := origin.infinity_from) is not None:
        verb = "first read by" if source.cause == "outside" else "from"
        rows.append(("infinity", f"{source.value:g}, {verb} {_briefly(source.site)}"))
    if finding.became_nan is not None:
        rows.append(("later", f"it became nan in {_briefly(finding.became_nan)}"))
    if site.advice is not None:
        rows.append(("compiled", site.advice))
    if saved is not None:
        rows.append(("saved", saved))
    return rows


def _briefly(site: Site) -> str:
    text = site.operator + f" of {site.place.module}" * bool(site.place.module)
    line = site.place.library_line or site.place.line
    return text + f" at {short_location(line)}" * bool(line)


def short_location(line: tuple[str, int] | None) -> str:
    """A library's file is named from its package on."""
    return str(as_location(line)).rpartition("-packages/")[2]
