"""What a source says of itself."""

import attrs


@attrs.frozen(kw_only=True)
class SourceStatus:
    """What is not known, or does not apply to a runtime, is None."""

    attached: bool = False
    version: str | None = None
    library: str | None = None
    last_status: int | None = None
    """What the runtime answered to the source's own latest call."""
    handle: int | None = None
    """The native subscriber handle."""
    shared: bool | None = None
    """Whether other tools can use the runtime's tracing interface while the source does."""
    dropped: int | None = None
    """How many of the runtime's records have been lost on their way to `device.completed`."""


def with_attached(status: SourceStatus, attached: bool) -> SourceStatus:
    return attrs.evolve(status, attached=attached)
