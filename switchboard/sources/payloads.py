"""These types describe the payloads of `device`.

With `event: Event[Launch]`, a misspelt field is an error.

Handles and addresses are integers. Each source has a module `payloads` for its own domains.
"""

from ._payload import Payload

__all__ = ["Completed", "Context", "Copy", "Fill", "Launch", "Memory", "Module", "Sync"]


class Launch(Payload):
    """This is the payload of `launch`, a span whose result is the runtime's status.

    Attributes:
        runtime: The source's name.
        kernel: The kernel's name.
        index: The launch's number, from 0, among those that anyone has listened to.
        grid: Its size in blocks.
        block: A block's size in work-items.
        shared: The bytes of shared memory for each block.
        stream: The stream or queue that it went into.
        function: The kernel's handle, or the graph's.
        auto_block: The runtime picks the block, so `block` is ones and `grid` counts work-items.
        graph: It launches a whole graph, so `grid` and `block` do not apply.
        captured: It was recorded into a graph, and did not run.
        device: The device's ordinal or handle.
        context: The context's handle.
        external_id: The number that `push_external_id` gave it, or 0.
    """

    runtime: str
    kernel: str
    index: int
    grid: tuple[int, ...]
    block: tuple[int, ...]
    shared: int
    stream: int
    function: int
    auto_block: bool
    graph: bool
    captured: bool
    device: int
    context: int
    external_id: int


class Copy(Payload):
    """This is the payload of `copy`, a span whose result is the runtime's status.

    Attributes:
        runtime: The source's name.
        bytes: Its size, or None if that is not known.
        source: The address or the buffer that it reads.
        destination: The address or the buffer that it writes.
        stream: The stream or queue that it went into.
        from_device: It reads the device's memory.
        to_device: It writes the device's memory.
        blocking: The call waits for the copy.
        unified: The runtime works out the direction, so `from_device` and `to_device` are false.
        captured: It was recorded into a graph, and did not run.
        device: The device's ordinal or handle.
        context: The context's handle.
        external_id: The number that `push_external_id` gave it, or 0.
    """

    runtime: str
    bytes: int | None
    source: int
    destination: int
    stream: int
    from_device: bool
    to_device: bool
    blocking: bool
    unified: bool
    captured: bool
    device: int
    context: int
    external_id: int


class Fill(Payload):
    """This is the payload of `fill`, a span whose result is the runtime's status.

    Attributes:
        runtime: The source's name.
        bytes: Its size, or None if that is not known.
        destination: The address or the buffer that it writes.
        stream: The stream or queue that it went into.
        captured: It was recorded into a graph, and did not run.
        device: The device's ordinal or handle.
        context: The context's handle.
        external_id: The number that `push_external_id` gave it, or 0.
    """

    runtime: str
    bytes: int | None
    destination: int
    stream: int
    captured: bool
    device: int
    context: int
    external_id: int


class Memory(Payload):
    """This is the payload of `alloc` and `free`, spans whose result is the runtime's status.

    Attributes:
        runtime: The source's name.
        address: Its address or its buffer's handle. An `alloc` has it at the exit.
        bytes: Its size, or None if that is not known.
        context: The context's handle.
    """

    runtime: str
    address: int
    bytes: int | None
    context: int


class Sync(Payload):
    """This is the payload of `sync`, a span whose result is the runtime's status.

    Attributes:
        runtime: The source's name.
        stream: The stream or queue that it waits for, or 0 if the wait is not for one.
    """

    runtime: str
    stream: int


class Context(Payload):
    """This is the payload of the instants `context_created` and `context_destroyed`.

    Attributes:
        runtime: The source's name.
        context: The context's handle.
    """

    runtime: str
    context: int


class Module(Payload):
    """This is the payload of the instants `module_loaded` and `module_unloaded`.

    Attributes:
        runtime: The source's name.
        module: The module's or the program's handle.
        context: The context's handle.
    """

    runtime: str
    module: int
    context: int


class Completed(Payload):
    """The instant `completed` has this, and the correlation of its launch, copy or fill.

    Attributes:
        runtime: The source's name.
        kernel: The kernel's name, or None for a copy or a fill.
        start_ns: When the device began it, on the host's monotonic clock.
        end_ns: When the device ended it, on that clock.
        stream: The stream or queue that it ran in.
        bytes: The size of a copy or a fill, or None if that is not known.
        device: The device's ordinal or handle.
        context: The context's handle.
        external_id: The number that `push_external_id` gave it, or 0.
        grid: A kernel's size in blocks.
        block: A block's size in work-items.
        grid_id: The runtime's number for this run of a kernel, or 0.
        graph_id: The runtime's number for its graph, or 0.
        node_id: The runtime's number for its node in that graph, or 0.
        fill: It is a fill.
    """

    runtime: str
    kernel: str | None
    start_ns: int
    end_ns: int
    stream: int
    bytes: int | None
    device: int
    context: int
    external_id: int
    grid: tuple[int, ...]
    block: tuple[int, ...]
    grid_id: int
    graph_id: int
    node_id: int
    fill: bool


_DEVICE: dict[str, type] = {
    "launch": Launch,
    "copy": Copy,
    "fill": Fill,
    "alloc": Memory,
    "free": Memory,
    "sync": Sync,
    "context_created": Context,
    "context_destroyed": Context,
    "module_loaded": Module,
    "module_unloaded": Module,
    "completed": Completed,
}


def type_of(domain: str, callback: str) -> type | None:
    """Return the type of that callback's payload, or None if this module does not have it."""
    return _DEVICE.get(callback) if domain == "device" else None
