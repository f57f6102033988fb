"""A step is one implementation, with its parameters already mapped to a call's arguments."""

cimport cython
from cpython.mem cimport PyMem_Free, PyMem_Malloc

from ...core.interpreter cimport is_interrupt

from contextlib import nullcontext
from functools import partial
from types import MethodType, SimpleNamespace

from .errors import HookCallError, PluggyTeardownRaisedWarning

__tracebackhide__ = True


@cython.final
cdef class Step:
    def __cinit__(self, impl, str hook not None, dict places not None, report, spans):
        """Add the names that the step needs to `places`."""
        self.impl = impl
        self.old_style = impl.hookwrapper
        self.hook = hook
        self.report = report
        if spans is not None:
            self.callback, self.payload = spans(impl, hook)
        self.is_plain = report is None and spans is None
        function = impl.function
        self.bound = type(function) is MethodType
        self.function = function.__func__ if self.bound else function
        self.owner = function.__self__ if self.bound else None
        self.required, self.optional = impl.argnames, impl.kwargnames
        self.required_count, self.optional_count = len(self.required), len(self.optional)
        names = self.required + self.optional
        self.places = <Py_ssize_t *>PyMem_Malloc(len(names) * sizeof(Py_ssize_t))
        if self.places == NULL:
            raise MemoryError
        for i, name in enumerate(names):
            self.places[i] = places.setdefault(name, len(places))

    def __dealloc__(self):
        PyMem_Free(self.places)

    def span(self):
        """Return a context manager for one stretch of the plugin's own code."""
        if needs_span(self):
            return self.callback.span(self.payload)
        return nullcontext(SimpleNamespace())

    def bind(self, dict kwargs not None):
        """Return the call as a function of no arguments, for a caller that has to await it."""
        for i, name in enumerate(self.required):
            if name not in kwargs:
                self.refuse(i)
        return partial(
            self.impl.function,
            *[kwargs[name] for name in self.required],
            **{name: kwargs[name] for name in self.optional if name in kwargs},
        )

    cdef int refuse(self, Py_ssize_t missing) except -1:
        raise HookCallError(
            f"hook call must provide argument {self.required[missing]!r}, which plugin "
            f"{self.impl.plugin_name!r} takes in {self.hook!r}"
        )

    cdef object call_with_keywords(self, PyObject **values, PyObject **stack):
        cdef PyObject **keywords = stack + STACK_MARGIN + self.required_count
        cdef Py_ssize_t *places = self.places + self.required_count
        cdef Py_ssize_t i, given = 0
        for i in range(self.optional_count):
            if values[places[i]] != NULL:
                keywords[given] = values[places[i]]
                given += 1
        names = self.optional
        if 0 < given < self.optional_count:
            names = tuple([name for i, name in enumerate(names) if values[places[i]] != NULL])
        return call_many(<PyObject *>self.function, stack + STACK_MARGIN - self.bound,
                         self.required_count + self.bound, <PyObject *>names if given else NULL)

    cpdef object blame(self, error, earlier):
        """Return the exception that the call goes on with, or None, after this step's `error`.

        `earlier` is the one that a wrapper was given, or None.
        """
        if error is earlier or (isinstance(earlier, (StopIteration, StopAsyncIteration))
                                and type(error) is RuntimeError and error.__cause__ is earlier):
            return earlier  # a generator converts those two on their way out
        if self.report is None or is_interrupt(error):
            return error
        if isinstance(error, PluggyTeardownRaisedWarning):  # a filter has made it an error
            cause = error.__context__
            if cause is not None and is_interrupt(cause):
                return cause
        try:
            self.report(self.impl.plugin_name, self.hook, error)
        except BaseException as refusal:
            return refusal
        return earlier
