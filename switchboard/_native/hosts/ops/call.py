"""What a subscriber is shown of a call."""

from typing import Any

import attrs


@attrs.frozen(eq=False)
class Call:
    """`event.data`: the chosen key, if there is one, and the arguments as the caller gave them."""

    key: str | None
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
