cdef class Deferred:
    cdef object value(self)


cdef inline object value_of(candidate):
    return (<Deferred>candidate).value() if isinstance(candidate, Deferred) else candidate
