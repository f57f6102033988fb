from libc.stdint cimport uint32_t, uint64_t

from .machine cimport load64, now


cdef extern from "Python.h" nogil:
    """
    /* Not PyGILState_Check, which says yes to everybody once a subinterpreter has existed. */
    static inline int sb_holds_gil(void) {
        PyThreadState *own = PyGILState_GetThisThreadState();
    #if PY_VERSION_HEX >= 0x030D0000
        return own != NULL && own == PyThreadState_GetUnchecked();
    #else
        return own != NULL && own == _PyThreadState_UncheckedGet();
    #endif
    }
    """
    bint holds_gil "sb_holds_gil"()


cdef struct Worker:
    const char *name
    void (*run)() noexcept nogil
    uint32_t started  # atomic
    uint32_t signalled  # atomic; a futex


ctypedef bint (*Condition)(const void *subject) noexcept nogil

cdef bint poll(Condition holds, const void *subject, uint64_t deadline) noexcept nogil

cdef bint spawn(void *(*run)(void *) noexcept nogil, void *argument) noexcept nogil
cdef bint has_our_mask() noexcept nogil
cdef void init_thread(const char *name) noexcept nogil
cdef void before_users_code() noexcept nogil
cdef void after_users_code() noexcept nogil
cdef void wake(Worker *worker) noexcept nogil
cdef void sleep_for(Worker *worker, uint64_t ns) noexcept nogil


cdef inline uint64_t after_seconds(double seconds) noexcept nogil:
    return now() + <uint64_t>(seconds * 1e9)


cdef inline bint is_zero(const void *count) noexcept nogil:
    """Return whether an atomic count is zero, as a condition for `poll`."""
    return load64(<uint64_t *>count) == 0
