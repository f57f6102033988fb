# `values` has a borrowed argument, or NULL, for each name of the plan. `stack` is room for one
# call's arguments: a spare word as vectorcall allows, a method's owner, and then the rest.
cimport cython
from cpython.ref cimport PyObject

from ...api.callback cimport Callback
from ...platform.machine cimport likely, load_pointer, unlikely


cdef extern from "Python.h":
    """
    /* PyObject_Vectorcall, without the checks that it wraps around a function. */
    static inline PyObject *sb_call_many(PyObject *callable, PyObject **arguments, size_t count,
                                         PyObject *keywords) {
        count |= PY_VECTORCALL_ARGUMENTS_OFFSET;
        if (PyFunction_Check(callable))
            return ((PyFunctionObject *)callable)->vectorcall(callable, arguments, count, keywords);
        return PyObject_Vectorcall(callable, arguments, count, keywords);
    }
    """
    object call_many "sb_call_many"(PyObject *callable, PyObject **, size_t, PyObject *keywords)


cdef enum:
    STACK_MARGIN = 2


@cython.final
cdef class Step:
    cdef readonly object impl
    cdef readonly bint old_style
    cdef str hook
    cdef object report  # None unless failures are isolated
    cdef Callback callback  # None unless the host has asked for a span for each implementation
    cdef object payload
    cdef bint is_plain  # it has neither `report` nor `callback`
    cdef object function
    cdef object owner  # of a bound method, which `function` then is not
    cdef bint bound
    cdef tuple required, optional  # names
    cdef Py_ssize_t required_count, optional_count
    cdef Py_ssize_t *places  # in `values`: of the required names, then of the optional ones

    cdef int refuse(self, Py_ssize_t missing) except -1
    cdef object call_with_keywords(self, PyObject **values, PyObject **stack)
    cpdef object blame(self, error, earlier)


cdef inline bint has_listeners(Callback callback) noexcept:
    return callback.cell != NULL and load_pointer(<void **>&callback.cell.handlers) != NULL


cdef inline bint needs_span(Step step) noexcept:
    return step.callback is not None and has_listeners(step.callback)


cdef inline int load_arguments(Step step, PyObject **values, PyObject **stack) except -1:
    """Put the step's arguments on the stack.

    This is apart from `call_loaded`, because a missing argument is not the plugin's fault.
    """
    cdef Py_ssize_t i
    stack[1] = <PyObject *>step.owner
    for i in range(step.required_count):
        stack[STACK_MARGIN + i] = values[step.places[i]]
        if unlikely(stack[STACK_MARGIN + i] == NULL):
            return step.refuse(i)
    return 0


cdef inline object call_loaded(Step step, PyObject **values, PyObject **stack):
    if likely(step.optional_count == 0):
        return call_many(<PyObject *>step.function, stack + STACK_MARGIN - step.bound,
                         step.required_count + step.bound, NULL)
    return step.call_with_keywords(values, stack)
