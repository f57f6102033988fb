"""The tracer raises these errors."""

from ..._base.errors import SwitchboardError


class TraceError(SwitchboardError, OSError):
    """A trace cannot be written, or read."""


class DamagedError(TraceError):
    """A recording's scratch files are not as they were written."""
