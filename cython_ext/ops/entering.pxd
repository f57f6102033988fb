from ..interpreter cimport Visit


cdef bint take_gil(Visit *visit) noexcept nogil
cdef void give_gil_back(Visit *visit) noexcept nogil
