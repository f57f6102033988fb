"""This module samples a kernel's machine code on PoCL, which runs it on the host's threads."""

from __future__ import annotations

import ctypes
import os
import re
import threading
from collections import Counter
from collections.abc import Mapping
from itertools import pairwise
from pathlib import Path
from typing import Any

from switchboard import SourceError
from switchboard.sources.device import Hits, Measurement

from ..._native.platform.threads import start_python_thread
from ..._native.sources.opencl import sampler
from .._disassembly import ListingLine, disassemble
from ._programs import without_scratch_names

_POCL = "Portable Computing Language"
_JUMP = re.compile(r"(?:j\w+|b(?:\.\w+)?|[ct]bn?z) (?:.*, )?([0-9a-f]+) <")
_NO_FALL_THROUGH = re.compile(r"(?:jmp\w*|ret\w*|br?|nop\w*)\b")

_in_use = threading.Lock()


class Sampling:
    def __init__(self, device: Mapping[str, str]) -> None:
        self._running: threading.Lock | None = None
        self._reason = None
        if device["platform"] != _POCL:
            self._reason = f"{device['platform']} cannot be sampled: of OpenCL, only PoCL can"
        elif not os.path.isdir("/proc/self/task"):
            self._reason = "sampling finds the threads in /proc, which is not mounted"
        elif not _in_use.acquire(blocking=False):
            self._reason = "another profiler is sampling this process"
        elif not sampler.prepare([int(name) for name in os.listdir("/proc/self/task")]):
            _in_use.release()
            self._reason = "sampling needs a real-time signal, and the program handles them all"
        else:
            self._running = start_python_thread("sb-sampler", sampler.run)

    def close(self) -> list[int]:
        if self._running is None:
            return []
        sampler.stop()
        self._running.acquire()
        self._running, addresses = None, sampler.addresses()
        _in_use.release()
        return addresses

    def hits(self, kernel: str, code_objects: dict[Any, Any]) -> tuple[list[Hits], str | None]:
        """Return the samples in the kernel, leaving out others such as those in the compiler."""
        addresses, hits, reason = Counter(self.close()), [], self._reason
        for path, (base, end) in (_libraries_with(kernel) if addresses else {}).items():
            inside = {at - base: count for at, count in addresses.items() if base <= at < end}
            try:
                if inside and path not in code_objects:
                    code_objects[path] = _CodeObject(path)
            except SourceError as error:
                reason = str(error)
                hits += [Hits(address, None, count) for address, count in inside.items()]
            else:
                hits += code_objects[path].blame(inside) if inside else []
        if not hits and not reason:
            reason = Measurement.TOO_SHORT
        return hits, reason


def _libraries_with(kernel: str) -> dict[str, tuple[int, int]]:
    """Return where the kernel's libraries are mapped. PoCL makes one for each kernel and block."""
    mapped: dict[str, tuple[int, int]] = {}
    for line in os.fsdecode(Path("/proc/self/maps").read_bytes()).splitlines():
        extent, *_, path = line.split(maxsplit=5)
        if path.endswith(".so"):
            start, end = (int(limit, 16) for limit in extent.split("-"))
            mapped[path] = mapped.get(path, (start,))[0], end
    return {
        path: mapped[path] for path in mapped if _exports(path, f"_pocl_kernel_{kernel}_workgroup")
    }


def _exports(path: str, symbol: str) -> bool:
    try:
        library = ctypes.CDLL(path, os.RTLD_NOLOAD | os.RTLD_LAZY)
    except OSError:
        return False
    found = hasattr(library, symbol)
    ctypes.CDLL(None).dlclose(ctypes.c_void_p(library._handle))
    return found


class _CodeObject:
    def __init__(self, path: str) -> None:
        self._listing = disassemble(
            ["objdump", "--disassemble", "--line-numbers", "--no-show-raw-insn", "--", path],
            instruction=r"\s*([0-9a-f]+):\t(.*)",
            line=r"(/.*):(\d+)",
        )
        jumps = (_JUMP.match(each.text) for each in self._listing.values())
        targets = {int(jump[1], 16) for jump in jumps if jump}
        self._previous = {
            address: before
            for before, address in pairwise(self._listing)
            if address not in targets and not _NO_FALL_THROUGH.match(self._listing[before].text)
        }

    def blame(self, samples: Mapping[int, int]) -> list[Hits]:
        """Count each sample for the instruction before it.

        An interrupt waits for the instruction that is holding things up, and shows the next.
        """
        counts: Counter[int] = Counter()
        for address, count in samples.items():
            counts[self._previous.get(address, address)] += count
        return [
            Hits(
                address, found.text or None, count, found.line and without_scratch_names(found.line)
            )
            for address, count in counts.items()
            for found in [self._listing.get(address, ListingLine("", None))]
        ]
