"""What a source offers the watcher and the kernel tools, so that no tool names a runtime.

There are four parts: memory, synchronization, code and sampling. A source subclasses `Runtime` and
`Launch`, and overrides the methods of the parts that it has. The others raise `MissingPartError`,
which a tool shows to its user. A call that the runtime refuses raises `SourceError`.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, TypeAlias

import attrs

from .._base.errors import SourceError, SwitchboardError

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from .._board.subscriber import Subscriber

__all__ = [
    "ADDRESSES",
    "Argument",
    "Array",
    "Code",
    "Extent",
    "Geometry",
    "GoneError",
    "HeldError",
    "Hits",
    "Kernel",
    "Launch",
    "Measurement",
    "Memory",
    "MissingPartError",
    "Operation",
    "OperatorCall",
    "Parameter",
    "Reading",
    "Region",
    "ReplayContext",
    "Runtime",
]

Bytes: TypeAlias = "NDArray[np.uint8]"
Kind: TypeAlias = Literal["value", "buffer", "local", "opaque"]

ADDRESSES = 0
"""The space of all that has an address, on the host or on a device."""


class HeldError(SourceError):
    """Another tool holds the runtime."""


class MissingPartError(SourceError):
    """The source does not offer a part that the tool needs."""

    def __init__(self, source: str, part: str) -> None:
        super().__init__(f"the source {source!r} does not offer {part}")


class GoneError(SwitchboardError, RuntimeError):
    """An array's memory is no longer the array's. The argument is "resized" or "freed"."""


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


@attrs.frozen(kw_only=True)
class Array:
    """Where one of the program's arrays lies. Without a shape it is all of `storage`, untyped."""

    storage: Extent
    offset: int = 0
    """Of element zero, in bytes from the storage's start."""
    shape: tuple[int, ...] | None = None
    strides: tuple[int, ...] = ()
    """In bytes."""
    itemsize: int = 1
    dtype: np.dtype[Any] | str = "uint8"
    """A type that NumPy lacks is given by name, with `decode` if it has numbers to show."""
    decode: Callable[[NDArray[Any]], NDArray[Any]] | None = None
    runtime: str | None = None
    """The source whose device has the memory; None for the host's."""
    region: Region | None = None
    """The storage on that device, unless `Runtime.region_at` can find it."""
    kept: object = None
    """Held for as long as a tool uses the memory."""
    verify: Callable[[], bool] = lambda: True
    """Raises `GoneError`, and says whether the memory may be read at this moment."""


class OperatorCall(Protocol):
    """The payload of an operator that runs on the host, as the watcher needs it."""

    def operands(self) -> list[Array]: ...

    def may_write(self) -> bool: ...

    def stop_with(self, error: BaseException) -> None:
        """Have the program's call raise this. At the enter, the operator then does not run."""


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
    TOO_SHORT: ClassVar[str] = "the kernel ended before a sample fell in it: profile more launches"

    device_ns: int | None
    hits: Sequence[Hits] = ()
    reason: str | None = None
    """Why something is missing."""
    is_transient: bool = False
    """The reason need not hold for the next launch."""

    @property
    def _is_worth_repeating(self) -> bool:
        may_have_hits = bool(self.hits) or self.is_transient or self.reason == self.TOO_SHORT
        return self.device_ns is not None and may_have_hits


class Reading:
    """Copies of regions, at one point in the device's order. They may still be on their way."""

    problem: str | None = None
    """Set, once it has ended, if the copies are worthless."""

    def __init__(self, arrays: Sequence[Bytes] = (), problem: str | None = None) -> None:
        self.arrays, self.problem = arrays, problem

    def wait(self, seconds: float | None = None) -> bool:
        """Whether it has ended. By default, wait as long as that cannot hang the program."""
        return True


class Kernel(ABC):
    """Code that a tool has loaded."""

    parameters: Sequence[Parameter]

    @abstractmethod
    def release(self) -> None: ...


class Operation:
    """A launch, a copy or a fill, from inside a handler of its enter until inside that of its exit.

    `data` is its payload in `device`, and is valid only during the constructor.
    """

    context: int = 0

    def __init__(self, runtime: Runtime, data: Any) -> None:
        self.runtime = runtime

    def extents(self) -> list[Extent]:
        """Memory: what the program gave it."""
        raise MissingPartError(self.runtime.name, "memory")

    def read_before(self, regions: Sequence[Region]) -> Reading:
        """By default it synchronizes, and reads. A runtime that can queue reads does better."""
        self.runtime.synchronize(self.context)
        arrays = [self.runtime.read(region) for region in regions]
        read = [each for each in arrays if each is not None]
        return Reading(read, None if len(read) == len(arrays) else "the device cannot be read now")

    def read_after(self, regions: Sequence[Region]) -> Reading:
        """With no regions, it still waits for an operation that may write outside its context."""
        return self.read_before(regions)

    def close(self) -> None:
        """At the exit, however things went."""


class Launch(Operation):
    symbol: str
    """The kernel's name as the linker has it."""
    obstacle: str | None = None
    """Why none of the rest applies to this launch."""

    def __init__(self, runtime: Runtime, data: Any) -> None:
        super().__init__(runtime, data)
        self.symbol = data.kernel
        self._geometry = Geometry(data.grid, data.block, data.shared, data.auto_block)

    def geometry(self) -> Geometry:
        return self._geometry

    def device(self) -> dict[str, str]:
        """Such as its name and driver. A replay asks for a device with the same."""
        return {}

    # Memory

    def arguments(self, parameters: Sequence[Parameter] = ()) -> list[Argument]:
        raise MissingPartError(self.runtime.name, "memory")

    def extents(self) -> list[Extent]:
        return [region.extent for each in self.arguments() for region in each.pointers.values()]

    def parameters(self) -> Sequence[Parameter]:
        """One for each argument. This may take a build."""
        return [Parameter() for _ in self.arguments()]

    def first_pointer(self, words: NDArray[np.uint64]) -> int | None:
        """The place of the first word that is an address in the device's memory."""
        return None

    # Code

    @property
    def is_replaceable(self) -> bool:
        """Whether this part applies. It may in spite of an `obstacle`."""
        return not self.obstacle

    def module(self) -> int | None:
        """As `module_unloaded` will name it."""
        return None

    def options(self) -> str:
        """Those that its code was built with."""
        return ""

    def code(self) -> Code:
        raise MissingPartError(self.runtime.name, "code")

    def load(self, code: Code) -> Kernel:
        """The kernel of the same name in other code, for this context and device."""
        raise MissingPartError(self.runtime.name, "code")

    def substitute(self, kernel: Kernel) -> None:
        raise MissingPartError(self.runtime.name, "code")

    def refuse(self) -> None:
        """Have the program's call fail, with nothing run."""
        raise MissingPartError(self.runtime.name, "code")

    # Sampling

    def start_measuring(self, seconds: float) -> None:
        """At the enter. It waits that long at most for the context's earlier work."""
        raise MissingPartError(self.runtime.name, "sampling")

    def measurement(self, seconds: float, code_objects: dict[Any, Any]) -> Measurement:
        """At the exit. `code_objects` is a cache that lasts until the module is unloaded."""
        raise MissingPartError(self.runtime.name, "sampling")


class ReplayContext(ABC):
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


class Runtime:
    """There is one for each source, made when a tool first needs it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def launch(self, data: Any) -> Launch:
        """Inside a handler of a launch's enter."""
        return Launch(self, data)

    def operation(self, data: Any) -> Operation | None:
        """The same for a launch, a copy or a fill. None if the device may not be touched now."""
        return self.launch(data) if hasattr(data, "kernel") else None

    # Memory

    def region_at(self, address: int, size: int) -> Region | None:
        """None if the address is not this runtime's. The region may overhang its memory.

        It is also asked before the source has attached, once the runtime is loaded.
        """
        return None

    def is_alive(self, memory: Memory) -> bool:
        found = self.region_at(memory.handle, memory.size)
        return found is not None and found.memory == memory

    def read(self, region: Region) -> Bytes | None:
        """After the work that is queued. None while the device may not be touched."""
        raise MissingPartError(self.name, "memory")

    # Synchronization

    def synchronize(self, context: int) -> None:
        """Wait for the context's work. Only `Operation`'s own way of reading needs it."""
        raise MissingPartError(self.name, "synchronization")

    # Code

    def as_code(self, file_name: str, content: bytes, options: str) -> Code:
        raise MissingPartError(self.name, "code")

    def replay_context(self, device: Mapping[str, str]) -> ReplayContext:
        """On that device, or else on another."""
        raise MissingPartError(self.name, "code")

    def following_modules(self, tool: Subscriber) -> AbstractContextManager[None]:
        """Keeps what a `Launch` needs to know of code, with handlers of that tool."""
        return nullcontext()

    def follow_graphs(self, tool: Subscriber, on_unseen: Callable[[], object]) -> None:
        """Call `on_unseen` at each launch of a graph whose kernels that tool has not seen."""

    def has_graph_with(self, tool: Subscriber, kernel: Kernel) -> bool:
        """Return whether a graph that `tool` follows would still run that substituted kernel."""
        return False

    # Sampling

    def prepare_measuring(self, tool: Subscriber) -> None:
        """Start what `Launch.measurement` needs, with handlers of that tool."""
