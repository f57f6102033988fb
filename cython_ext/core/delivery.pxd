cdef list stop_delivery()
