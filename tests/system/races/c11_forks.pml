/* platform/forks.pyx: a fork and a thread that is making its Python state never both go ahead. */
#define HOLDERS 0
#define FORKERS 1
#define ATOMICS 2
#define INTERPRETER 2 /* CPython's list of thread states */
#define WORDS 3
#define THREADS 2
#define DEPTH 4

#include "c11.pml"

active [2] proctype side() {
    byte me = _pid;
    update(me, 1, SEQ_CST);
    await(1 - me, SEQ_CST, !found);
    touch(INTERPRETER);
    update(me, 0, RELEASE)
}
