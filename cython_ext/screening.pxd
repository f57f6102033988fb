# Who gets an event, in the cases that the fast path cannot decide.
from .lock cimport Frame, Reader
from .structs cimport Binding, Cell


cdef bint is_echo(Reader *reader, const Cell *cell) noexcept nogil
cdef bint screen(Binding *binding, int site, Reader *reader, const Frame *frame) noexcept nogil
