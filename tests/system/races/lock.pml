/* One cell, its readers, and a writer who registers, removes, finalizes and re-enables in any
 * order. The names are those of lock, fast_path, dispatch and reclamation in cython_ext/core/.
 *
 * It asserts that no freed list is read, that no handler is called or delivered to once its removal
 * has returned, that none is called once finalize has, and that nobody waits for good.
 *
 * -DFENCED is the fallback. -DWITHOUT_... takes one step out.
 */
#define THREADS (READERS + 1)
#define WRITER READERS

/* There are two pooled bindings. */
#define INLINE 1
#define QUEUED 2

#define GATE 0 /* odd while a writer is at work. It counts the writes. */
#define HANDLERS 1
#define SOLO 2
#define EPOCH 3
#define WAS_QUEUED 4
#define SERIAL(binding) (4 + binding)
#define PINNED(reader) (7 + 2 * reader)
#define CALLING(reader) (8 + 2 * reader)
#define WORDS (7 + 2 * READERS)

/* What PINNED holds, if not a binding. */
#define READING 3
#define UNPINNED 4
#define LIST(list) (4 + list)

#include "memory.pml"

#define LISTS (WRITES + 2)
#define entry(list, binding) entries[2 * (list) + binding - 1]
byte entries[2 * LISTS]; /* serials */
byte list_epoch[LISTS];
bool freed[LISTS];
bool gate_mutex;

/* The ring. Reserving is a read-modify-write, and so needs no buffer. */
byte head, delivered;
byte record[READERS * EMITS + 1]; /* a serial, or NOBODY; 0 until complete */
#define NOBODY 255

/* What callers have been told. */
byte loaded[3]; /* a binding's serial, until its removal has returned */
bool finalized;

inline lock_gate() { atomic { fence() && !gate_mutex -> gate_mutex = true } }
inline unlock_gate() { atomic { fence() -> gate_mutex = false } }
inline reserve() { atomic { fence() -> position = head; head++ } }
inline call(serial) { assert(serial != 0 && loaded[INLINE] == serial && !finalized) }
inline close_frame() { store(CALLING(me), 0); store(PINNED(me), 0) }

inline commit_record(serial) {
    store(WAS_QUEUED, 1);
    record[position] = serial
}

inline read_lock() {
    store(PINNED(me), READING);
#if defined(FENCED) && !defined(WITHOUT_READ_LOCK_FENCE)
    fence();
#endif
#ifndef WITHOUT_WAIT_AT_GATE
    if
    :: load(GATE) % 2 ->
        store(PINNED(me), 0);
        lock_gate();
        store(PINNED(me), READING);
        unlock_gate()
    :: else
    fi
#endif
}

inline admit(binding) {
    store(CALLING(me), binding);
#if defined(FENCED) && !defined(WITHOUT_ADMIT_FENCE)
    fence()
#endif
}

inline dispatch_enter() {
    read_lock();
    list = load(HANDLERS);
    store(PINNED(me), (list -> LIST(list) : 0));
    if
    :: list ->
        d_step { assert(!freed[list]); epoch = list_epoch[list] };
        if
        :: entry(list, QUEUED) ->
            reserve();
            admit(QUEUED);
            if
            :: load(SERIAL(QUEUED)) == entry(list, QUEUED) -> commit_record(entry(list, QUEUED))
            :: else -> record[position] = NOBODY
            fi
        :: else
        fi;
        if
        :: entry(list, INLINE) ->
            admit(INLINE);
            if
            :: load(SERIAL(INLINE)) == entry(list, INLINE) -> owed = entry(list, INLINE); call(owed)
            :: else
            fi
        :: else
        fi;
        assert(!freed[list]);
        close_frame()
    :: else
    fi
}

inline several_enter() {
    store(PINNED(me), READING);
    seen = load(GATE);
    list = load(HANDLERS);
    if
    :: seen % 2 == 0 && list && !entry(list, QUEUED) ->
        store(PINNED(me), LIST(list));
        d_step { assert(!freed[list]); epoch = list_epoch[list]; owed = entry(list, INLINE) };
        store(CALLING(me), INLINE);
        if
        :: load(GATE) == seen -> call(owed)
        :: else ->
            if
            :: load(SERIAL(INLINE)) == owed -> call(owed)
            :: else
            fi
        fi;
        assert(!freed[list])
    :: else
    fi;
    close_frame()
}

inline fast_enter() {
    solo = load(SOLO);
    if
    :: solo ->
        store(PINNED(me), solo);
#ifdef FENCED
#ifndef WITHOUT_PIN_FENCE
        fence();
#endif
#else
        seen = load(GATE);
#endif
        epoch = load(EPOCH);
        if
#ifndef WITHOUT_SECOND_LOOK
        :: load(SOLO) != solo
#endif
        :: else ->
            if
            :: solo == INLINE -> owed = loaded[INLINE]; call(owed)
            :: else -> assert(loaded[QUEUED]); reserve(); commit_record(loaded[QUEUED])
            fi
        fi;
        store(PINNED(me), 0)
    :: else
    fi
}

inline call_exit() {
    if
    :: load(SERIAL(INLINE)) == owed ->
        if
        :: load(EPOCH) == epoch -> call(owed)
        :: else
        fi
    :: else
    fi
}

inline fast_exit() {
    if
    :: load(GATE) == seen -> call(owed)
    :: else -> call_exit()
    fi
}

proctype reader(byte me) {
    byte emits, list, solo, position, owed, epoch, seen = NOBODY;
    do
    :: emits < EMITS ->
        if
        :: dispatch_enter()
        :: fast_enter()
#ifndef FENCED
        :: several_enter()
#endif
        fi;
        d_step { list = 0; solo = 0; position = 0 };
        if
        :: owed -> store(PINNED(me), UNPINNED); admit(INLINE); call_exit(); close_frame()
#ifndef FENCED
        :: owed && seen != NOBODY -> store(PINNED(me), INLINE); fast_exit(); store(PINNED(me), 0)
        :: owed && seen != NOBODY ->
            store(PINNED(me), UNPINNED); admit(INLINE); fast_exit(); close_frame()
#endif
        :: else
        fi;
        d_step { owed = 0; epoch = 0; seen = NOBODY; emits++ }
    :: else -> break
    od
}

proctype delivery() {
end:
    do
    :: d_step {
        record[delivered] ->
        assert(record[delivered] == NOBODY || record[delivered] == loaded[QUEUED]);
        record[delivered] = 0;
        delivered++
    }
    od
}

inline order_all_threads() {
#ifdef WITHOUT_WRITER_FENCE
    skip;
#else
    fence();
#endif
#if !defined(FENCED) && !defined(WITHOUT_MEMBARRIER)
    /* Each thread passes a barrier at a moment of its own. */
    for (r : 0 .. READERS - 1) { empty(buffer[r]) }
#endif
}

/* One look at each frame, a load at a time. */
inline in_a_frame(as_pinned, as_calling) {
    found = false;
    for (r : 0 .. READERS - 1) {
        found = found || load(PINNED(r)) == as_pinned;
        found = found || load(CALLING(r)) == as_calling
    }
}

inline reclaim_lists() {
    retired = 0;
    for (old : 1 .. LISTS - 1) {
        if
        :: old <= lists && old != current && !freed[old] ->
#ifndef WITHOUT_WAIT_FOR_PINS
            in_a_frame(LIST(old), NOBODY);
#endif
            atomic { retired = retired || found; freed[old] = !found; found = false }
        :: else
        fi
    }
}

/* The caller has cleared SOLO, as `touch` does. */
inline publish() {
    d_step {
        current = 0;
        if
        :: !silent && (serial[INLINE] || serial[QUEUED]) ->
            lists++;
            current = lists;
            entry(current, INLINE) = serial[INLINE];
            entry(current, QUEUED) = serial[QUEUED];
            list_epoch[current] = epoch
        :: else
        fi
    };
    lock_gate();
    store(GATE, gate + 1);
    order_all_threads();
#ifndef WITHOUT_WAIT_FOR_READER
    for (r : 0 .. READERS - 1) { load(PINNED(r)) != READING };
#endif
    store(HANDLERS, current);
    if
    :: current && !serial[QUEUED] -> store(SOLO, INLINE)
    :: current && !serial[INLINE] -> store(SOLO, QUEUED)
    :: else
    fi;
#if !defined(FENCED) && !defined(WITHOUT_COUNT_OF_WRITES)
    gate = gate + 2;
#endif
    store(GATE, gate);
    unlock_gate();
    reclaim_lists()
}

/* Real waits poll. Here a frame that is seen to be busy is watched until it changes, which is the
 * same but for the idle rounds, and lets spin report a wait that never ends. */
inline wait_for_frames(binding) {
    for (r : 0 .. READERS - 1) {
        load(PINNED(r)) != binding;
        load(CALLING(r)) != binding
    }
}

inline toggle(binding) {
    if
    :: serial[binding] == 0 ->
        d_step { serials++; serial[binding] = serials; loaded[binding] = serials };
        if
        :: binding == QUEUED -> store(WAS_QUEUED, 0)
        :: else
        fi;
        store(SERIAL(binding), serial[binding]);
        store(SOLO, 0);
        publish()
    :: else ->
        serial[binding] = 0;
        store(SERIAL(binding), 0);
        store(SOLO, 0);
        publish();
#ifndef WITHOUT_WAIT_FOR_CALLS
        wait_for_frames(binding);
#endif
#ifndef WITHOUT_WAIT_FOR_QUEUE
        if
        :: binding == QUEUED && load(WAS_QUEUED) -> mark = head; delivered >= mark; mark = 0
        :: else
        fi;
#endif
        loaded[binding] = 0
    fi
}

inline finalize() {
    silent = true;
    store(SOLO, 0);
    epoch++;
    store(EPOCH, epoch);
    fence(); /* it is a read-modify-write */
    publish();
#ifndef WITHOUT_WAIT_FOR_DISPATCHES
    do
    :: retired -> reclaim_lists()
    :: else -> break
    od;
    for (r : 0 .. READERS - 1) { /* running_in */
        do
        :: old = load(PINNED(r));
            if
            :: old == 0 -> break
            :: old >= READING && load(CALLING(r)) == 0 -> break
            :: else
            fi
        od
    };
#endif
    finalized = true
}

init {
    byte me = WRITER;
    byte serial[3], serials = 1, lists = 1, current = 1, epoch, gate, writes, r, old, mark, chosen;
    bool silent, found, retired;
    atomic {
        select (chosen : INLINE .. QUEUED);
        serial[chosen] = 1; loaded[chosen] = 1; entry(1, chosen) = 1;
        memory[SERIAL(chosen)] = 1; memory[HANDLERS] = 1; memory[SOLO] = chosen;
        for (r : 0 .. READERS - 1) { run reader(r) };
        run delivery()
    };
    for (writes : 1 .. WRITES) {
        if
        :: select (chosen : INLINE .. QUEUED); toggle(chosen)
        :: !silent -> finalize()
        :: silent -> d_step { silent = false; finalized = false }; publish()
        fi;
        atomic { chosen = 0; old = 0; r = 0; retired = false }
    }
}
