"""What an old-style wrapper and a monitor are shown."""

cimport cython

from types import GenericAlias

__tracebackhide__ = True


@cython.final
cdef class Result:
    """The outcome of a hook call so far: a value, or an exception."""

    def __init__(self, result, exception):
        self.value = result
        self.exception = exception
        self.traceback = None if exception is None else exception.__traceback__

    @classmethod
    def __class_getitem__(cls, item):
        return GenericAlias(cls, item)

    @classmethod
    def from_call(cls, func):
        try:
            return Result(func(), None)
        except BaseException as error:
            return Result(None, error)

    @property
    def excinfo(self):
        if self.exception is None:
            return None
        return type(self.exception), self.exception, self.traceback

    def force_result(self, result):
        """Replace the outcome by a value: a list, unless the hook is `firstresult`."""
        self.value = result
        self.exception = self.traceback = None

    def force_exception(self, exception):
        """Replace the outcome by an exception."""
        self.traceback = None if exception is None else exception.__traceback__
        self.exception = exception
        self.value = None

    cpdef get_result(self):
        """Return the value, or raise the exception."""
        if self.exception is None:
            return self.value
        raise self.exception.with_traceback(self.traceback)  # or it would grow with each call
