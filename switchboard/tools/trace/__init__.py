"""Record what a program asks of its runtimes. The command is `switchboard trace`."""

from ._errors import TraceError
from ._region import record

__all__ = ["TraceError", "record"]
