"""This module runs a wrapper's two halves, and has the result that an old-style one is given."""

cimport cython
from cpython.ref cimport Py_XDECREF, PyObject

from types import GenericAlias
from warnings import warn

from .errors import PluggyTeardownRaisedWarning, WrapperError

__tracebackhide__ = True


@cython.final
cdef class Result:
    """This is the outcome of a hook call so far: a value, or else its `exception`."""

    def __init__(self, result, exception):
        self.value = result
        self.exception = exception
        self.traceback = None if exception is None else exception.__traceback__

    @classmethod
    def __class_getitem__(cls, item):
        return GenericAlias(cls, item)

    @classmethod
    def from_call(cls, func):
        """Call `func()`, and return what it returned or raised as a Result."""
        try:
            return Result(func(), None)
        except BaseException as error:
            return Result(None, error)

    @property
    def excinfo(self):
        """This is the exception's type, value and traceback, or None if there is no exception."""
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


# ---- The two halves of a wrapper, in either style.

__tracebackhide__ = True


cdef extern from "Python.h":
    int PyIter_Send(object iterator, object value, PyObject **answer) except -1
    bint PyIter_Check(object)
    int PYGEN_RETURN


def misbehaved(Step step not None, str how):
    return WrapperError(f"the wrapper of {step.hook!r} in plugin {step.impl.plugin_name!r} {how}")


def warn_of_teardown(Step step not None, error):
    warn(PluggyTeardownRaisedWarning(
        "A plugin raised an exception during an old-style hookwrapper teardown.\n"
        f"Plugin: {step.impl.plugin_name}, Hook: {step.hook}\n"
        f"{type(error).__name__}: {error}\n"
        "Use wrapper=True, or the result's force_exception()."
    ))


cpdef int start(Step step, generator) except -1:
    """Run it to its yield."""
    cdef PyObject *answer
    if not PyIter_Check(generator):
        next(generator)  # for the interpreter's own complaint
    cdef bint returned = PyIter_Send(generator, None, &answer) == PYGEN_RETURN
    Py_XDECREF(answer)
    if returned:
        raise misbehaved(step, "did not yield")
    return 0


cpdef object finish(Step step, generator, result, error):
    """Give it the outcome so far, and return or raise the new one."""
    cdef PyObject *answer
    if step.old_style:
        return finish_old_style(step, generator, Result(result, error))
    if error is None:
        if PyIter_Send(generator, result, &answer) == PYGEN_RETURN:
            result = <object>answer
            Py_XDECREF(answer)
            return result
        Py_XDECREF(answer)
    else:
        try:
            generator.throw(error)
        except StopIteration as stop:
            if stop is error:  # since 3.12, a lambda lets it out unconverted
                raise
            return stop.value
    generator.close()
    raise misbehaved(step, "has second yield")


cdef object finish_old_style(Step step, generator, Result outcome):
    cdef PyObject *answer
    cdef bint returned
    try:
        returned = PyIter_Send(generator, outcome, &answer) == PYGEN_RETURN
    except BaseException as error:
        warn_of_teardown(step, error)
        raise
    Py_XDECREF(answer)
    if returned:
        return outcome.get_result()
    generator.close()
    raise misbehaved(step, "has second yield")
