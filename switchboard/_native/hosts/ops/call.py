"""A subscriber is shown this of an operator's call."""

from typing import Any

import attrs


@attrs.frozen(eq=False)
class Call:
    """This is the payload of an operator's span.

    Attributes:
        key: The key of the implementation that was chosen, or None if none could be.
        args: The positional arguments as the caller gave them, less a method's instance.
        kwargs: The keyword arguments as the caller gave them.
    """

    key: str | None
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
