/* The queue's handshakes, with two emitters and room for one record: a record is read whole, its
 * room is reused only after that, none is slept on, and a flush sees what its handler did.
 * Each access has the weakest order that will do; the code's may be stronger.
 */
#define HEAD 0
#define TAIL 1
#define SIZE 2
#define ASLEEP 3
#define SIGNALLED 4
#define DELIVERED 5
#define ATOMICS 6
#define RECORD 6
#define HANDLER 7
#define WORDS 8
#define THREADS 3
#define DEPTH 14

#include "c11.pml"

proctype emitter(byte me) {
    byte head;
    load(HEAD, RELAXED);
    head = found;
    await(TAIL, ACQUIRE, found == head); /* or it drops its event */
    atomic { latest(HEAD) == head; update(HEAD, head + 1, SEQ_CST) };
    touch(RECORD);
    store(SIZE, 1, RELEASE);
    load(ASLEEP, SEQ_CST);
    if
    :: found -> store(ASLEEP, 0, RELAXED); update(SIGNALLED, 1, RELEASE)
    :: else
    fi;
    if
    :: head == 1 -> await(DELIVERED, ACQUIRE, found == 2); touch(HANDLER)
    :: else
    fi
}

init {
    byte me = 0, delivered;
    atomic { run emitter(1); run emitter(2) };
    do
    :: load(HEAD, RELAXED);
        if
        :: found != delivered ->
            await(SIZE, ACQUIRE, found);
            touch(RECORD);
            touch(HANDLER);
            store(SIZE, 0, RELAXED);
            delivered++;
            store(DELIVERED, delivered, RELEASE);
            store(TAIL, delivered, RELEASE)
        :: else ->
            store(ASLEEP, 1, RELAXED);
            fence();
            load(HEAD, RELAXED);
            if
            :: found != delivered
            :: else ->
                if
                :: latest(SIGNALLED) -> update(SIGNALLED, 0, ACQUIRE)
                :: timeout -> assert(latest(HEAD) == delivered); break
                fi
            fi;
            store(ASLEEP, 0, RELAXED)
        fi
    od
}
