/* Stands in for a loader and its runtime, because no real one implements every function, or can be
 * called with made-up arguments. Its runtime records the raw arguments of the latest call. */
#include <stdint.h>

typedef uint64_t word;
typedef int32_t (*init_layer)(uint32_t, void *const *, uint32_t *, void *const **);

word received[14];

static word runtime(word a, word b, word c, word d, word e, word f, word g, word h, word i, word j,
                    word k, word l, word m, word n) {
    word all[] = {a, b, c, d, e, f, g, h, i, j, k, l, m, n};
    for (int at = 0; at < 14; at++) received[at] = all[at];
    return 77;
}

/* The layer's table, or NULL if it refuses. */
void *const *join(init_layer init, uint32_t entries, uint32_t *entries_ret) {
    void *below[200];
    void *const *table = 0;
    for (int id = 0; id < 200; id++) below[id] = (void *)runtime;
    return init(entries, below, entries_ret, &table) == 0 ? table : 0;
}
