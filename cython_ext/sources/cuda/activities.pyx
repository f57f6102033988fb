"""`device.completed`, from CUPTI's activity records. They come a buffer at a time."""

from libc.stdint cimport uint32_t, uint64_t, uint8_t
from libc.stdlib cimport free, malloc
from posix.dlfcn cimport RTLD_LAZY, dlopen, dlsym
from switchboard_api cimport sb_active, sb_callback, sb_device_completed, sb_origin

from ...platform.machine cimport now
from ..shared.calls cimport address_of, import_table, sb
from .declarations cimport SB_ACTIVITY_COPY, SB_ACTIVITY_KERNEL, sb_cupti_copy, sb_cupti_kernel
from .tracking cimport demangled


ctypedef void (*Lend)(uint8_t **, size_t *, size_t *) noexcept nogil
ctypedef void (*Return)(void *, uint32_t, uint8_t *, size_t, size_t) noexcept nogil


cdef struct Functions:
    int (*register_callbacks)(Lend, Return) noexcept nogil
    int (*enable)(uint32_t kind) noexcept nogil
    int (*disable)(uint32_t kind) noexcept nogil
    int (*next_record)(uint8_t *, size_t, void **) noexcept nogil
    int (*flush_all)(uint32_t flags) noexcept nogil
    int (*get_timestamp)(uint64_t *) noexcept nogil


cdef enum:
    BUFFER_SIZE = 1 << 20
    FLUSH_FORCED = 1

cdef Functions cupti
cdef sb_callback *cell = NULL
cdef bint enabled = False


def install(bytes path, callback):
    """The library is loaded already, and every CUPTI that we accept has these."""
    global cell
    cdef void *library = dlopen(path, RTLD_LAZY)
    for at, name in enumerate([  # in the order of Functions
        b"cuptiActivityRegisterCallbacks", b"cuptiActivityEnable", b"cuptiActivityDisable",
        b"cuptiActivityGetNextRecord", b"cuptiActivityFlushAll", b"cuptiGetTimestamp",
    ]):
        (<void **>&cupti)[<int>at] = dlsym(library, name)
    import_table()
    cell = address_of(callback)


cdef void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records) noexcept nogil:
    buffer[0] = <uint8_t *>malloc(BUFFER_SIZE)
    size[0] = BUFFER_SIZE if buffer[0] != NULL else 0
    most_records[0] = 0


cdef void report(const void *record, uint64_t shift) noexcept nogil:
    """Streams are CUPTI's numbers, with the device's number in the upper half."""
    cdef const sb_cupti_kernel *kernel = <const sb_cupti_kernel *>record
    cdef const sb_cupti_copy *copy = <const sb_cupti_copy *>record
    cdef sb_device_completed facts = ["cuda", NULL, 0, 0, 0, 0]
    cdef sb_origin origin = sb_origin(0, NULL, 0)
    if kernel.kind == SB_ACTIVITY_KERNEL:
        facts.kernel = demangled(kernel.name)
        facts.start_ns, facts.end_ns = kernel.start, kernel.end
        facts.stream = <uint64_t>kernel.device << 32 | kernel.stream
        origin.correlation = kernel.correlation
    elif kernel.kind == SB_ACTIVITY_COPY:
        facts.bytes = copy.bytes
        facts.start_ns, facts.end_ns = copy.start, copy.end
        facts.stream = <uint64_t>copy.device << 32 | copy.stream
        origin.correlation = copy.correlation
    if facts.end_ns and sb_active(cell):  # a forced flush also has unfinished ones
        facts.start_ns += shift
        facts.end_ns += shift
        sb.emit_from(cell, &facts, &origin)


cdef void take_buffer(void *_context, uint32_t _stream, uint8_t *buffer, size_t _size,
                      size_t filled) noexcept nogil:
    cdef uint64_t theirs = 0
    cdef void *record = NULL
    cupti.get_timestamp(&theirs)
    cdef uint64_t shift = now() - theirs
    while filled and cupti.next_record(buffer, filled, &record) == 0:
        report(record, shift)
    free(buffer)


def set_enabled(bint on):
    """CUPTI's status."""
    global enabled
    cdef int status = 0
    if on == enabled:
        return 0
    with nogil:
        if on:
            status = cupti.register_callbacks(lend_buffer, take_buffer)
            status = status or cupti.enable(SB_ACTIVITY_KERNEL)
            status = status or cupti.enable(SB_ACTIVITY_COPY)
        enabled = on and status == 0
        if not enabled:
            cupti.disable(SB_ACTIVITY_KERNEL)
            cupti.disable(SB_ACTIVITY_COPY)
            cupti.flush_all(FLUSH_FORCED)
    return status


def flush():
    if enabled:
        with nogil:
            cupti.flush_all(FLUSH_FORCED)


def forget():
    """CUPTI has been given up, or finalized by someone else."""
    global enabled
    enabled = False
