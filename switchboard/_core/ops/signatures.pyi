from typing import final

from .checks import Check

@final
class Parameter:
    def __init__(self, name: str, check: Check, required: bool, default: object) -> None: ...

@final
class Signature:
    def __init__(
        self, name: str, parameters: tuple[Parameter, ...], positional: int, result: Check | None
    ) -> None: ...
