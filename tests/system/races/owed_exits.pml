/* A span of a source's cell ends while its last handler is removed: core/owed_exits in cython_ext/.
 * It asserts that the source goes on delivering while an exit is owed, and is then told to stop.
 * -DWITHOUT_... takes one step out.
 */
#define THREADS 2
#define GONE 0 /* the cell has no handlers */
#define OPEN_SPANS 1
#define WORDS 2

#include "memory.pml"

bool owed, stopped, deferred;

active proctype reader() {
    byte me = 0;
#ifndef WITHOUT_COUNTING_FIRST
    store(OPEN_SPANS, 1);
#endif
    owed = !load(GONE);
#ifdef WITHOUT_COUNTING_FIRST
    store(OPEN_SPANS, 1);
#endif
    assert(!(owed && stopped));
    owed = false;
    store(OPEN_SPANS, 0);
    deferred = load(GONE)
}

active proctype writer() {
    byte me = 1;
    store(GONE, 1);
    fence();
    if /* lock.pml: a write sees all that a reader did before it took the old list */
    :: owed -> empty(buffer[0]) || !owed
    :: else
    fi;
    if
    :: load(OPEN_SPANS) ->
#ifndef WITHOUT_BARRIER
        empty(buffer[0]);
#endif
        stopped = !load(OPEN_SPANS)
    :: else -> stopped = true
    fi;
    timeout -> assert(stopped || deferred)
}
