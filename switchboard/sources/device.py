"""A source offers these to the watcher and the kernel tools, so that no tool names a runtime.

There are four parts: memory, synchronization, code and sampling. A source subclasses `Runtime` and
`Launch`, and overrides the methods of the parts that it has. The others raise `MissingPartError`,
which a tool shows to its user. A call that the runtime refuses raises `SourceError`.

`ADDRESSES` is the space of all that has an address, on the host or on a device.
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
    """An extent is some bytes, in a form that can be compared for overlap.

    Attributes:
        space: `ADDRESSES`, or the handle of a buffer that has no address.
        start: The first byte's address, or its offset in that buffer.
        size: How many bytes there are, or None for a bare pointer.
    """

    space: int
    start: int
    size: int | None


@attrs.frozen
class Memory:
    """This is one allocation.

    Attributes:
        runtime: The name of its source.
        context: The context that it belongs to.
        handle: The runtime's handle for it.
        size: Its size in bytes.
        addressed: Whether its handle is its address.
        serial: A number that tells it from a later allocation with the same handle.
        host_address: The address of the program's own array, if the buffer lives in one; or 0.
    """

    runtime: str
    context: int
    handle: int
    size: int
    addressed: bool
    serial: int = 0
    host_address: int = 0


@attrs.frozen
class Region:
    """A region is some bytes of an allocation.

    Attributes:
        memory: The allocation.
        offset, size: Where they begin in it, and how many there are.
        extent: The same bytes as an `Extent`.
    """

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
    """This says where one of the program's arrays lies.

    Attributes:
        storage: The bytes that hold it.
        offset: Where element zero is, in bytes from the storage's start.
        shape: Its shape. Without one it is all of the storage, untyped.
        strides, itemsize: The distances between its elements, and their size, in bytes.
        dtype: Its elements' type. One that NumPy lacks is given by name.
        decode: For such a type, a function that turns its elements into numbers.
        runtime: The source whose device has the memory, or None for the host's.
        region: The storage on that device, unless `Runtime.region_at` can find it.
        kept: An object that is held for as long as a tool uses the memory.
        verify: A function that says whether the memory may be read at this moment. It raises
            `GoneError` once that is not the array's any more.
    """

    storage: Extent
    offset: int = 0
    shape: tuple[int, ...] | None = None
    strides: tuple[int, ...] = ()
    itemsize: int = 1
    dtype: np.dtype[Any] | str = "uint8"
    decode: Callable[[NDArray[Any]], NDArray[Any]] | None = None
    runtime: str | None = None
    region: Region | None = None
    kept: object = None
    verify: Callable[[], bool] = lambda: True


class OperatorCall(Protocol):
    """The watcher needs this of the payload of an operator that runs on the host."""

    def operands(self) -> list[Array]:
        """Return the arrays that it was given."""

    def may_write(self) -> bool:
        """Return whether it can write to any of them."""

    def stop_with(self, error: BaseException) -> None:
        """Have the program's call raise this. At the enter, the operator then does not run."""


@attrs.frozen
class Argument:
    """This is one argument of a launch.

    Attributes:
        kind: "value", "buffer", "local" or "opaque".
        size: Its size in bytes.
        value: Its bytes.
        pointers: The regions that it points to, by their place in `value`. One in addressed
            memory reaches to the end of its allocation.
    """

    kind: Kind
    size: int
    value: bytes = b""
    pointers: Mapping[int, Region] = attrs.field(factory=dict)


@attrs.frozen
class Parameter:
    """A kernel declares this for an argument. What the runtime does not tell is None.

    Attributes:
        name: Its name.
        kind: As for an `Argument`.
        type: Its type, or a buffer's element's, as C spells it.
        size: Its size in bytes.
    """

    name: str | None = None
    kind: Kind | None = None
    type: str | None = None
    size: int | None = None


@attrs.frozen
class Geometry:
    """These are the sizes of a launch.

    Attributes:
        grid: Its size in blocks.
        block: A block's size in work-items.
        shared: The bytes of shared memory for each block.
        auto_block: The runtime picks the block, so `grid` counts work-items.
        details: Whatever else the runtime needs to launch it again, as JSON values.
    """

    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared: int
    auto_block: bool
    details: Mapping[str, Any] = attrs.field(factory=dict)


@attrs.frozen
class Code:
    """This is a kernel's code, in whichever forms there are.

    Attributes:
        binary: What the runtime has compiled, or None.
        source: What it compiles, or None.
        options: The options to build it with.
    """

    binary: bytes | None = None
    source: bytes | None = None
    options: str = ""


@attrs.frozen
class Hits:
    """These are the samples at one instruction.

    Attributes:
        address: The instruction's address.
        text: Its disassembly, or None.
        count: How many samples fell on it.
        line: Its line in the source, or None.
        stalls: Its samples by the reason for the stall.
    """

    address: int
    text: str | None
    count: int
    line: str | None = None
    stalls: Mapping[str, int] = attrs.field(factory=dict)


@attrs.frozen
class Measurement:
    """This holds the time and the samples of one launch.

    Attributes:
        device_ns: Its time on the device, or None if that could not be measured.
        hits: The samples at each instruction.
        reason: Why something is missing. `TOO_SHORT` tells a tool that more launches would help.
        is_transient: The reason need not hold for the next launch.
    """

    TOO_SHORT: ClassVar[str] = "the kernel ended before a sample fell in it: profile more launches"

    device_ns: int | None
    hits: Sequence[Hits] = ()
    reason: str | None = None
    is_transient: bool = False

    @property
    def _is_worth_repeating(self) -> bool:
        may_have_hits = bool(self.hits) or self.is_transient or self.reason == self.TOO_SHORT
        return self.device_ns is not None and may_have_hits


class Reading:
    """A reading copies regions at one point in the device's order. They may be on their way.

    Attributes:
        arrays: A `uint8` array for each region.
        problem: Once it has ended, why the copies are worthless; or None.
    """

    problem: str | None = None

    def __init__(self, arrays: Sequence[Bytes] = (), problem: str | None = None) -> None:
        self.arrays, self.problem = arrays, problem

    def wait(self, seconds: float | None = None) -> bool:
        """Return whether it has ended, after waiting for `seconds` at most.

        By default it waits for as long as that cannot hang the program.
        """
        return True


class Kernel(ABC):
    """A kernel is code that a tool has loaded. `parameters` has a `Parameter` for each argument."""

    parameters: Sequence[Parameter]

    @abstractmethod
    def release(self) -> None:
        """Give the code back to the runtime."""


class Operation:
    """An operation is a launch, a copy or a fill, from its enter until its exit.

    `data` is its payload in `device`, and is valid only during the constructor. `context` is
    the context that it runs in.
    """

    context: int = 0

    def __init__(self, runtime: Runtime, data: Any) -> None:
        self.runtime = runtime

    def extents(self) -> list[Extent]:
        """Return the memory that the program gave it. A launch's is what its arguments point to."""
        raise MissingPartError(self.runtime.name, "memory")

    def read_before(self, regions: Sequence[Region]) -> Reading:
        """Read regions at the enter. By default this synchronizes, and calls `Runtime.read`."""
        self.runtime.synchronize(self.context)
        arrays = [self.runtime.read(region) for region in regions]
        read = [each for each in arrays if each is not None]
        return Reading(read, None if len(read) == len(arrays) else "the device cannot be read now")

    def read_after(self, regions: Sequence[Region]) -> Reading:
        """Read regions at the exit. With none, still wait for work that may write elsewhere."""
        return self.read_before(regions)

    def close(self) -> None:
        """Clean up at the exit, however things went."""


class Launch(Operation):
    """This is one launch, from inside a handler of its enter until inside that of its exit.

    Attributes:
        symbol: The kernel's name as the linker has it.
        obstacle: Why no tool can handle this launch, or None.
    """

    symbol: str
    obstacle: str | None = None

    def __init__(self, runtime: Runtime, data: Any) -> None:
        super().__init__(runtime, data)
        self.symbol = data.kernel
        self._geometry = Geometry(data.grid, data.block, data.shared, data.auto_block)

    def geometry(self) -> Geometry:
        """Return its sizes, which by default are the payload's."""
        return self._geometry

    def device(self) -> dict[str, str]:
        """Return the device's name, driver and so on. A replay asks for a device with the same."""
        return {}

    # Memory

    def arguments(self, parameters: Sequence[Parameter] = ()) -> list[Argument]:
        """Return each argument. The kernel's `parameters`, if given, help to tell their kinds."""
        raise MissingPartError(self.runtime.name, "memory")

    def extents(self) -> list[Extent]:
        return [region.extent for each in self.arguments() for region in each.pointers.values()]

    def parameters(self) -> Sequence[Parameter]:
        """Return a `Parameter` for each argument, so that a dump has names. It may take a build."""
        return [Parameter() for _ in self.arguments()]

    def first_pointer(self, words: NDArray[np.uint64]) -> int | None:
        """Return the index of the first word that is a device address, which bars a replay."""
        return None

    # Code

    @property
    def is_replaceable(self) -> bool:
        """This says whether code can be substituted. It may be so in spite of an `obstacle`."""
        return not self.obstacle

    def module(self) -> int | None:
        """Return the module as `module_unloaded` will name it, when tools drop what they hold."""
        return None

    def options(self) -> str:
        """Return the options that its code was built with."""
        return ""

    def code(self) -> Code:
        """Return the kernel's code."""
        raise MissingPartError(self.runtime.name, "code")

    def load(self, code: Code) -> Kernel:
        """Return the kernel of the same name in other code, for this context and device."""
        raise MissingPartError(self.runtime.name, "code")

    def substitute(self, kernel: Kernel) -> None:
        """Have the program's call run that kernel instead."""
        raise MissingPartError(self.runtime.name, "code")

    def refuse(self) -> None:
        """Have the program's call fail with nothing run, so that it is not taken for a success."""
        raise MissingPartError(self.runtime.name, "code")

    # Sampling

    def start_measuring(self, seconds: float) -> None:
        """Begin at the enter, after waiting `seconds` at most for the context's earlier work."""
        raise MissingPartError(self.runtime.name, "sampling")

    def measurement(self, seconds: float, code_objects: dict[Any, Any]) -> Measurement:
        """Return the measurement, at the exit. With only a time, give the `reason` for no hits.

        `code_objects` is a dict for your own cache, which lasts until the module is unloaded.
        """
        raise MissingPartError(self.runtime.name, "sampling")


class ReplayContext(ABC):
    """A replay context runs a kernel without its program.

    Its `device` describes the device that it is on, as `Launch.device` does.
    """

    device: dict[str, str]

    @abstractmethod
    def load(self, code: Code, symbol: str) -> Kernel:
        """Load the kernel of that name from the code."""

    @abstractmethod
    def allocate(self, size: int, addressed: bool) -> Memory:
        """Allocate that many bytes, with an address if `addressed`."""

    @abstractmethod
    def write(self, memory: Memory, content: Bytes) -> None:
        """Fill the allocation with the content."""

    @abstractmethod
    def read(self, memory: Memory) -> Bytes:
        """Return the allocation's bytes, after the work that is queued."""

    @abstractmethod
    def retune(
        self,
        geometry: Geometry,
        arguments: Sequence[Argument],
        grid: tuple[int, ...] | None,
        block: tuple[int, ...] | None,
        shared: int | None,
    ) -> tuple[Geometry, Sequence[Argument]]:
        """Return the geometry and the arguments, with those of the user's sizes that are given."""

    @abstractmethod
    def run(
        self, kernel: Kernel, geometry: Geometry, arguments: Sequence[Argument], seconds: float
    ) -> int:
        """Make an ordinary launch, which handlers see, and return the device's nanoseconds."""

    @abstractmethod
    def close(self) -> None:
        """Release the context and all that is in it."""


class Runtime:
    """This stands for the runtime as a whole. One is made when a tool first needs it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def launch(self, data: Any) -> Launch:
        """Return the `Launch` of a payload, inside a handler of its enter."""
        return Launch(self, data)

    def operation(self, data: Any) -> Operation | None:
        """Return a launch's, copy's or fill's operation, or None to leave the device alone."""
        return self.launch(data) if hasattr(data, "kernel") else None

    # Memory

    def region_at(self, address: int, size: int) -> Region | None:
        """Return the region, which may overhang its memory, or None for another's address.

        It is also asked before the source has attached, once the runtime is loaded.
        """
        return None

    def is_alive(self, memory: Memory) -> bool:
        """Return whether it is still allocated."""
        found = self.region_at(memory.handle, memory.size)
        return found is not None and found.memory == memory

    def read(self, region: Region) -> Bytes | None:
        """Return the bytes after the queued work, or None while the device may not be touched."""
        raise MissingPartError(self.name, "memory")

    # Synchronization

    def synchronize(self, context: int) -> None:
        """Wait for the context's work. Only `Operation`'s own way of reading needs it."""
        raise MissingPartError(self.name, "synchronization")

    # Code

    def as_code(self, file_name: str, content: bytes, options: str) -> Code:
        """Turn a user's file into code, to be built with those options."""
        raise MissingPartError(self.name, "code")

    def replay_context(self, device: Mapping[str, str]) -> ReplayContext:
        """Return a context on that device, or else on another."""
        raise MissingPartError(self.name, "code")

    def following_modules(self, tool: Subscriber) -> AbstractContextManager[None]:
        """Return a context manager that lasts as long as the tool, to see code as it loads."""
        return nullcontext()

    def follow_graphs(self, tool: Subscriber, on_unseen: Callable[[], object]) -> None:
        """Call `on_unseen` at each launch of a graph whose kernels that tool has not seen."""

    def has_graph_with(self, tool: Subscriber, kernel: Kernel) -> bool:
        """Return whether a graph that `tool` follows would still run that substituted kernel."""
        return False

    # Sampling

    def prepare_measuring(self, tool: Subscriber) -> None:
        """Start what `Launch.measurement` needs, with handlers of that tool."""
