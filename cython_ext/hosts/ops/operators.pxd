cimport cython

from ...api.callback cimport Callback
from .abi cimport sbo_api, sbo_function
from .signatures cimport Signature
from .tables cimport OperatorTable


@cython.final
cdef class NativeFunction:
    cdef sbo_function function
    cdef const sbo_api *api
    cdef bint keeps_gil


@cython.final
cdef class OperatorPlan:
    cdef str schema
    cdef Signature signature
    cdef dict implementations
    cdef str key  # None if no implementation can be chosen
    cdef object function
    cdef NativeFunction native  # the same as `function`, or None
    cdef bint is_for_cpu
    cdef dict by_key  # a OperatorPlan for each implementation, or None if the device plays no part


cdef class Operator:
    cdef void *vectorcall
    cdef str name
    cdef Callback callback
    cdef OperatorTable table
    # One OperatorPlan. A list, because reading its item is safe while another thread replaces it.
    cdef list current
    cdef str fixed_key  # of what `for_key` gave, or None
    cdef dict by_key  # what `for_key` gives
    cdef object receiver  # of a method: the type of its first argument
    cdef object __weakref__

    cdef bint is_native(self) except -1
