/* Memory as C11 has it. Define THREADS, WORDS, ATOMICS and DEPTH first. The words below ATOMICS
 * are atomic, and the others stand for plain data. A process calls its thread's number `me`.
 *
 * Each word keeps all its writes, in order. A thread's view says how far it has seen each word, and
 * a load may take any write from there on. A release stores the view with the value, and an acquire
 * takes that over. So nothing is seen unless an ordering says so, and stores are reordered with
 * each other and with loads. The one thing left out is a load that reads from its own future.
 */
#define RELAXED 0
#define ACQUIRE 1
#define RELEASE 2
#define ACQ_REL 3
#define SEQ_CST 7

typedef View { byte at[WORDS] }
typedef Write { byte value; bool is_update; View view }
typedef History { Write writes[DEPTH] }

History memory[ATOMICS];
View last, seen[THREADS];
View total; /* what is before the present in the single order of sequentially consistent steps */
byte got[THREADS], chosen[THREADS]; /* what a thread has just read, and from which write */
hidden byte w, each, n, place;

#define found got[me]
#define written(word, index) memory[word].writes[index]
#define latest(word) written(word, last.at[word]).value
#define raise(variable, to) variable = (variable > to -> variable : to)
#define oldest(word, order) \
    (order == SEQ_CST && total.at[word] > seen[me].at[word] -> total.at[word] : seen[me].at[word])

inline join(into, from, count) {
    for (w : 0 .. count - 1) { raise(into.at[w], from.at[w]) }
}

inline choose(word, order) {
    chosen[me] = oldest(word, order);
    do
    :: chosen[me] < last.at[word] -> chosen[me]++
    :: break
    od
}

inline read_chosen(word, order) {
    found = written(word, chosen[me]).value;
    seen[me].at[word] = chosen[me];
    if
    :: order & ACQUIRE -> join(seen[me], written(word, chosen[me]).view, WORDS)
    :: else
    fi
}

inline load(word, order) {
    atomic { choose(word, order); d_step { read_chosen(word, order); chosen[me] = 0 } }
}

#define renumber(view, word) view.at[word] = view.at[word] + (view.at[word] >= place)

/* Right after the chosen write. An update passes on what that one had released. */
inline insert(word, new_value, order, updates) {
    place = chosen[me] + 1;
    n = last.at[word];
    do
    :: n >= place ->
        written(word, n + 1).value = written(word, n).value;
        written(word, n + 1).is_update = written(word, n).is_update;
        for (w : 0 .. WORDS - 1) { written(word, n + 1).view.at[w] = written(word, n).view.at[w] };
        n--
    :: else -> break
    od;
    for (w : 0 .. ATOMICS - 1) { for (n : 0 .. DEPTH - 1) { renumber(written(w, n).view, word) } };
    for (n : 0 .. THREADS - 1) { renumber(seen[n], word) };
    renumber(total, word);
    last.at[word]++;
    seen[me].at[word] = place;
    raise(total.at[word], (order == SEQ_CST -> place : 0));
    written(word, place).value = new_value;
    written(word, place).is_update = updates;
    for (w : 0 .. WORDS - 1) {
        written(word, place).view.at[w] = (updates -> written(word, place - 1).view.at[w] : 0);
        raise(written(word, place).view.at[w], (order & RELEASE -> seen[me].at[w] : 0))
    };
    chosen[me] = 0
}

/* It may come before writes that this thread has not seen, but not into the middle of an update. */
inline store(word, new_value, order) {
    atomic {
        choose(word, order);
        d_step {
            do
            :: written(word, chosen[me] + 1).is_update -> chosen[me]++
            :: else -> break
            od;
            insert(word, new_value, order, false)
        }
    }
}

/* A read-modify-write. `new_value` may use `found`. */
inline update(word, new_value, order) {
    d_step {
        chosen[me] = last.at[word];
        read_chosen(word, order);
        insert(word, new_value, order, true)
    }
}

/* Loads until the condition on `found` holds. Tries that fail change nothing, so they are left out. */
inline await(word, order, condition) {
    load(word, order);
    (condition)
}

/* It orders atomics, and gives plain data no order of its own. */
inline fence_on(thread) {
    join(total, seen[thread], ATOMICS);
    join(seen[thread], total, ATOMICS)
}

inline fence() { d_step { fence_on(me); skip } }

/* The kernel's promise: a fence on every thread, wherever that is, between two of the caller's. */
inline membarrier() {
    fence();
    d_step { for (each : 0 .. THREADS - 1) { fence_on(each) }; skip };
    fence()
}

/* Any use of plain data. It is a data race unless the previous use happens before it. */
inline touch(word) {
    d_step {
        assert(seen[me].at[word] == last.at[word]);
        last.at[word]++;
        seen[me].at[word]++
    }
}
