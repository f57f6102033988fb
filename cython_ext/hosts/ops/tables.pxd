from libc.stdint cimport uint64_t

from .abi cimport sbo_class


cdef class OperatorTable:
    cdef readonly dict _operators  # by name
    cdef readonly dict _classes  # by name
    cdef readonly dict _members  # by name: constructors and methods, for C to call
    cdef readonly dict _native_classes  # by the address of the sbo_class: a type, and its flags
    cdef uint64_t number
    cdef object __weakref__


cdef OperatorTable table_numbered(uint64_t number)


cdef class NativeInstance:
    cdef const sbo_class *cls  # NULL until it has a state
    cdef void *state
    cdef bint owns, keeps_gil
    cdef object __weakref__
