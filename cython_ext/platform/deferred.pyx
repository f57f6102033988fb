"""A source makes a deferred value only when somebody asks for it."""


cdef class Deferred:
    """This is the base of a span's result, or of a payload, that is costly or intrusive to make.

    `Event.result` and the tracer show its `value`, which runs none of the program's code.
    """

    cdef object value(self):
        raise NotImplementedError
