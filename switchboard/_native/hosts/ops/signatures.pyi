from typing import final

@final
class Check:
    def __init__(
        self,
        kind: str,
        text: str,
        optional: bool,
        written: bool,
        items: tuple[Check, ...],
        length: int | None,
        classes: dict[str, type],
    ) -> None: ...
    def __call__(self, value: object) -> object: ...

@final
class Parameter:
    def __init__(self, name: str, check: Check, required: bool, default: object) -> None: ...

@final
class Signature:
    def __init__(
        self, name: str, parameters: tuple[Parameter, ...], positional: int, result: Check | None
    ) -> None: ...
