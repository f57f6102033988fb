/* Looking for NaN and infinity in the host's memory. */

#include <stdint.h>
#include <string.h>

/* At -O2 the compiler leaves a plain loop scalar. */
typedef uint64_t words __attribute__((vector_size(16)));

/* Of IEEE numbers in a row. `exponents` has their exponents' bits, as they lie in 8 bytes.
   Adding one to an exponent carries into the sign bit only if all its bits are set. */
__attribute__((visibility("default")))
int sb_are_finite(const char *bytes, size_t size, uint64_t exponents) {
    const uint64_t ones = exponents & ~(exponents << 1), signs = (exponents << 1) & ~exponents;
    words found = {0}, block[4];
    for (; size >= sizeof block; bytes += sizeof block, size -= sizeof block) {
#pragma GCC unroll 4
        for (int at = 0; at < 4; at++) {
            words next;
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
