/* The delivery thread goes to sleep while emitters queue: ring, delivery and worker in cython_ext/.
 * It asserts that no record is left behind. -DWITHOUT_... takes one step out.
 */
#define EMITTERS 2
#define THREADS (EMITTERS + 1)
#define ASLEEP 0
#define WORDS 1

#include "memory.pml"

byte head, delivered;
bool signalled; /* changed by read-modify-writes only */

active [EMITTERS] proctype emitter() {
    byte me = _pid - THREADS, emits;
    for (emits : 1 .. 2) {
        atomic { fence() -> head++ };
        if
        :: load(ASLEEP) -> store(ASLEEP, 0); atomic { fence() -> signalled = true }
        :: else
        fi
    }
}

active proctype delivery() {
    byte me = EMITTERS;
    do
    :: delivered < head -> delivered++
    :: else ->
        store(ASLEEP, 1);
#ifndef WITHOUT_SLEEP_FENCE
        fence();
#endif
        if
#ifndef WITHOUT_LAST_LOOK
        :: delivered < head
#endif
        :: else ->
            if
            :: signalled -> atomic { fence() -> signalled = false }
            :: timeout -> assert(delivered == head); break
            fi
        fi;
        store(ASLEEP, 0)
    od
}
