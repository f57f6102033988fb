"""What a source says of itself."""

import attrs


@attrs.frozen(kw_only=True)
class SourceStatus:
    """What a source says of itself. What is not known, or does not apply, is None.

    - `attached`: whether it is hooked to its runtime now.
    - `version`: the runtime's, as text.
    - `library`: the path of the runtime's library.
    - `last_status`: what the runtime answered to the source's own latest call.
    - `handle`: the native subscriber handle.
    - `shared`: whether other tools can use the runtime's tracing interface meanwhile.
    - `dropped`: how many of the runtime's records were lost on the way to `device.completed`.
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
