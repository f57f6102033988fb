"""This module has the slow parts of counting a source's open spans, and adds the counts up."""

from libc.stdint cimport uint32_t
from libc.stdlib cimport calloc

from ..platform.machine cimport add64, fence, load32, load64, load_pointer, store_pointer
from .lock cimport FENCED, barrier_for_readers, lock
from .service cimport defer_sources
from .structs cimport COUNTERS


cdef void count_slowly(Cell *cell, Reader *reader, int change) noexcept nogil:
    """Count a span where `can_count` is false.

    Where readers must fence, they have no array: the atomic is their fence.
    """
    if reader.open_spans == NULL and not load64(&lock.gate) & FENCED:
        store_pointer(<void **>&reader.open_spans, calloc(COUNTERS, sizeof(uint32_t)))
    add64(&cell.open_spans, change)
    fence()


cdef void exit_was_all_it_owed(Cell *cell) noexcept nogil:
    defer_sources(cell.domain.board)  # the source may have been delivering it for this span only


cdef bint has_open_spans(Cell *cell) noexcept nogil:
    cdef Reader *reader = <Reader *>load_pointer(<void **>&lock.readers)
    cdef uint32_t total = <uint32_t>load64(&cell.open_spans)
    cdef uint32_t *counts
    while reader != NULL and cell.counter:
        counts = <uint32_t *>load_pointer(<void **>&reader.open_spans)
        total += load32(&counts[cell.counter]) if counts != NULL else 0
        reader = reader.next
    return total != 0


cdef bint is_wanted(Cell *cell) noexcept nogil:
    """Return whether it has a listener or owes an exit. The caller must have the table mutex."""
    if cell.handlers != NULL:
        return True
    if not (cell.was_heard and has_open_spans(cell)):
        cell.was_heard = False
        return False
    barrier_for_readers()
    return has_open_spans(cell)
