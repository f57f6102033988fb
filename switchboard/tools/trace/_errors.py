"""The tracer's error."""

from ..._core.errors import SwitchboardError


class TraceError(SwitchboardError, OSError):
    """A trace cannot be written, or read."""
