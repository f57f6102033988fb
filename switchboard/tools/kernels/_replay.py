"""A replay runs a dump without its program, and compares the outputs with the recorded ones."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Mapping, Sequence
from contextlib import closing
from pathlib import Path
from statistics import median

import attrs
import numpy as np

from switchboard import ArgumentValueError, SourceError

from ..._base.arguments import as_integer
from ..._base.stderr import printable
from ...sources import _runtimes
from ...sources.device import (
    Argument,
    Bytes,
    Code,
    Geometry,
    Kernel,
    Parameter,
    Region,
    ReplayContext,
)
from .._text import duration
from . import _manifest
from ._candidates import check_parameters, read_code
from ._dump_reader import StoredDump, read
from ._errors import DumpError, KernelToolError
from ._manifest import Manifest
from ._profile import Profile
from ._profiler import Profiler

_RUNS, _TIMING_SECONDS = 15, 2.0  # whichever comes first
_PROFILE_ATTEMPTS = 50
_VERDICTS = {
    True: "the outputs match the dump's",
    False: "the outputs DO NOT match the dump's",
    None: "the outputs cannot be judged, since the original code does not reproduce the dump's: it "
    "uses memory that a dump does not hold, its results vary, or the dump has been edited",
}


@attrs.frozen(kw_only=True)
class Replay:
    """A `Replay` holds what `replay` found. Its times are medians, on the device.

    Attributes:
        kernel: The kernel's name.
        mismatches: A line for each buffer that differs from the dump's.
        device_ns: The time of a run.
        runs: How many runs were timed.
        original_ns: The time of the dump's own code, if other code or geometry ran beside it.
        remarks: Lines that bear on the result, such as that it ran on another device.
        profile: The kernel's `Profile`, if one was asked for.
        is_reproducible: False if the dump's own code does not give the dump's outputs either.
    """

    kernel: str
    mismatches: tuple[str, ...]
    device_ns: float
    runs: int
    original_ns: float | None = None
    remarks: tuple[str, ...] = ()
    profile: Profile | None = None
    is_reproducible: bool = True

    @property
    def matches(self) -> bool | None:
        """This says whether the outputs are the dump's.

        It is None if they are not, and nor are the original's.
        """
        if self.mismatches and not self.is_reproducible:
            return None
        return not self.mismatches

    @property
    def speedup(self) -> float | None:
        """This is how many times faster than the original it ran, or None for the original."""
        return self.original_ns and self.original_ns / max(self.device_ns, 1)

    def __str__(self) -> str:
        lines = [f"{printable(self.kernel)}: {_VERDICTS[self.matches]}"]
        lines += [f"  {each}" for each in self.mismatches]
        lines.append(f"device time: {duration(self.device_ns)}, the median of {self.runs}")
        if self.original_ns is not None:
            lines.append(
                f"the original: {duration(self.original_ns)}; speed-up {self.speedup:.2f}x"
            )
        return "\n".join([*lines, *self.remarks, *([f"\n{self.profile}"] if self.profile else [])])


@attrs.frozen
class _Variant:
    name: str
    code: Code
    geometry: Geometry
    arguments: Sequence[Argument]


class _Replayer:
    """A replayer holds a dump's memory on a device, and runs kernels on it."""

    def __init__(self, context: ReplayContext, dump: StoredDump, timeout: float) -> None:
        self._context, self._dump, self._timeout = context, dump, timeout
        manifest = self._manifest = dump.manifest
        self._memories = [context.allocate(each.size, each.addressed) for each in manifest.memories]
        self.arguments = [
            Argument(
                entry.kind,
                entry.size,
                entry.content,
                {p.at: Region(self._memories[p.memory], p.offset, p.size) for p in entry.pointers},
            )
            for entry in manifest.arguments
        ]

    def load(self, variant: _Variant) -> Kernel:
        declared = [
            Parameter(each.name, each.kind if each.declared else None, each.declared)
            for each in self._manifest.arguments
        ]
        try:
            kernel = self._context.load(variant.code, self._manifest.symbol)
            check_parameters(variant.arguments, declared, kernel.parameters)
        except (SourceError, ArgumentValueError) as error:
            raise KernelToolError(f"cannot run {variant.name}: {error}") from None
        return kernel

    def run(self, variant: _Variant, kernel: Kernel) -> int:
        """Run the kernel from the recorded inputs, and return its time on the device."""
        for memory, content in zip(self._memories, self._dump.before, strict=True):
            self._context.write(memory, content)
        try:
            return self._context.run(kernel, variant.geometry, variant.arguments, self._timeout)
        except SourceError as error:
            raise KernelToolError(f"cannot run {variant.name}: {error}") from None

    def mismatches(self, rtol: float, atol: float) -> list[str]:
        got = [self._context.read(memory) for memory in self._memories]
        return _compare(self._manifest, self._dump.after, got, rtol, atol)

    def time(self, kernels: Sequence[tuple[_Variant, Kernel]]) -> list[tuple[int, ...]]:
        """Time the kernels in turns, so that all meet the same noise."""
        rounds: list[list[int]] = []
        deadline = time.monotonic() + _TIMING_SECONDS
        while not rounds or (len(rounds) < _RUNS and time.monotonic() < deadline):
            rounds.append([self.run(*each) for each in kernels])
        return list(zip(*rounds, strict=True))

    def profile(self, variant: _Variant) -> Profile:
        with Profiler(timeout=self._timeout) as profiler:
            kernel = self.load(variant)  # again, for the profiler to see its code being loaded
            return profiler.profile_until(lambda: self.run(variant, kernel), _PROFILE_ATTEMPTS)


def _three(sizes: int | Sequence[int] | None, option: str) -> tuple[int, ...] | None:
    if sizes is None:
        return None
    given = list(sizes) if isinstance(sizes, Sequence) else [sizes]
    numbers = [as_integer(size, f"{option} takes whole numbers") for size in given]
    if not 1 <= len(numbers) <= 3 or not all(0 < number < 2**31 for number in numbers):
        raise ArgumentValueError(f"{option} takes one to three sizes, from 1 to {2**31 - 1}")
    return (*numbers, 1, 1)[:3]


def _original_code(
    folder: Path, dump: StoredDump, context: ReplayContext
) -> tuple[str, Code] | None:
    """Return the dump's own code and its path.

    A binary is for its own device and driver, so elsewhere the source is better.
    """
    manifest = dump.manifest
    binary, source = folder / _manifest.BINARY, folder / _manifest.SOURCE
    if source.exists() and (context.device != manifest.device or not binary.exists()):
        return str(source), Code(source=read_code(source).content, options=manifest.options)
    if binary.exists():
        return str(binary), Code(read_code(binary).content, options=manifest.options)
    return None


def replay(
    path: str | os.PathLike[str],
    *,
    code: str | os.PathLike[str] | None = None,
    rtol: float = 0.0,
    atol: float = 0.0,
    grid: int | Sequence[int] | None = None,
    block: int | Sequence[int] | None = None,
    shared: int | None = None,
    args: Mapping[int | str, str] | None = None,
    profile: bool = False,
    timeout: float = 60.0,
) -> Replay:
    """Run a dump without its program, compare the outputs with the recorded ones, and time it.

    The time is the median of up to 15 runs, each from the recorded inputs. This runs the dump's
    code in your process, which a kernel on the host's processor can crash.

    Args:
        path: The dump's folder.
        code: A file of other code to run on the same inputs, in turns with the original.
        rtol, atol: Tolerances for buffers of floats. Without them, it compares bit for bit.
        grid, block: Other sizes, in blocks and in work-items to a block. On OpenCL, `block` alone
            keeps the number of work-items.
        shared: Other bytes of dynamic shared memory, or of OpenCL's one `__local` argument.
        args: Types for arguments, by position or name, as in `{0: "f32[4096,4096]"}`.
        profile: Whether to profile it too.
        timeout: The seconds that one run may take.
    """
    if not all(isinstance(n, int | float) and 0 <= n < math.inf for n in (rtol, atol, timeout)):
        raise ArgumentValueError("rtol, atol and timeout must be finite numbers, 0 or more")
    if shared is not None and not 0 <= as_integer(shared, "shared takes whole numbers") < 2**31:
        raise ArgumentValueError(f"shared must be 0 to {2**31 - 1} bytes, not {shared}")
    tuning = _three(grid, "grid"), _three(block, "block"), shared
    dump, candidate = read(Path(path), args), None if code is None else read_code(code)
    manifest = dump.manifest
    if manifest.obstacles:
        raise DumpError(f"{path} cannot be replayed: {'; '.join(manifest.obstacles)}")
    runtime = _runtimes.attach(manifest.runtime)
    geometry = Geometry(
        tuple(manifest.grid),
        tuple(manifest.block),
        manifest.shared,
        manifest.auto_block,
        manifest.details,
    )
    with closing(runtime.replay_context(manifest.device)) as context:
        replayer, remarks, variants = _Replayer(context, dump, timeout), [], []
        if context.device != manifest.device:
            was, now = (" ".join(each.values()) for each in (manifest.device, context.device))
            remarks.append(f"it was dumped on {printable(was)}, and ran on {now}")
        chosen = original = _original_code(Path(path), dump, context)
        if candidate is not None:
            name = str(candidate.path)
            chosen = name, runtime.as_code(name, candidate.content, manifest.options)
        if chosen is None:
            raise DumpError(f"{path} has no code, so it can be replayed only with other code")
        variants.append(_Variant(*chosen, *context.retune(geometry, replayer.arguments, *tuning)))
        is_changed = candidate is not None or any(each is not None for each in tuning)
        if original is not None and is_changed:
            variants.append(_Variant(*original, geometry, replayer.arguments))
        kernels = [(variant, replayer.load(variant)) for variant in variants]
        verdicts = []
        for each in kernels:
            replayer.run(*each)
            verdicts.append(replayer.mismatches(rtol, atol))
        if any(verdicts[1:]):
            remarks.append(f"the original does not match its own dump: {verdicts[1][0]}")
        if is_changed:
            is_reproducible = not any(verdicts[1:])
        else:  # on another device, a difference is itself the finding
            is_reproducible = not verdicts[0] or context.device != manifest.device
        if original is None and verdicts[0]:
            remarks.append("the dump has no code, so it is not known whether the original matches")
        times = replayer.time(kernels)
        return Replay(
            kernel=manifest.kernel,
            mismatches=tuple(verdicts[0]),
            device_ns=median(times[0]),
            runs=len(times[0]),
            original_ns=median(times[1]) if times[1:] else None,
            remarks=tuple(remarks),
            is_reproducible=is_reproducible,
            profile=replayer.profile(variants[0]) if profile else None,
        )


def _compare(
    manifest: Manifest, recorded: Sequence[Bytes], got: Sequence[Bytes], rtol: float, atol: float
) -> list[str]:
    """Return a line for each buffer that differs.

    The comparison is bit for bit, except for floats under a tolerance. A byte counts for one
    argument only.
    """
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
