"""This module looks for NaN and infinity in the host's memory, without the GIL."""

from libc.stdint cimport INT64_MAX, INT64_MIN, uint64_t, uint8_t, uintptr_t

from ...platform.machine cimport add64, load64, pthread_atfork, replace64


cdef extern from * nogil:
    """
    #include <string.h>

    /* At -O2 the compiler leaves a plain loop scalar. */
    typedef uint64_t sb_words __attribute__((vector_size(16)));

    /* `exponents` has the exponents' bits, as they lie in 8 bytes. Adding one to an exponent
       carries into the sign bit only if all its bits are set. */
    static int sb_are_finite(const char *bytes, size_t size, uint64_t exponents) {
        const uint64_t ones = exponents & ~(exponents << 1), signs = (exponents << 1) & ~exponents;
        sb_words found = {0}, block[4];
        for (; size >= sizeof block; bytes += sizeof block, size -= sizeof block) {
    #pragma GCC unroll 4
            for (int at = 0; at < 4; at++) {
                sb_words next;
                memcpy(&next, bytes + at * sizeof next, sizeof next);
                found |= (next & exponents) + ones;
            }
        }
        memset(block, 0, sizeof block);
        memcpy(block, bytes, size);
        for (int at = 0; at < 4; at++)
            found |= (block[at] & exponents) + ones;
        return !((found[0] | found[1]) & signs);
    }

    /* With the other bits of a negative number flipped, floats sort as integers, NaNs outermost. */
    #define SB_WIDEN(bits) \\
        __attribute__((optimize("tree-vectorize", "vect-cost-model=dynamic"))) \\
        static void sb_widen##bits(const char *bytes, size_t size, int64_t *bounds) { \\
            int##bits##_t low = INT##bits##_MAX, high = INT##bits##_MIN, next; \\
            for (size_t at = 0; at < size / sizeof next; at++) { \\
                memcpy(&next, bytes + at * sizeof next, sizeof next); \\
                next ^= (next >> (bits - 1)) & INT##bits##_MAX; \\
                low = next < low ? next : low; \\
                high = next > high ? next : high; \\
            } \\
            bounds[0] = low < bounds[0] ? low : bounds[0]; \\
            bounds[1] = high > bounds[1] ? high : bounds[1]; \\
        }
    SB_WIDEN(16) SB_WIDEN(32) SB_WIDEN(64)
    """
    bint are_finite "sb_are_finite"(const char *bytes, size_t size, uint64_t exponents)
    void widen16 "sb_widen16"(const char *bytes, size_t size, int64_t *bounds)
    void widen32 "sb_widen32"(const char *bytes, size_t size, int64_t *bounds)
    void widen64 "sb_widen64"(const char *bytes, size_t size, int64_t *bounds)


cdef enum:
    MAX_TYPES = 64
    PIECE = 1 << 18  # bytes that a thread takes at a time
    MIN_SHARED = 1 << 20  # bytes in a row, from which PyTorch's other threads help


cdef struct Format:
    Floats floats
    uint8_t width  # of a number, or of each part of a complex one
    uint64_t exponents


cdef struct Search:
    const Format *format
    bint wants_bounds
    int64_t bounds[2]  # or else the second is above 0 once a bad value has been found


cdef struct Shared:
    Search *search
    const char *bytes
    uint64_t size, taken


ctypedef void (*Work)(void *) noexcept nogil
ctypedef void (*InParallel)(Work, void *, unsigned int threads, unsigned int flags) noexcept nogil
ctypedef int (*CountThreads)() noexcept nogil

cdef Format formats[MAX_TYPES]
cdef InParallel in_parallel = NULL
cdef CountThreads count_threads


cdef inline Search new_search(const Format *format, bint wants_bounds) noexcept nogil:
    cdef Search search
    search.format, search.wants_bounds = format, wants_bounds
    search.bounds[0], search.bounds[1] = INT64_MAX, INT64_MIN
    return search


cdef void search_row(Search *search, const char *bytes, size_t size) noexcept nogil:
    if not search.wants_bounds:
        if search.bounds[1] <= 0 and not are_finite(bytes, size, search.format.exponents):
            search.bounds[1] = 1
    elif search.format.width == 2:
        widen16(bytes, size, search.bounds)
    elif search.format.width == 4:
        widen32(bytes, size, search.bounds)
    else:
        widen64(bytes, size, search.bounds)


cdef void search_pieces(void *state) noexcept nogil:
    cdef Shared *shared = <Shared *>state
    cdef Search own = new_search(shared.search.format, shared.search.wants_bounds)
    cdef uint64_t *bounds = <uint64_t *>shared.search.bounds
    cdef uint64_t at = add64(&shared.taken, PIECE)
    cdef int64_t seen
    while at < shared.size:
        search_row(&own, shared.bytes + at, min(<uint64_t>PIECE, shared.size - at))
        at = add64(&shared.taken, PIECE)
    seen = load64(&bounds[0])
    while own.bounds[0] < seen and not replace64(&bounds[0], seen, own.bounds[0]):
        seen = load64(&bounds[0])
    seen = load64(&bounds[1])
    while own.bounds[1] > seen and not replace64(&bounds[1], seen, own.bounds[1]):
        seen = load64(&bounds[1])


cdef void search_from(Search *search, const Tensor *tensor, const char *bytes, size_t dimension,
                      size_t row) noexcept nogil:
    """Search from a dimension inwards. Along `row`, if there is one, elements are neighbours."""
    cdef int64_t at, step
    if dimension == tensor.dimensions:
        step = tensor.sizes[row] if row < tensor.dimensions else 1
        search_row(search, bytes, step * tensor.itemsize)
        return
    step = tensor.strides[dimension] * tensor.itemsize
    for at in range(tensor.sizes[dimension] if step and dimension != row else 1):
        search_from(search, tensor, bytes + at * step, dimension + 1, row)


cdef Search search_tensor(const Tensor *tensor, bint wants_bounds) noexcept nogil:
    cdef Search search = new_search(&formats[tensor.type], wants_bounds)
    cdef Shared shared = Shared(&search, tensor.data, tensor.reach, 0)
    cdef size_t row = 0
    if not tensor.is_packed:
        while row < tensor.dimensions and (tensor.strides[row] != 1 or tensor.sizes[row] == 1):
            row += 1
        search_from(&search, tensor, tensor.data, 0, row)
    elif tensor.reach >= MIN_SHARED and in_parallel != NULL and count_threads() > 1:
        in_parallel(search_pieces, &shared, 0, 0)
    else:
        search_row(&search, tensor.data, tensor.reach)
    return search


cdef Floats floats_of(const Tensor *tensor) noexcept nogil:
    return formats[tensor.type].floats if tensor.type < MAX_TYPES else OTHER_FLOATS


cdef bint is_finite(const Tensor *tensor) noexcept nogil:
    return search_tensor(tensor, False).bounds[1] <= 0


cdef void find_bounds(const Tensor *tensor, int64_t *bounds) noexcept nogil:
    """Give the bits of the least number and of the greatest. One of them is any NaN."""
    cdef Search search = search_tensor(tensor, True)
    cdef int64_t magnitude = INT64_MAX >> (64 - 8 * search.format.width)
    cdef int at
    for at in range(2):
        bounds[at] = search.bounds[at] ^ (magnitude if search.bounds[at] < 0 else 0)


cdef void after_fork_in_child() noexcept nogil:
    """Search on one thread from now on, since OpenMP would wait for threads that are gone."""
    global in_parallel
    in_parallel = NULL


def configure(list types, uintptr_t parallel, uintptr_t threads):
    """Take, for each ScalarType, whether it has floats, their width and their exponents."""
    global in_parallel, count_threads
    in_parallel, count_threads = <InParallel>parallel, <CountThreads>threads
    cdef int number
    for number in range(MAX_TYPES):
        has_floats, width, exponents = types[number] if number < len(types) else (True, 0, 0)
        formats[number] = Format(
            IEEE if exponents else OTHER_FLOATS if has_floats else NO_FLOATS, width, exponents)


pthread_atfork(NULL, NULL, after_fork_in_child)
