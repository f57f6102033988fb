"""What the sources of `device` give the tools, so that a tool names no runtime. It is private.

A call that the runtime refuses raises `SourceError`.
"""

from __future__ import annotations

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import attrs
import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from .._subscriber import Subscriber

Bytes: TypeAlias = NDArray[np.uint8]
Kind: TypeAlias = Literal["value", "buffer", "local", "opaque"]

PATIENCE = 60.0  # seconds, for work that nothing but the device holds up
TOO_SHORT = "the kernel ended before a sample fell in it: profile more launches"
ADDRESSES = 0  # the space of all that has an address


def poll(is_done: Callable[[], bool], seconds: float) -> bool:
    """No runtime has a wait with a timeout."""
    began = time.monotonic()
    while not is_done():
        waited = time.monotonic() - began
        if waited >= seconds:
            return False
        time.sleep(min(waited / 8, 0.005))
    return True


@attrs.frozen
class Extent:
    """Bytes in a space: `ADDRESSES`, or a buffer's handle. A bare pointer has no size."""

    space: int
    start: int
    size: int | None


@attrs.frozen
class Memory:
    """One allocation. If it is `addressed`, its handle is its address."""

    runtime: str
    context: int
    handle: int
    size: int
    addressed: bool
    serial: int = 0
    host_address: int = 0
    """Of a buffer that lives in the program's own array."""


@attrs.frozen
class Region:
    memory: Memory
    offset: int
    size: int

    @property
    def extent(self) -> Extent:
        memory = self.memory
        if address := memory.handle if memory.addressed else memory.host_address:
            return Extent(ADDRESSES, address + self.offset, self.size)
        return Extent(memory.handle, self.offset, self.size)


@attrs.frozen
class Argument:
    """`pointers` are by their place in `value`. One to addressed memory reaches to its end."""

    kind: Kind
    size: int
    value: bytes = b""
    pointers: Mapping[int, Region] = attrs.field(factory=dict)


@attrs.frozen
class Parameter:
    """What the runtime does not tell is None. `type` is a buffer's element, as C spells it."""

    name: str | None = None
    kind: Kind | None = None
    type: str | None = None
    size: int | None = None


@attrs.frozen
class Geometry:
    """`details` are the runtime's own, as JSON."""

    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared: int
    auto_block: bool
    details: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen
class Code:
    binary: bytes | None = None
    source: bytes | None = None
    options: str = ""


@attrs.frozen
class Hits:
    """The samples at one instruction."""

    address: int
    text: str | None
    count: int
    line: str | None = None
    stalls: Mapping[str, int] = attrs.field(factory=dict)


@attrs.frozen
class Measurement:
    device_ns: int | None
    hits: Sequence[Hits] = ()
    reason: str | None = None
    """Why something is missing."""

    @property
    def is_worth_repeating(self) -> bool:
        return self.device_ns is not None and (bool(self.hits) or self.reason == TOO_SHORT)


class Reading(ABC):
    """Copies of regions, at one point in the device's order. They may still be on their way."""

    arrays: Sequence[Bytes]
    problem: str | None = None
    """Set, once it has ended, if the copies are worthless."""

    @abstractmethod
    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended. By default, as long as waiting cannot hang the program."""


@attrs.define
class Finished(Reading):
    arrays: Sequence[Bytes] = ()
    problem: str | None = None

    def wait(self, seconds: float | None = None) -> bool:
        return True


class Kernel(ABC):
    """Code that a tool has loaded."""

    parameters: Sequence[Parameter]

    @abstractmethod
    def release(self) -> None: ...


class Operation(ABC):
    """A launch or a copy, from inside a handler of its enter until inside that of its exit."""

    context: int

    @abstractmethod
    def extents(self) -> list[Extent]:
        """What the program gave it."""

    @abstractmethod
    def read_before(self, regions: Sequence[Region]) -> Reading: ...

    @abstractmethod
    def read_after(self, regions: Sequence[Region]) -> Reading:
        """With no regions, it still ends only when the operation has."""

    @abstractmethod
    def close(self) -> None:
        """At the exit, however things went."""


class Launch(Operation):
    symbol: str
    obstacle: str | None = None
    """Why none of the rest applies to this launch."""

    @abstractmethod
    def module(self) -> int | None:
        """As `module_unloaded` will name it."""

    @abstractmethod
    def device(self) -> dict[str, str]: ...

    @abstractmethod
    def geometry(self) -> Geometry: ...

    @abstractmethod
    def options(self) -> str:
        """Those that its code was built with."""

    @abstractmethod
    def code(self) -> Code: ...

    @abstractmethod
    def parameters(self) -> Sequence[Parameter]:
        """This may take a build."""

    @abstractmethod
    def arguments(self, parameters: Sequence[Parameter] = ()) -> list[Argument]: ...

    @abstractmethod
    def first_pointer(self, words: NDArray[np.uint64]) -> int | None:
        """The place of the first word that is an address in the device's memory."""

    @abstractmethod
    def load(self, code: Code) -> Kernel:
        """The kernel of the same name in other code, for this context and device."""

    @abstractmethod
    def substitute(self, kernel: Kernel) -> None: ...

    @abstractmethod
    def refuse(self) -> None:
        """Have the program's call fail, with nothing run."""

    @abstractmethod
    def start_measuring(self, seconds: float) -> None:
        """At the enter. It drains the context's earlier work first."""

    @abstractmethod
    def measurement(self, seconds: float, code_objects: dict[Any, Any]) -> Measurement:
        """At the exit. `code_objects` is the caller's to keep until the module is unloaded."""


class Stage(ABC):
    """A context of our own, for running a kernel without its program."""

    device: dict[str, str]

    @abstractmethod
    def load(self, code: Code, symbol: str) -> Kernel: ...

    @abstractmethod
    def allocate(self, size: int, addressed: bool) -> Memory: ...

    @abstractmethod
    def write(self, memory: Memory, content: Bytes) -> None: ...

    @abstractmethod
    def read(self, memory: Memory) -> Bytes: ...

    @abstractmethod
    def retune(
        self,
        geometry: Geometry,
        arguments: Sequence[Argument],
        grid: tuple[int, ...] | None,
        block: tuple[int, ...] | None,
        shared: int | None,
    ) -> tuple[Geometry, Sequence[Argument]]: ...

    @abstractmethod
    def run(
        self, kernel: Kernel, geometry: Geometry, arguments: Sequence[Argument], seconds: float
    ) -> int:
        """An ordinary launch, which handlers see. Gives the device's nanoseconds."""

    @abstractmethod
    def close(self) -> None: ...


class Runtime(ABC):
    @abstractmethod
    def underway(self, data: Any) -> Operation | None:
        """Inside a handler of a launch or a copy. None while the device may not be touched."""

    @abstractmethod
    def launch(self, data: Any) -> Launch: ...

    @abstractmethod
    def region_at(self, address: int, size: int) -> Region | None:
        """None if the address is not this runtime's. The region may overhang its memory."""

    @abstractmethod
    def is_alive(self, memory: Memory) -> bool: ...

    @abstractmethod
    def read(self, region: Region) -> Bytes | None:
        """Outside any operation. None while the device may not be touched."""

    @abstractmethod
    def as_code(self, file_name: str, content: bytes, options: str) -> Code: ...

    @abstractmethod
    def stage(self, device: Mapping[str, str]) -> Stage:
        """On that device, or else on another."""

    def following_modules(self, tool: Subscriber) -> AbstractContextManager[None]:
        """Keeps what a `Launch` needs to know of code, with handlers of that tool."""
        return nullcontext()
