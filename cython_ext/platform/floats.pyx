"""Looking for NaN and infinity in the host's memory."""

from libc.stdint cimport uint64_t


cdef extern from * nogil:
    """
    #include <string.h>

    /* Adding one to an exponent carries into the sign bit only if all its bits are set.
       This is C for the vector type: at -O2 the compiler leaves a plain loop scalar. */
    static uint64_t sb_carries(const char *bytes, size_t size, uint64_t exponents) {
        typedef uint64_t words __attribute__((vector_size(16)));
        const uint64_t ones = exponents & ~(exponents << 1);
        words found = {0}, block[4];
        for (; size >= sizeof block; bytes += sizeof block, size -= sizeof block) {
            _Pragma("GCC unroll 4") for (int at = 0; at < 4; at++) {
                words next;
                memcpy(&next, bytes + at * sizeof next, sizeof next);
                found |= (next & exponents) + ones;
            }
        }
        memset(block, 0, sizeof block);
        memcpy(block, bytes, size);
        for (int at = 0; at < 4; at++)
            found |= (block[at] & exponents) + ones;
        return found[0] | found[1];
    }
    """
    uint64_t sb_carries(const char *, size_t, uint64_t)


def are_finite(size_t address, size_t size, uint64_t exponents):
    """Of IEEE numbers in a row. `exponents` has their exponents' bits, as they lie in 8 bytes."""
    cdef uint64_t signs = (exponents << 1) & ~exponents
    return not sb_carries(<const char *>address, size, exponents) & signs
