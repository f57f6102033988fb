/* Native emitters and handlers, for tests to drive through ctypes. It needs no Python.h. */
#define _GNU_SOURCE
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <switchboard.h>
#include <unistd.h>

static const sb_api *sb;

int load(void) { return (sb = sb_import()) != NULL; }
sb_board *board_of(void *board) { return sb->board_of(board); }
sb_callback *find(sb_board *b, const char *domain, const char *name) {
    return sb->find(b, domain, name);
}
int active(sb_callback *callback) { return sb_active(callback); }
int emit(sb_callback *callback, const void *data) { return sb->emit(callback, data); }
int enter(sb_callback *c, const void *data, sb_span *span) { return sb->enter(c, data, span); }
int leave(sb_span *span, const void *result) { return sb->exit(span, result); }
void span_many_times(sb_callback *callback, int count) {
    for (sb_span span; count--; sb->exit(&span, NULL)) sb->enter(callback, NULL, &span);
}
int emit_at(sb_callback *c, const void *data, const sb_stamp *stamp) {
    return sb->emit_at(c, data, NULL, stamp);
}
int span_at(sb_callback *c, const sb_origin *origin, const sb_stamp *start, const sb_stamp *end) {
    sb_span span;
    int status = sb->enter_at(c, NULL, &span, origin, start);
    return status ? status : sb->exit_at(&span, NULL, NULL, NULL, end);
}
uint64_t task(void) { return sb->task(); }
uint64_t external_id(void) { return sb->external_id(); }

/* ---- Handlers ---- */

/* user: a count, then room for the stamps. */
void record_stamps(const sb_event *event, void *user) {
    atomic_long *recorded = user;
    sb->stamp(event, (sb_stamp *)(recorded + 1) + atomic_fetch_add(recorded, 1));
}

void count(const sb_event *event, void *user) {
    (void)event;
    atomic_fetch_add((atomic_long *)user, 1);
}

/* user: enters, exits, and exits whose slot was not their enter's. */
void check_pairs(const sb_event *event, void *user) {
    atomic_long *counts = user;
    if (event->site == SB_ENTER) {
        counts[0]++;
        if (*event->slot != 0) counts[2]++;
        *event->slot = event->correlation ^ (uintptr_t)user;
    } else {
        counts[1]++;
        if (*event->slot != (event->correlation ^ (uintptr_t)user)) counts[2]++;
    }
}

/* user: a count, then room for the events. */
void record(const sb_event *event, void *user) {
    atomic_long *recorded = user;
    ((sb_event *)(recorded + 1))[atomic_fetch_add(recorded, 1)] = *event;
}

void wait_at_gate(const sb_event *event, void *user) {
    atomic_long *gate = user; /* entered, open, left */
    (void)event;
    gate[0]++;
    while (!gate[1]) usleep(100);
    gate[2]++;
}

void emit_again(const sb_event *event, void *user) {
    struct { sb_callback *callback; long depth, status; } *recursion = user;
    (void)event;
    recursion->depth++;
    int status = sb->emit(recursion->callback, NULL);
    if (status != SB_OK) recursion->status = status;
}

/* ---- Threads that Python has never seen ---- */

typedef struct {
    sb_callback *callback;
    long count;
    int spans, threads;
    atomic_int stop;
    atomic_long emitted;
    pthread_t running[];
} emitters;

static void *keep_emitting(void *argument) {
    emitters *all = argument;
    long sent = 0;
    for (; all->count < 0 ? !all->stop || sent == 0 : sent < all->count; sent++) {
        sb_span span;
        if (!all->spans) {
            sb->emit(all->callback, &sent);
        } else {
            sb->enter(all->callback, &sent, &span);
            sb->exit(&span, NULL);
        }
    }
    all->emitted += sent;
    return NULL;
}

emitters *start_emitters(sb_callback *callback, int threads, long count, int spans) {
    emitters *all = calloc(1, sizeof *all + threads * sizeof(pthread_t));
    *all = (emitters){.callback = callback, .count = count, .spans = spans, .threads = threads};
    for (int i = 0; i < threads; i++)
        if (pthread_create(&all->running[i], NULL, keep_emitting, all)) abort();
    return all;
}

long join_emitters(emitters *all) {
    all->stop = 1;
    for (int i = 0; i < all->threads; i++) pthread_join(all->running[i], NULL);
    long emitted = all->emitted;
    free(all);
    return emitted;
}

long open_gate_and_join(atomic_long *gate, int after_us, emitters *all) {
    usleep(after_us);
    gate[1] = 1;
    return join_emitters(all);
}

long run_emitters(sb_callback *callback, int threads, long count) {
    return join_emitters(start_emitters(callback, threads, count, 0));
}

void emit_for_ever(sb_callback *callback) {
    for (;; usleep(20)) sb->emit(callback, NULL);
}

void wait_for_more(atomic_long *counter, long more) {
    for (long goal = *counter + more; *counter < goal;) usleep(100);
}

/* Two threads take turns, so that each emit returns before the next begins. They sleep in between,
 * since on a busy machine a thread that yields loses a whole time slice. */
static struct { sb_callback *callback; long count; sem_t turns[2]; } relay;

static void *take_turns(void *parity) {
    for (long turn = (long)parity; turn < relay.count; turn += 2) {
        while (sem_wait(&relay.turns[turn % 2])) continue;
        sb->emit(relay.callback, &turn);
        sem_post(&relay.turns[(turn + 1) % 2]);
    }
    return NULL;
}

void emit_in_turns(sb_callback *callback, long count) {
    pthread_t other;
    relay.callback = callback;
    relay.count = count;
    sem_init(&relay.turns[0], 0, 1);
    sem_init(&relay.turns[1], 0, 0);
    pthread_create(&other, NULL, take_turns, (void *)1);
    take_turns((void *)0);
    pthread_join(other, NULL);
}

/* ---- A thread that keeps the write lock busy, and checks that removal means removal ---- */

static struct { sb_board *board; pthread_t thread; atomic_int stop; long rounds; } writer;
static atomic_long late_calls;

static void must_be_registered(const sb_event *event, void *user) {
    (void)event;
    if (!*(atomic_int *)user) late_calls++;
}

static void *keep_writing(void *unused) {
    static atomic_int registered;
    sb_subscriber tool;
    sb_selector query = sb_named("db", "query");
    if (sb->subscriber(writer.board, "writer", &tool)) abort();
    for (; !writer.stop || writer.rounds == 0; writer.rounds++) {
        registered = 1;
        if (sb->register_handler(tool, query, must_be_registered, &registered, NULL)) abort();
        if (sb->unregister_handler(tool, query, must_be_registered, &registered, 60)) abort();
        registered = 0;
    }
    sb->close(tool, 60);
    return unused;
}

void start_writer(sb_board *board) {
    writer.board = board;
    writer.stop = 0;
    writer.rounds = 0;
    late_calls = 0;
    pthread_create(&writer.thread, NULL, keep_writing, NULL);
}

/* The number of rounds, or minus the number of calls that came after a removal. */
long stop_writer(void) {
    writer.stop = 1;
    pthread_join(writer.thread, NULL);
    return late_calls ? -late_calls : writer.rounds;
}
