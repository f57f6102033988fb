/* The lock's handshakes: a writer registers a handler, removes it and frees it, beside two emits by
 * any of the three paths. Each access has the weakest order that will do; the code's may be stronger.
 */
#define GATE 0
#define HANDLERS 1
#define SOLO 2
#define SERIAL 3
#define PINNED 4
#define CALLING 5
#define MUTEX 6
#define ATOMICS 7
#define LIST 7    /* the memory of the handler list */
#define BINDING 8 /* and the handler's code and data */
#define WORDS 9
#define THREADS 2
#define DEPTH 13

#include "c11.pml"

#define WRITING 1
#define READING 1
#define PINS_LIST 2
#define PINS_BINDING 3
#define COMPILER_BARRIER 1
#define FENCE 2

bool fenced; /* membarrier is refused */

inline lock_gate() { atomic { !latest(MUTEX); update(MUTEX, 1, 1) } }
inline unlock_gate() { update(MUTEX, 0, 2) }

/* A store to the frame, and a load that must not come before it. */
inline announce(word, value, order, between, checked, its_order) {
    if
    :: store(word, value, order);
        if
        :: fenced && ((between) & 2) -> fence()
        :: else
        fi;
        load(checked, its_order)
    :: !fenced && !((between) & 1) -> load(checked, its_order); store(word, value, order)
    fi
}

inline admit_and_call() {
    announce(CALLING, 1, RELAXED, COMPILER_BARRIER | FENCE, SERIAL, RELAXED);
    if
    :: found -> touch(BINDING)
    :: else
    fi
}

inline close_frame() {
    store(CALLING, 0, RELEASE);
    store(PINNED, 0, RELEASE)
}

inline dispatch() {
    announce(PINNED, READING, RELEASE, COMPILER_BARRIER | FENCE, GATE, ACQUIRE);
    if
    :: found & WRITING ->
        store(PINNED, 0, RELEASE);
        lock_gate();
        store(PINNED, READING, RELEASE);
        unlock_gate()
    :: else
    fi;
    load(HANDLERS, RELAXED);
    if
    :: found -> store(PINNED, PINS_LIST, RELEASE); touch(LIST); admit_and_call()
    :: else
    fi;
    close_frame()
}

inline emit_to_several() {
    announce(PINNED, READING, RELEASE, COMPILER_BARRIER, GATE, ACQUIRE);
    gate = found;
    load(HANDLERS, RELAXED);
    if
    :: found && !(gate & WRITING) ->
        store(PINNED, PINS_LIST, RELEASE);
        touch(LIST);
        announce(CALLING, 1, RELAXED, COMPILER_BARRIER, GATE, RELAXED);
        if
        :: found == gate -> touch(BINDING)
        :: else -> admit_and_call()
        fi
    :: else
    fi;
    gate = 0;
    close_frame()
}

inline emit_to_solo() {
    announce(PINNED, PINS_BINDING, RELEASE, COMPILER_BARRIER | FENCE, SOLO, ACQUIRE);
    if
    :: found -> touch(BINDING)
    :: else
    fi;
    store(PINNED, 0, RELEASE)
}

proctype reader(byte me) {
    byte emits, gate;
    for (emits : 1 .. 2) {
        if
        :: dispatch()
        :: !fenced -> emit_to_several()
        :: emit_to_solo()
        fi;
        found = 0
    }
}

inline write(handlers) {
    lock_gate();
    store(GATE, gate + WRITING, RELAXED);
    if
    :: fenced -> fence(); skip
    :: else -> membarrier(); skip
    fi;
    await(PINNED, RELAXED, found != READING); /* the code acquires, lest a reader see the future */
    store(HANDLERS, handlers, RELAXED);
    gate = gate + 2;
    store(GATE, gate, RELEASE);
    unlock_gate()
}

init {
    byte me = 0, gate;
    if
    :: fenced = true
    :: skip
    fi;
    run reader(1);

    touch(LIST);
    touch(BINDING);
    store(SERIAL, 1, RELAXED);
    write(1);
    store(SOLO, 1, RELEASE);

    store(SERIAL, 0, RELAXED);
    store(SOLO, 0, RELAXED);
    write(0);
    if
    :: await(PINNED, ACQUIRE, found != PINS_LIST);
        touch(LIST)
    :: await(PINNED, ACQUIRE, found != PINS_BINDING);
        await(CALLING, ACQUIRE, !found);
        touch(BINDING)
    fi
}
