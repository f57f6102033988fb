/* An empty ring goes back to its start while emitters reserve: platform/ring.pxd and ring.pyx.
 * It asserts that no record is overwritten, and that none is dropped from a ring that has room.
 * Every access here is a read-modify-write, an acquire or a release, and no thread stores one word
 * and then loads another, so plain interleaving will do. -DWITHOUT_... takes one step out.
 */
#define CAPACITY 4
#define EMITTERS 2
#ifndef EMITS
#define EMITS 2 /* so that all the records fit at once */
#endif
#ifdef WITHOUT_SKIPPED_LAP
#define LAPS 1
#else
#define LAPS 2
#endif

short head, tail;
bool is_written[CAPACITY];

active [EMITTERS] proctype emitter() {
    short seen_head, seen_tail;
    byte emits;
    for (emits : 1 .. EMITS) {
        do
        :: seen_head = head;
            seen_tail = tail;
            if
            :: seen_head + 1 - seen_tail > CAPACITY ->
                if
#ifndef WITHOUT_HELP
                :: seen_head - seen_tail > CAPACITY ->
                    atomic {
                        if
                        :: tail == seen_tail -> tail = seen_head - seen_head % CAPACITY
                        :: else
                        fi
                    }
#endif
                :: else -> assert(EMITTERS * EMITS > CAPACITY); break
                fi
            :: else ->
                if
                :: atomic { head == seen_head -> head++ };
                    assert(!is_written[seen_head % CAPACITY]);
                    is_written[seen_head % CAPACITY] = true;
                    break
                :: head != seen_head
                fi
            fi
        od
    }
}

active proctype delivery() {
    short position, start;
end:
    do
    :: is_written[position % CAPACITY] && position < head ->
        is_written[position % CAPACITY] = false;
        position++;
        tail = position;
        start = position - position % CAPACITY + LAPS * CAPACITY;
        if
        :: atomic { position % CAPACITY != 0 && head == position -> head = start };
            tail = start;
            position = start
        :: skip
        fi
    od
}
