# `emit`, `enter` and `exit` for libraries built with the header of 0.1, which may emit on `device`.
# Three of its payloads have grown since, so handlers get a copy whose new fields are 0.
# The functions are inline only so that they need no module of their own.
from libc.stdint cimport uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset, strcmp
from switchboard_api cimport (
    SB_DEVICE_COMPLETED, SB_DEVICE_COPY, SB_DEVICE_LAUNCH, sb_device_completed, sb_device_copy,
    sb_device_launch,
)

from ..core cimport fast_path
from ..core.structs cimport SOURCED, Cell, OpenSpan, is_live
from ..platform.machine cimport likely
from ..platform.status cimport out_of_memory


cdef union Payload:
    sb_device_launch launch
    sb_device_copy copy
    sb_device_completed completed


cdef struct Widened:
    Payload payload  # first: it is the span's data
    const void *original


cdef inline size_t short_size(const Cell *cell) noexcept nogil:
    """0 unless its payload has grown. Each used to end where `device` now begins."""
    cdef Payload whole
    cdef uint64_t *first_new
    if likely(cell == NULL or not cell.flags & SOURCED):
        return 0
    if cell.id == SB_DEVICE_LAUNCH:
        first_new = &whole.launch.device
    elif cell.id == SB_DEVICE_COPY:
        first_new = &whole.copy.device
    elif cell.id == SB_DEVICE_COMPLETED:
        first_new = &whole.completed.device
    else:
        return 0
    return <char *>first_new - <char *>&whole if strcmp(cell.domain.name, "device") == 0 else 0


cdef inline int emit_short(Cell *cell, const void *data) noexcept nogil:
    cdef size_t size = short_size(cell)
    cdef Payload whole
    if likely(size == 0) or data == NULL:
        return fast_path.emit(cell, data)
    memset(&whole, 0, sizeof(whole))
    return fast_path.emit(cell, memcpy(&whole, data, size))


cdef inline int enter_short(Cell *cell, const void *data, OpenSpan *span) noexcept nogil:
    cdef size_t size = short_size(cell)
    if likely(size == 0) or data == NULL or span == NULL:
        return fast_path.enter(cell, data, span)
    span.cell = NULL
    if not is_live(cell):
        return 0
    cdef Widened *widened = <Widened *>calloc(1, sizeof(Widened))
    if widened == NULL:
        return out_of_memory()
    widened.original = data
    cdef int status = fast_path.enter(cell, memcpy(widened, data, size), span)
    if span.cell == NULL:
        free(widened)
    return status


cdef inline int exit_short(OpenSpan *span, const void *result) noexcept nogil:
    cdef size_t size = short_size(span.cell) if span != NULL else 0
    if likely(size == 0) or span.data == NULL:
        return fast_path.leave(span, result)
    cdef Widened *widened = <Widened *>span.data
    memcpy(widened, widened.original, size)  # the emitter may have changed it since the enter
    cdef int status = fast_path.leave(span, result)
    if span.cell == NULL:
        free(widened)
    return status
