"""Record what a program asks of its runtimes. The command is `switchboard trace`."""

from ._errors import TraceError

__all__ = ["Result", "TraceError", "load", "record"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._record.api import record
    from ._result import Result, load
else:

    def __getattr__(name):
        """Import a name at its first use, since every traced program imports this package."""
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        if name != "record":
            from . import _result

            return getattr(_result, name)
        from ._record.api import record

        return record

    def __dir__():
        return sorted({*globals(), *__all__})
