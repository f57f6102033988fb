"""The package raises these errors."""


class SwitchboardError(Exception):
    """All the package's errors derive from this.

    Each also derives from the fitting built-in, and a call that raises one has changed nothing.
    """


class ArgumentTypeError(SwitchboardError, TypeError):
    """An argument is of the wrong kind.

    A handler is refused if it is not callable, if it is a C function of another type, or if calling
    it would not run it, as with a coroutine or generator function in any wrapping. One that only
    turns out to return a coroutine is logged as a failure.
    """


class ArgumentValueError(SwitchboardError, ValueError):
    """An argument cannot be used, such as a null function, an empty name or a negative timeout."""


class UnknownNameError(SwitchboardError, LookupError):
    """No domain, callback or source has that name or id, or a glob matches nothing.

    The message suggests near names.
    """


class ConflictError(SwitchboardError, ValueError):
    """A domain, a callback or a registration's options contradict earlier ones."""


class LimitError(SwitchboardError, ValueError):
    """A stated limit would be passed."""


class StateError(SwitchboardError, RuntimeError):
    """An object is not ready for this call, such as a closed subscriber or an open span."""


class SourceError(SwitchboardError, RuntimeError):
    """A runtime cannot be attached, or has refused a change."""


class ExpiredEventError(SwitchboardError, RuntimeError):
    """A view of native memory was read after its callback had returned."""


class NestingError(LimitError, RecursionError):
    """Handlers that emit have nested too deeply."""


class UnknownSourceError(SourceError, UnknownNameError):
    """No source has that name."""
