"""The types that describe native payloads share this base."""

from typing import TYPE_CHECKING, Any


class Payload:
    """A subclass types a native payload, for annotations such as `Event[Launch]`.

    It tells a type checker the fields. A payload is not an instance of it.
    """

    if TYPE_CHECKING:

        def _asdict(self) -> dict[str, Any]: ...
