from libc.stdint cimport uint32_t, uint64_t


cdef struct Keys:  # sets of dispatch keys, whose bits differ between versions
    uint64_t cpu, cuda, meta, dense, python, tracer, autocast, autograd
    uint64_t wrappers  # of the tensors that `vmap` and its kin make
    uint64_t transforms  # that are on in a thread while those run


cdef struct Thread:
    uint64_t *keys  # PyTorch's: the included and the excluded, each as it differs from the default
    uint32_t inside  # reported operators that are running, whose own calls are not reported
    # These are the observer's.
    uint32_t regions, collectives
    uint64_t node
    bint is_named, is_gloos


ctypedef int (*Errand)(void *argument) except -1

cdef Keys keys

cdef Thread *this_thread() noexcept nogil
cdef bint hold_interpreter() noexcept nogil
cdef void release_interpreter() noexcept nogil
cdef void *swap_warning_handler(void *handler) noexcept nogil
cdef void run_python(Errand errand, void *argument) noexcept nogil
