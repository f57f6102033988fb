"""The package's exceptions."""


class SwitchboardError(Exception):
    """The base of all the package's errors. Each also derives from the fitting built-in."""


class ArgumentTypeError(SwitchboardError, TypeError):
    """An argument is of the wrong kind."""


class ArgumentValueError(SwitchboardError, ValueError):
    """An argument is of the right kind, but cannot be used."""


class UnknownNameError(SwitchboardError, LookupError):
    """No domain, callback or source has that name or id."""


class ConflictError(SwitchboardError, ValueError):
    """A declaration or a registration contradicts an earlier one."""


class LimitError(SwitchboardError, ValueError):
    """A stated limit would be passed."""


class StateError(SwitchboardError, RuntimeError):
    """The object is closed, or is not ready for this call."""


class SourceError(SwitchboardError, RuntimeError):
    """A runtime cannot be attached, or has refused a change."""


class ExpiredEventError(SwitchboardError, RuntimeError):
    """A view of native memory was read after its callback had returned."""


class NestingError(LimitError, RecursionError):
    """Handlers that emit have nested too deeply."""


class UnknownSourceError(SourceError, UnknownNameError):
    """No source has that name."""
