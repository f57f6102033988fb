/* Delivery threads are lent to queues, and let go of them, while emitters write: core/queues.pyx.
 * It asserts that no record is left behind, and that no queue has two threads. Each atomic block
 * below that begins and ends with a fence holds the mutex. -DWITHOUT_... takes one step out.
 */
#define QUEUES 2
#define EMITTERS 2
#ifndef WORKERS
#define WORKERS 1
#endif
#define THREADS (EMITTERS + WORKERS)
#define WORDS QUEUES
#define NONE 255

#include "memory.pml"

/* Each queue's word is its `asleep`, inverted so that it can start as 0. */
#define AWAKE(queue) (queue)

byte head[QUEUES], delivered[QUEUES], readers[QUEUES];
bool has_thread[QUEUES], is_in_line[QUEUES], is_locked;
byte lent[WORKERS] = NONE;
chan line = [QUEUES] of { byte };

#define lock() atomic { fence() && !is_locked -> is_locked = true }
#define unlock() atomic { fence() -> is_locked = false }

inline join_line(queue) {
    if
    :: !is_in_line[queue] -> is_in_line[queue] = true; line!queue
    :: else
    fi
}

inline lend_to_first(worker) {
    if
    :: nempty(line) ->
        line?lent[worker];
        is_in_line[lent[worker]] = false;
        has_thread[lent[worker]] = true;
        store(AWAKE(lent[worker]), 1)
    :: empty(line) -> lent[worker] = NONE
    fi
}

active [EMITTERS] proctype emitter() {
    byte me = _pid - THREADS, emits, queue, worker;
    for (emits : 1 .. 2) {
        select (queue : 0 .. QUEUES - 1);
        atomic { fence() -> head[queue]++ };
        if
        :: !load(AWAKE(queue)) ->
            lock();
            atomic {
                store(AWAKE(queue), 1);
                if
#ifndef WITHOUT_LOOK_FOR_THREAD
                :: has_thread[queue]
#endif
                :: else ->
                    join_line(queue);
                    for (worker : 0 .. WORKERS - 1) {
                        if
                        :: lent[worker] == NONE -> lend_to_first(worker)
                        :: else
                        fi
                    }
                fi
            };
            unlock()
        :: else
        fi
    }
}

active [WORKERS] proctype delivery() {
    byte me = _pid - THREADS, queue;
    do
    :: atomic { lent[me - EMITTERS] != NONE && !is_locked -> queue = lent[me - EMITTERS] };
        atomic { readers[queue]++; assert(readers[queue] == 1) };
        do /* It may let go after any turn, since another queue may be in line. */
        :: delivered[queue] < head[queue] -> delivered[queue]++; break
        :: else -> break
        od;
        readers[queue]--;
        lock();
        has_thread[queue] = false;
        store(AWAKE(queue), 0);
#ifndef WITHOUT_SLEEP_FENCE
        fence();
#endif
        if
#ifndef WITHOUT_LAST_LOOK
        :: delivered[queue] < head[queue] -> store(AWAKE(queue), 1); join_line(queue)
#endif
        :: else
        fi;
        atomic { lend_to_first(me - EMITTERS) };
        unlock()
    :: timeout -> assert(delivered[0] == head[0] && delivered[1] == head[1]); break
    od
}
