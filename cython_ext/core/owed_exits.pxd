# How many spans of a source's cell are open, so that the source delivers it until their exits.
#
# Each thread counts in an array of its own, by Cell.counter, and only the sum means anything: a
# span may end on another thread. A cell past the arrays' end has one atomic counter instead.
from ..platform.machine cimport compiler_barrier, likely, store32, unlikely
from .lock cimport Reader
from .structs cimport Cell, is_live


cdef void count_slowly(Cell *cell, Reader *reader, int change) noexcept nogil
cdef void exit_was_all_it_owed(Cell *cell) noexcept nogil
cdef bint is_wanted(Cell *cell) noexcept nogil


cdef inline bint can_count(const Cell *cell, const Reader *reader) noexcept nogil:
    """Return whether a span can be counted without a function call."""
    return reader.open_spans != NULL and cell.counter


cdef inline void count_span(Cell *cell, Reader *reader, int change) noexcept nogil:
    if likely(can_count(cell, reader)):
        store32(&reader.open_spans[cell.counter], reader.open_spans[cell.counter] + change)
    else:
        count_slowly(cell, reader, change)


cdef inline void owe_exit(Cell *cell, Reader *reader) noexcept nogil:
    """Count an open span.

    That must come before the handlers are read, or the source could be told to stop before the
    exit.
    """
    count_span(cell, reader, 1)


cdef inline void settle_exit(Cell *cell, Reader *reader) noexcept nogil:
    count_span(cell, reader, -1)
    # Pairs with the barrier in `is_wanted`. Without it this could see a listener that has gone,
    # while the writer sees a span that has ended, and the source would never be told.
    compiler_barrier()
    if unlikely(not is_live(cell)):
        exit_was_all_it_owed(cell)
