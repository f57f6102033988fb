"""A signature says which `device` operation a driver function is, and where its operands are."""

import ctypes
import re
from collections.abc import Iterable, Iterator
from typing import Any

from ..._native.sources.cuda.operations import Role, Slot, Trait, set_signature
from ._tables import Row

# By the name without its version and stream suffixes.
_ROLES = {
    Role.LAUNCH: r"cuLaunch(Kernel(Ex)?|CooperativeKernel(MultiDevice)?|Grid(Async)?)?",
    Role.GRAPH_LAUNCH: r"cuGraphLaunch",
    Role.COPY: r"cuMemcpy\w*",
    Role.FILL: r"cuMemsetD\w*",
    Role.ALLOC: r"cuMem(Alloc(Pitch|Managed|Async|FromPoolAsync)?|Create)",
    Role.FREE: r"cuMem(Free(Async)?|Release)",
    Role.SYNC: r"cu(Ctx|Stream|Event)Synchronize",
    Role.BEGIN_CAPTURE: r"cuStreamBegin(Capture|CaptureTo\w+|RecaptureToGraph)",
    Role.END_CAPTURE: r"cuStreamEndCapture\w*",
    Role.RECORD: r"cuEventRecord(WithFlags)?",
    Role.WAIT: r"cuStreamWaitEvent",
}
# The first name that a function has counts.
_FIELDS = {
    Slot.X: "gridDimX grid_width ByteCount bytesize size pPitch WidthInBytes N Width",
    Slot.Y: "gridDimY grid_height Height",
    Slot.Z: "gridDimZ Depth",
    Slot.BLOCK_X: "blockDimX",
    Slot.BLOCK_Y: "blockDimY",
    Slot.BLOCK_Z: "blockDimZ",
    Slot.SHARED: "sharedMemBytes",
    Slot.STREAM: "hStream",
    Slot.SUBJECT: "f function hGraph hGraphExec dptr handle hEvent",
    Slot.SIZES: "sizes",
    Slot.COUNT: "count",
    Slot.SOURCE_TYPE: "srcMemoryType",
    Slot.SOURCE_HOST: "srcHost",
    Slot.SOURCE_DEVICE: "srcDevice src",
    Slot.SOURCE_ARRAY: "srcArray",
    Slot.TARGET_TYPE: "dstMemoryType",
    Slot.TARGET_HOST: "dstHost",
    Slot.TARGET_DEVICE: "dstDevice dst",
    Slot.TARGET_ARRAY: "dstArray",
}
_CAPTURE = (Role.BEGIN_CAPTURE, Role.END_CAPTURE, Role.RECORD, Role.WAIT)
_NEEDS = {
    "launch": (Role.LAUNCH, Role.GRAPH_LAUNCH, *_CAPTURE),
    "copy": (Role.COPY, *_CAPTURE),
    "fill": (Role.FILL, *_CAPTURE),
    "completed": (Role.LAUNCH, Role.GRAPH_LAUNCH, Role.COPY, Role.FILL, Role.SYNC, *_CAPTURE),
    "work": (Role.LAUNCH, Role.GRAPH_LAUNCH, Role.COPY, Role.FILL),
    "alloc": (Role.ALLOC,),
    "free": (Role.FREE, Role.ALLOC),  # a free does not say its size
    "sync": (Role.SYNC,),
}


def _operands(layout: Any) -> Iterator[tuple[str, tuple[int, int, int, bool]]]:
    for name, ctype in layout._fields_:
        offset = getattr(layout, name).offset
        if name in layout._outputs_:
            yield name, (offset, 0, ctypes.sizeof(ctype._type_), True)
        elif name in layout._arrays_:
            for inner, (_, at, size, _) in _operands(ctype._type_):
                yield inner, (offset, at, size, False)
        else:
            yield name, (-1, offset, ctypes.sizeof(ctype), False)


def install_signatures(driver: Iterable[Row]) -> dict[str, frozenset[int]]:
    """Return the driver's ids that each of `device`'s callbacks needs, and those of all work."""
    roles = {}
    for row in driver:
        name, *suffixes = row.name.split("_")
        role = next((role for role, names in _ROLES.items() if re.fullmatch(names, name)), None)
        if role is None:
            continue
        roles[row.id] = role
        found = dict(_operands(row.layout))
        operands = {}
        for slot, fields in _FIELDS.items():
            if present := [field for field in fields.split() if field in found]:
                operands[slot] = found[present[0]]
        directed = found.keys() & {"srcHost", "srcDevice", "srcArray"}
        traits = (
            Trait.PER_THREAD * ("ptsz" in suffixes or "ptds" in suffixes)
            | Trait.BLOCKING * ("Async" not in name)
            | Trait.UNIFIED * (not directed)
            | Trait.TWO_BYTES * ("us" in found)
            | Trait.FOUR_BYTES * ("ui" in found)
        )
        set_signature(row.id, role, traits, operands)
    return {
        callback: frozenset(id for id, role in roles.items() if role in needed)
        for callback, needed in _NEEDS.items()
    }
