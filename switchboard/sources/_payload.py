"""The base of the types that describe native payloads."""

from typing import TYPE_CHECKING, Any


class Payload:
    """A native payload's type, for annotations such as `Event[Launch]`.

    It tells a type checker the fields. A payload is not an instance of it.
    """

    if TYPE_CHECKING:

        def _asdict(self) -> dict[str, Any]: ...
