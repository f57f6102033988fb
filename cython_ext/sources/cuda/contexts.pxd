from libc.stdint cimport uint32_t, uint64_t

from ...platform.machine cimport load64, load_pointer


cdef struct Context:  # never freed: a record may come after its context has ended
    Context *next
    uint64_t handle
    uint64_t live_handle  # atomic; 0 once the handle may be another context's
    uint64_t id  # atomic: CUPTI's number for it in records, or FORGOTTEN
    uint32_t device


cdef void *known  # atomic; grows at the front

cdef uint32_t add(uint64_t handle) noexcept nogil
cdef void remove(uint64_t handle) noexcept nogil
cdef uint64_t handle_of(uint32_t id) noexcept nogil
cdef void let_wait_end() noexcept nogil
cdef bint is_waiting_thread() noexcept nogil


cdef inline uint32_t device_of(uint64_t handle) noexcept nogil:
    """Return the context's device. From then on, `synchronize` waits for that context."""
    cdef Context *context = <Context *>load_pointer(&known)
    while context != NULL and load64(&context.live_handle) != handle:
        context = context.next
    return context.device if context != NULL and handle else add(handle)
