"""The operator registry raises these errors."""

from contextlib import suppress

from ...._base.errors import ArgumentValueError, LimitError, SwitchboardError, UnknownNameError

_SHOWN_INDICES = 8


class UnknownOperatorError(UnknownNameError, KeyError):
    """No operator or class has that name. This is a `KeyError`, which suggests near names."""

    __str__ = Exception.__str__  # KeyError's would put the message in quotes


class NoImplementationError(SwitchboardError, NotImplementedError):
    """The operator has no implementation, or none for that key or its tensors' device."""


class AmbiguousKeyError(SwitchboardError, RuntimeError):
    """The operator has several implementations, and none under a key that a call prefers.

    The message lists them.
    """


class SchemaError(ArgumentValueError):
    """A schema or a name is malformed, a default has the wrong type, or a method is a dunder."""


class LibraryError(SwitchboardError, OSError):
    """A file does not load, is no operator library, has another ABI, or called `sbo_refuse`."""


class OperatorError(SwitchboardError, RuntimeError):
    """C has failed with `SBO_RUNTIME_ERROR`, or a result is malformed or against the schema."""


class UnknownMethodError(SwitchboardError, AttributeError):
    """The class has no such method."""


class NumberRangeError(LimitError, OverflowError):
    """A number does not fit in 64 bits."""


class OutOfMemoryError(SwitchboardError, MemoryError):
    """A C implementation could not allocate."""


class ExportError(SwitchboardError, BufferError):
    """A tensor cannot be shared through DLPack as asked."""


class ConversionError(Exception):
    """This carries what is wrong with a value up to the code that knows whose value it is."""

    def __init__(self, error: type[Exception], complaint: str) -> None:
        self.error = error
        self.complaint = complaint
        self.path: list[int] = []  # indices, innermost first

    def of_argument(self, operator: str, argument: str | int) -> Exception:
        return self.error(f"{operator}: {self.about(f'argument {argument!r}')}")

    def of_result(self, operator: str) -> Exception:
        """Return the error for a wrong result, which is the implementation's mistake."""
        error = self.error if issubclass(self.error, LimitError) else OperatorError
        return error(f"{operator}: {self.about('the result')}")

    def about(self, subject: str) -> str:
        indices = "".join(f"[{index}]" for index in self.path[: -_SHOWN_INDICES - 1 : -1])
        return f"{subject}{indices}{'...' * (len(self.path) > _SHOWN_INDICES)} {self.complaint}"


def add_note(error: BaseException, operator: str) -> None:
    """Name the operator in a note, so that the exception keeps its type and message."""
    note = f"in the operator {operator}"
    with suppress(AttributeError, TypeError):  # it may be frozen
        if note not in getattr(error, "__notes__", ()):
            error.add_note(note)
