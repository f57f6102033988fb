"""A selection says which launches a tool acts on."""

from __future__ import annotations

import re
from array import array
from collections.abc import Iterable
from typing import TypeAlias

import attrs

from ..._base.arguments import as_integer, encode_name
from ..._base.errors import ArgumentValueError, LimitError

Names: TypeAlias = str | Iterable[str] | None
Numbers: TypeAlias = int | str | range | Iterable[int | str | range] | None

MAX_TERMS = 1024  # names, or numbers and ranges
MAX_PATTERN = 65536  # bytes
_LAST = 2**63 - 1


def _terms(given: object, single: type | tuple[type, ...]) -> list[object]:
    if given is None:
        return []
    terms = []
    for term in given if isinstance(given, Iterable) and not isinstance(given, single) else [given]:
        terms.append(term)
        _limit(terms)
    if not terms:
        raise ArgumentValueError("an empty list would match nothing: give None to match everything")
    return terms


def _limit(terms: list[object] | list[tuple[int, int]]) -> None:
    if len(terms) > MAX_TERMS:
        raise LimitError(f"there are more than {MAX_TERMS} names, numbers or ranges to match")


def as_patterns(given: Names) -> tuple[bytes, ...]:
    patterns = tuple(encode_name(name, "kernel") for name in _terms(given, (str, bytes)))
    if not all(patterns):
        raise ArgumentValueError("a kernel's name cannot be empty")
    if any(len(pattern) > MAX_PATTERN for pattern in patterns):
        raise LimitError(f"a kernel's name is longer than the limit of {MAX_PATTERN} bytes")
    return patterns


def _bounds(term: object, option: str) -> list[tuple[int, int]]:
    if isinstance(term, range):
        if term.step != 1:
            raise ArgumentValueError(f"a range for {option} takes no step: give a list")
        return [(term.start, term.stop - 1)]
    if not isinstance(term, str):
        number = as_integer(term, f"{option} takes numbers and ranges")
        return [(number, number)]
    bounds: list[tuple[int, int]] = []
    for part in term.split(",", MAX_TERMS):
        found = re.fullmatch(
            r"([0-9]{1,19})(?:\s*([-\N{EN DASH}])\s*([0-9]{1,19})?)?", part.strip()
        )
        _limit([*bounds, (0, 0)])
        if not found:
            raise ArgumentValueError(
                f"{option} takes numbers and ranges, such as 3,7-9,20-, not {part[:40]!r}"
            )
        bounds.append((int(found[1]), int(found[3] or (_LAST if found[2] else found[1]))))
    return bounds


def _as_ranges(given: Numbers, option: str, lowest: int) -> tuple[tuple[int, int], ...]:
    ranges = []
    for term in _terms(given, (str, bytes, range)):
        ranges += _bounds(term, option)
        _limit(ranges)
    for first, last in ranges:
        if not lowest <= first <= last <= _LAST:
            shown = first if first == last else f"{first}-{last}"
            raise ArgumentValueError(
                f"{option} counts up from {lowest}, so {shown} matches nothing"
            )
    return tuple(ranges)


def packed(ranges: Iterable[tuple[int, int]]) -> bytes:
    return array("Q", [bound for pair in ranges for bound in pair]).tobytes()


@attrs.frozen
class Selection:
    """A launch is selected if it fits all that is given."""

    names: tuple[bytes, ...]
    indices: tuple[tuple[int, int], ...]
    ordinals: tuple[tuple[int, int], ...]

    @classmethod
    def of(cls, kernel: Names, launch: Numbers, nth: Numbers) -> Selection:
        return cls(as_patterns(kernel), _as_ranges(launch, "launch", 0), _as_ranges(nth, "nth", 1))
