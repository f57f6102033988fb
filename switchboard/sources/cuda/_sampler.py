"""CUPTI samples the program counter of one launch. Tests hold the structures to its headers."""

from __future__ import annotations

import ctypes
import tempfile
import threading
from collections import Counter, defaultdict
from collections.abc import Callable
from ctypes import POINTER, Structure, addressof, byref, c_uint8, c_uint32, c_uint64, c_void_p
from enum import IntEnum
from pathlib import Path
from typing import Any

from switchboard import SourceError
from switchboard.sources.device import Code, Hits, Measurement

from ..._native.sources.cuda import cupti
from .._disassembly import ListingLine, disassemble

_ROWS = 4096  # instructions fetched at a time
_MOST_FETCHES = 256
_PERIOD, _LONGEST_PERIOD = 8, 31  # at first, a sample every 2**8 cycles
_PERIOD_STEP = 2
_FIRST_WITH_LONG_ROWS = 22  # CUPTI 12.4
_NAME_SIZE = 128
_STALL = "smsp__pcsamp_warps_issue_stalled_"


class Attribute(IntEnum):
    SAMPLING_PERIOD = 1
    STALL_REASON = 2
    ENABLE_START_STOP_CONTROL = 6
    SAMPLING_DATA_BUFFER = 8


class Refusal(IntEnum):
    HARDWARE_BUSY = 26
    INSUFFICIENT_PRIVILEGES = 35


_CURES = {
    Refusal.HARDWARE_BUSY: "another profiler holds the GPU's counters",
    Refusal.INSUFFICIENT_PRIVILEGES: "reading the GPU's counters is not permitted to this user",
}


def _words(*names: str) -> list[tuple[str, Any]]:
    return [(name, c_uint64) for name in names]


class StallReason(Structure):
    _fields_ = [("pcSamplingStallReasonIndex", c_uint32), ("samples", c_uint32)]


class ShortPCData(Structure):
    _fields_ = [
        *_words("size", "cubinCrc", "pcOffset"),
        ("functionIndex", c_uint32),
        ("pad", c_uint32),
        ("functionName", c_void_p),
        ("stallReasonCount", c_uint64),
        ("stallReason", POINTER(StallReason)),
    ]


class PCData(Structure):
    _fields_ = [*ShortPCData._fields_, ("correlationId", c_uint32)]


class Data(Structure):
    _fields_ = [
        *_words("size", "collectNumPcs", "totalSamples", "droppedSamples", "totalNumPcs"),
        *_words("remainingNumPcs", "rangeId"),
        ("pPcData", c_void_p),
        ("nonUsrKernelsTotalSamples", c_uint64),
        ("hardwareBufferFull", c_uint8),
    ]


class ConfigurationInfo(Structure):
    _fields_ = [
        ("attributeType", c_uint32),
        ("attributeStatus", c_uint32),
        ("attributeData", c_uint64 * 3),
    ]


_in_use = threading.Lock()
_periods: dict[int, int] = {}  # by context, once samples have been dropped there
_names: set[int] = set()  # of functions, which CUPTI has allocated and we must free
_free = ctypes.CFUNCTYPE(None, c_void_p)(("free", ctypes.pythonapi))


def free_names() -> None:
    """Call this only once CUPTI has ended. Until then it may put a string into later records."""
    while _names:
        _free(_names.pop())


class Sampling:
    def __init__(self, library: Path, version: int, context: int) -> None:
        self._row = PCData if version >= _FIRST_WITH_LONG_ROWS else ShortPCData
        self._period = _periods.get(context, _PERIOD)
        self._library, self._context = ctypes.CDLL(str(library)), context
        self._holds, self._is_enabled = _in_use.acquire(blocking=False), False
        self._reason = None if self._holds else "another profiler is sampling this process"
        try:
            if self._holds:
                self._start()
        except SourceError as error:
            self._reason = str(error)

    def _call(self, step: str, *rest: int) -> None:
        """Call CUPTI with a structure of words: its size, a null, the context, and the rest."""
        function = getattr(self._library, f"cuptiPCSampling{step}", None)
        if function is None:
            raise SourceError("this CUPTI has no PC sampling")
        words = (c_uint64 * (3 + len(rest)))(8 * (3 + len(rest)), 0, self._context, *rest)
        if status := function(byref(words)):
            cause = _CURES.get(status, "CUPTI refuses PC sampling")
            raise SourceError(f"{cause} ({cupti.status_name(status)}, at {step})")

    def _start(self) -> None:
        self._call("Enable")
        self._is_enabled = True
        known = c_uint64()
        self._call("GetNumStallReasons", addressof(known))
        count = known.value
        indices, texts = (c_uint32 * count)(), (ctypes.c_char * _NAME_SIZE * count)()
        places = (c_uint64 * count)(*map(addressof, texts))
        self._call("GetStallReasons", count, addressof(indices), addressof(places))
        # The others count the same samples again, in other ways.
        self._stalls = {
            index: name.removeprefix(_STALL)
            for index, name in zip(indices, (text.value.decode() for text in texts), strict=True)
            if name.startswith(_STALL) and not name.endswith("_not_issued")
        }
        self._configured, self._fetched = _buffer(self._row, count), _buffer(self._row, count)
        chosen: list[Any] = [
            (Attribute.SAMPLING_PERIOD, 0, (self._period,)),
            (Attribute.STALL_REASON, 0, (count, addressof(indices))),
            (Attribute.ENABLE_START_STOP_CONTROL, 0, (1,)),
            (Attribute.SAMPLING_DATA_BUFFER, 0, (addressof(self._configured),)),
        ]
        settings = (ConfigurationInfo * len(chosen))(*chosen)
        self._call("SetConfigurationAttribute", len(settings), addressof(settings))
        self._call("Start")

    def measurement(
        self, device_ns: int, symbol: str, code: Callable[[], Code], code_objects: dict[Any, Any]
    ) -> Measurement:
        if self._reason:
            return Measurement(device_ns, (), self._reason)
        try:
            stalls, loss = self._collect(symbol.encode())
        except SourceError as error:
            return Measurement(device_ns, (), str(error))
        reasons = [] if stalls or loss else [Measurement.TOO_SHORT]
        if loss:
            longer = _periods[self._context] = min(self._period + _PERIOD_STEP, _LONGEST_PERIOD)
            reasons.append(f"{loss}, so later launches get one every {2**longer} cycles")
        try:
            if stalls and symbol not in code_objects:
                code_objects[symbol] = _listing(code().binary, symbol)
        except SourceError as error:
            reasons.append(str(error))
        listing = code_objects.get(symbol, {})
        hits = [
            Hits(address, found.text or None, counts.total(), found.line, dict(counts))
            for address, counts in stalls.items()
            for found in [listing.get(address, ListingLine("", None))]
        ]
        return Measurement(device_ns, hits, "; ".join(reasons) or None, bool(loss))

    def _collect(self, symbol: bytes) -> tuple[dict[int, Counter[str]], str | None]:
        """Return the samples by address, and what was lost of them."""
        stalls: dict[int, Counter[str]] = defaultdict(Counter)
        self._call("Stop")
        data, dropped = self._fetched, 0
        for _ in range(_MOST_FETCHES):
            try:
                self._call("GetData", addressof(data))
            except SourceError:
                if not data.hardwareBufferFull:
                    raise
            if data.hardwareBufferFull:
                return stalls, "the GPU's buffer had no room for the samples"
            dropped += data.droppedSamples
            for row in data.rows[: data.totalNumPcs]:
                if row.functionName:
                    _names.add(row.functionName)
                if row.functionName and ctypes.string_at(row.functionName) == symbol:
                    for each in row.stallReason[: row.stallReasonCount]:
                        if name := self._stalls.get(each.pcSamplingStallReasonIndex):
                            stalls[row.pcOffset][name] += each.samples
            if not data.remainingNumPcs:
                break
        return stalls, f"the GPU dropped {dropped} samples" if dropped else None

    def close(self) -> None:
        try:
            if self._is_enabled:
                self._call("Disable")
        finally:
            if self._holds:
                _in_use.release()


def _buffer(layout: type[Structure], reasons: int) -> Data:
    rows, stalls = (layout * _ROWS)(), (StallReason * reasons * _ROWS)()
    for row, own in zip(rows, stalls, strict=True):
        row.size, row.stallReason = ctypes.sizeof(layout), own
    data = Data(size=ctypes.sizeof(Data), collectNumPcs=_ROWS, pPcData=addressof(rows))
    data.rows = rows
    return data


def _listing(cubin: bytes | None, symbol: str) -> dict[int, ListingLine]:
    from cuda import pathfinder

    if cubin is None:
        raise SourceError("there is no disassembly: its module was loaded before the tool started")
    with tempfile.NamedTemporaryFile(suffix=".cubin") as file:
        file.write(cubin)
        file.flush()
        program = pathfinder.find_nvidia_binary_utility("nvdisasm") or "nvdisasm"
        return disassemble(
            [program, "--print-code", "--print-line-info", file.name],
            instruction=r"\s*/\*([0-9a-f]+)\*/(.*?)\s*;",
            line=r'\s*//## File "(.*?)", line (\d+)',
            section=f".text.{symbol}",
        )
