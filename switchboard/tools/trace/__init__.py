"""Record what a program asks of its runtimes. The command is `switchboard trace`."""

from ._errors import TraceError

__all__ = ["TraceError", "record"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from ._record.api import record
else:

    def __getattr__(name):
        """The command imports this package into every program, which needs none of `record`."""
        if name != "record":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from ._record.api import record

        return record

    def __dir__():
        return sorted({*globals(), *__all__})
