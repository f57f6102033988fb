"""A replay's outputs against the recorded ones."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ...sources.device import Bytes
from ._manifest import Manifest


def mismatches(
    manifest: Manifest, recorded: Sequence[Bytes], got: Sequence[Bytes], rtol: float, atol: float
) -> list[str]:
    """Bit for bit, but for floats under a tolerance. A byte counts for one argument only."""
    wrong = [theirs != ours for theirs, ours in zip(recorded, got, strict=True)]
    buffers = [
        (at, entry, entry.pointers[0])
        for at, entry in enumerate(manifest.arguments)
        if entry.kind == "buffer" and entry.pointers
    ]
    found = []
    # An untyped pointer reaches to the end of its allocation, so the nearest one has the say.
    for at, entry, place in sorted(buffers, key=lambda row: (not row[1].type, -row[2].offset)):
        type = entry.parsed
        part = slice(place.offset, place.offset + type.size_within(place.size))
        differing = np.flatnonzero(
            wrong[place.memory][part].reshape(-1, type.dtype.itemsize).any(1)
        )
        wrong[place.memory][part] = False
        expected, actual = (
            type.values(memories[place.memory][part].view(type.dtype)[differing])
            for memories in (recorded, got)
        )
        worst = ""
        if expected.dtype.kind == "f":
            with np.errstate(all="ignore"):
                if rtol or atol:
                    far = ~np.isclose(
                        actual.astype(float), expected.astype(float), rtol, atol, True
                    )
                    differing, expected, actual = differing[far], expected[far], actual[far]
                worst = f"; the largest error is {np.abs(actual - expected).max(initial=0):g}"
        elif not entry.type and (rtol or atol):
            worst = "; it has no type, so no tolerance applies"
        if len(differing):
            count = (part.stop - part.start) // type.dtype.itemsize
            first = list(map(int, np.unravel_index(differing[0], type.shape or count)))
            found.append(
                f"argument {at}{f' ({entry.name})' if entry.name else ''}: {len(differing)} of "
                f"{count} {'elements' if entry.type else 'bytes'} differ, first {first}: "
                f"{actual[0]!s}, and the dump has {expected[0]!s}{worst}"
            )
    return sorted(found) + [
        f"memory {number}: {rest.sum()} bytes outside the arguments differ, first {rest.argmax()}"
        for number, rest in enumerate(wrong)
        if rest.any()
    ]
