"""Binding a call's arguments to a schema's parameters."""

cimport cython
from cpython.tuple cimport PyTuple_GET_ITEM

from .abi cimport MAX_ITEMS
from .checks cimport ANY, fits_as_it_is

from sys import intern

from ..errors import ArgumentTypeError
from .errors import Misfit


@cython.final
cdef class Parameter:
    def __cinit__(self, str name, Check check not None, bint required, default):
        self.name = name
        self.check = check
        self.required = required
        self.default = default


@cython.final
cdef class Signature:
    def __cinit__(self, str name, tuple parameters, Py_ssize_t positional, Check result):
        names = [(<Parameter?>parameter).name for parameter in parameters]
        self.name = name
        self.parameters = parameters
        self.positions = {intern(each): position for position, each in enumerate(names)}
        self.positional = positional
        self.keyword_only = tuple(self.positions)[positional:] or None
        self.result = result if result is not None and result.kind != ANY else None
        self.writes = any([(<Parameter>parameter).check.written for parameter in parameters])

    cdef list bind(self, PyObject **args, Py_ssize_t count, tuple keywords, PyObject **bound):
        """Fills `bound` with a borrowed, checked value for each parameter.

        Gives the values that it had to make, for the caller to keep alive, or None.
        """
        cdef Py_ssize_t i, position, total = len(self.parameters), budget = MAX_ITEMS
        cdef Parameter parameter
        cdef list made = None
        if count > self.positional:
            raise ArgumentTypeError(
                f"{self.name}: too many positional arguments: {count} given, and it takes "
                f"{self.positional}"
            )
        for i in range(total):
            bound[i] = args[i] if i < count else NULL
        for i in range(0 if keywords is None else len(keywords)):
            position = self.position_of(<object>PyTuple_GET_ITEM(keywords, i))
            if bound[position] != NULL:
                raise ArgumentTypeError(f"{self.name}: argument {keywords[i]!r} is given twice")
            bound[position] = args[count + i]
        for i in range(total):
            parameter = <Parameter>PyTuple_GET_ITEM(self.parameters, i)
            if bound[i] == NULL:
                if parameter.required:
                    raise ArgumentTypeError(f"{self.name}: argument {parameter.name!r} is missing")
                bound[i] = <PyObject *>parameter.default
            if fits_as_it_is(parameter.check, <object>bound[i]):
                continue
            try:
                value = parameter.check.fit(<object>bound[i], &budget)
            except Misfit as misfit:
                raise misfit.of_argument(self.name, parameter.name) from misfit.__cause__
            if made is None:
                made = []
            made.append(value)
            bound[i] = <PyObject *>value
        return made

    cdef Py_ssize_t position_of(self, keyword) except -1:
        position = self.positions.get(keyword)
        if position is None:
            raise ArgumentTypeError(
                f"{self.name}: there is no argument {keyword!r}; "
                f"it takes {', '.join(self.positions) or 'none'}"
            )
        return position

    cdef list written_tensors(self, PyObject **bound):
        """Those of PyTorch's, which must be told of a write."""
        cdef Py_ssize_t i
        cdef list found = []
        for i in range(len(self.parameters)):
            (<Parameter>self.parameters[i]).check.find_written(<object>bound[i], found)
        return found

    cdef object fit_result(self, result):
        cdef Py_ssize_t budget = MAX_ITEMS
        try:
            return self.result.fit(result, &budget)
        except Misfit as misfit:
            raise misfit.of_result(self.name) from misfit.__cause__
