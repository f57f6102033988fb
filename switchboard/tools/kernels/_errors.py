"""The kernel tools raise these errors."""

from switchboard import SwitchboardError


class KernelToolError(SwitchboardError, RuntimeError):
    """A tool could not do what it was asked to."""


class NoMatchError(KernelToolError, LookupError):
    """No launch matched. The message lists the kernels that were seen."""


class DumpError(KernelToolError, ValueError):
    """A dump is damaged, or cannot be replayed."""
