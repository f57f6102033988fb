"""The callable half of a HookCaller."""

cimport cython
from cpython.object cimport PyTypeObject
from cpython.ref cimport PyObject

from ..machine cimport unlikely
from .plan cimport Plan, call

from ..errors import ArgumentTypeError

__tracebackhide__ = True


cdef extern from "Python.h":
    """
    /* Cython gives instances no vectorcall, and CPython 3.11 does not pass it on to subclasses. */
    static void sb_use_vectorcall(PyTypeObject *type, Py_ssize_t offset) {
        type->tp_vectorcall_offset = offset;
        type->tp_flags |= Py_TPFLAGS_HAVE_VECTORCALL;
    }
    """
    void use_vectorcall "sb_use_vectorcall"(PyTypeObject *, Py_ssize_t offset)
    Py_ssize_t PyVectorcall_NARGS(size_t)
    object PyVectorcall_Call(object, object arguments, object keywords)


cdef class Caller:
    """A subclass has `name`, and `_prepare()`, which gives a plan to `_keep` and returns it."""

    cdef void *entry
    cdef Plan plan  # under the object's critical section; None until it is needed

    def __cinit__(self):
        self.entry = <void *>enter

    def __call__(self, *arguments, **keywords):
        return PyVectorcall_Call(self, arguments, keywords)

    def _keep(self, Plan plan):
        with cython.critical_section(self):
            _old, self.plan = self.plan, plan  # the old one is dropped outside the section

    def _kept(self):
        return plan_of(self)


cdef inline Plan plan_of(Caller caller):
    with cython.critical_section(caller):
        plan = caller.plan
    return plan


cdef object enter(Caller caller, PyObject **arguments, size_t count, PyObject *keywords):
    if unlikely(PyVectorcall_NARGS(count)):
        raise ArgumentTypeError(f"hook {caller.name!r} takes keyword arguments only")
    cdef Plan plan = plan_of(caller)
    if unlikely(plan is None):
        plan = <Plan?>caller._prepare()
    if keywords == NULL:
        return call(plan, arguments, ())
    return call(plan, arguments, <tuple>keywords)


def call_directly(type cls not None):
    """A decorator for a subclass of Caller that leaves `__call__` alone."""
    cdef Caller sample = <Caller?>Caller.__new__(cls)
    use_vectorcall(<PyTypeObject *>cls, <char *>&sample.entry - <char *><PyObject *>sample)
    return cls


call_directly(Caller)
