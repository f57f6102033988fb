"""A source reports its state as a `SourceStatus`."""

import attrs


@attrs.frozen(kw_only=True)
class SourceStatus:
    """A source says this of itself. What is not known, or does not apply, is None.

    Attributes:
        attached: Whether it is hooked to its runtime now.
        version: The runtime's version, as text.
        library: The path of the runtime's library.
        last_status: What the runtime answered to the source's own latest call.
        handle: The native subscriber handle.
        shared: Whether other tools can use the runtime's tracing interface meanwhile.
        dropped: How many of the runtime's records were lost on the way to `device.completed`.
    """

    attached: bool = False
    version: str | None = None
    library: str | None = None
    last_status: int | None = None
    handle: int | None = None
    shared: bool | None = None
    dropped: int | None = None


def with_attached(status: SourceStatus, attached: bool) -> SourceStatus:
    return attrs.evolve(status, attached=attached)
