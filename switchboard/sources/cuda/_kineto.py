"""The source steps aside while the program's own `torch.profiler` uses CUPTI.

Kineto, the library behind that profiler, does not share. Until February 2026 it subscribed, and
recorded no kernel if it could not. Since then it replaces the buffer callbacks and the clock, and
disables the records when it stops. Every profile of PyTorch's goes through the two functions that
are wrapped here.
"""

import sys
from collections.abc import Callable
from functools import wraps
from traceback import walk_stack
from typing import Any

from ..._base.import_hook import after_import

_MODULE = "torch.autograd.profiler"


def is_profiling() -> bool:
    """Return whether a profile is under way, or is starting CUDA just now."""
    module = sys.modules.get(_MODULE)
    if module is None:
        return False
    frames = (each for top in sys._current_frames().values() for each, _ in walk_stack(top))
    is_preparing = any(each.f_code.co_name == "_prepare_trace" for each in frames)
    return is_preparing or getattr(module, "_is_profiler_enabled", False)


def around_profiles(before: Callable[[], object], after: Callable[[], object]) -> None:
    """Call `before` ahead of each profile of a GPU, and `after` once any profile has stopped."""

    def wrap() -> None:
        module: Any = sys.modules[_MODULE]
        prepare, disable = module._prepare_profiler, module._disable_profiler

        @wraps(prepare)
        def prepare_profiler(config: object, activities: Any, *others: Any, **options: Any) -> Any:
            if any(each.name == "CUDA" for each in activities):
                before()
            try:
                return prepare(config, activities, *others, **options)
            except BaseException:
                after()
                raise

        @wraps(disable)
        def disable_profiler() -> Any:
            try:
                return disable()
            finally:
                after()

        module._prepare_profiler, module._disable_profiler = prepare_profiler, disable_profiler

    after_import(_MODULE, wrap)
