"""The tools see OpenCL through this `Runtime`."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from switchboard.sources.device import (
    Bytes,
    Code,
    Launch,
    Memory,
    Operation,
    Region,
    ReplayContext,
    Runtime,
)

from ..._native.sources.opencl import inventory
from ..._native.sources.shared import calls
from ._api import NAMES
from ._launch import KernelCommand
from ._memory import read_now, region_of
from ._operation import Command
from ._replay import OpenCLReplayContext

_MAPS_OR_CREATES = re.compile("Map|Unmap|Create")


class OpenCLRuntime(Runtime):
    def operation(self, data: Any) -> Operation | None:
        """Return the operation, or None for a map or a creation, whose memory may not be read."""
        if hasattr(data, "kernel"):
            return self.launch(data)
        call = calls.call()
        assert call is not None
        return None if _MAPS_OR_CREATES.search(NAMES[call[0]]) else Command()

    def launch(self, data: Any) -> Launch:
        return KernelCommand(data)

    def region_at(self, address: int, size: int) -> Region | None:
        found = region_of(address)
        return (
            Region(found.memory, found.offset, size) if found and found.memory.addressed else None
        )

    def is_alive(self, memory: Memory) -> bool:
        """Return whether the memory still exists. A buffer does while anyone holds its region."""
        found = inventory.memory_at(memory.handle)
        return found is not None and (not memory.addressed or found[3] == memory.serial)

    def read(self, region: Region) -> Bytes | None:
        return read_now(region)

    def as_code(self, file_name: str, content: bytes, options: str) -> Code:
        if file_name.lower().endswith(".cl"):
            return Code(source=content, options=options)
        return Code(binary=content, options=options)

    def replay_context(self, device: Mapping[str, str]) -> ReplayContext:
        return OpenCLReplayContext(device)
