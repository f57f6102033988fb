from collections.abc import Callable
from typing import Any, final

from switchboard import Callback

@final
class ModuleCall:
    def __init__(
        self,
        module: Any,
        known: dict[int, Any],
        describe: Callable[[Any], Any],
        models: dict[int, Any],
        name_model: Callable[[Any], Any],
    ) -> None: ...
    def __enter__(self) -> None: ...
    def __exit__(self, *exception: object) -> None: ...

def install(forward_callback: Callback, model_callback: Callback) -> None: ...
