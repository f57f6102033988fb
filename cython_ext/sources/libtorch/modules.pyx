"""A span around a module's call."""

cimport cython
from switchboard_api cimport sb_callback, sb_span

from ..shared.calls cimport address_of, is_heard, sb


cdef extern from "switchboard_libtorch.h" nogil:
    ctypedef struct sb_libtorch_module_data:
        const char *path
        const char *type


cdef sb_callback *forward = NULL


@cython.final
@cython.freelist(32)
cdef class Call:
    """`describe` gives the module's path and type, and is called only if `known` lacks its id."""

    cdef object names
    cdef sb_libtorch_module_data data
    cdef sb_span span

    def __cinit__(self, module, dict known not None, describe):
        if is_heard(forward):
            self.names = known.get(<size_t><void *>module) or describe(module)

    def __enter__(self):
        if self.names is not None:
            self.data = sb_libtorch_module_data(<bytes>self.names[0], <bytes>self.names[1])
            sb.enter(forward, &self.data, &self.span)

    def __exit__(self, _kind, _error, _traceback):
        sb.exit(&self.span, NULL)


def install(callback):
    global forward
    forward = address_of(callback)
