/* Everything at once on the real table, lock and queue, through the C API. tests/support/stress.py is its
 * Python half. Every emit is checked, and the first broken promise aborts.
 *
 * Counters are relaxed, so that they give ThreadSanitizer no ordering that the core lacks.
 */
#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <switchboard.h>
#include <unistd.h>

#define GET(at) __atomic_load_n(&(at), __ATOMIC_RELAXED)
#define ADD(at, amount) __atomic_fetch_add(&(at), amount, __ATOMIC_RELAXED)
#define WAIT 100.0 /* seconds */

enum { EMITTERS = 8, WRITERS = 2, OTHERS = 2 };
enum { BATCH = 256, QUEUED_PER_CYCLE = 3000, LAST_GROWN = 4095, LONGEST = 32768 };

typedef struct { /* the first four fields have a layout */
    uint64_t thread, sequence, length;
    const char *text;
    int entered, exited; /* calls of the witness */
} payload;

typedef struct {
    long heard; /* events that the witness got */
    long queued, queued_beside_witness, queued_spans, inline_calls;
    long writes, cycles, threads;
} totals;

typedef struct {
    uint64_t random, sequence, thread;
    totals unreported;
} actor;

static const sb_api *sb;
/* The first is finalized over and over, the second never. */
static sb_board *cycled, *steady;
static sb_callback *solo, *vacant, *mixed, *outer, *queued, *queued_span, *inlined;
static uint32_t grown_domain;
static totals all;
static uint64_t seed, actors;
static int stopping;
/* Each cycle empties the queues. Emitters add only so much until the next, or Python would fall
 * ever further behind and every wait would take as long as the backlog. */
static long queued_since_finalize;
static pthread_t threads[EMITTERS + WRITERS + OTHERS];
static char filler[LONGEST + 1];

/* Counts up. Between the two settled states, finalize or reenable is at work. */
enum { LIVE = 0, SILENT = 2, PHASES = 4 };
static unsigned phase;

static void require(int condition, const char *promise) {
    if (condition) return;
    fprintf(stderr, "broken promise: %s (last error: %s)\n", promise, sb->last_error());
    abort();
}

#define MUST(call) require((call) == SB_OK, #call)

static unsigned below(actor *self, unsigned limit) {
    self->random = self->random * 6364136223846793005u + 1442695040888963407u;
    return (self->random >> 33) % limit;
}

static actor new_actor(void) {
    uint64_t number = ADD(actors, 1);
    return (actor){.random = (seed << 32 | number) * 0x9E3779B97F4A7C15u, .thread = number};
}

static void report(actor *self) {
    long *mine = (long *)&self->unreported;
    for (size_t i = 0; i < sizeof all / sizeof(long); i++)
        if (mine[i]) ADD(((long *)&all)[i], mine[i]);
    self->unreported = (totals){0};
}

static unsigned current_phase(void) { return __atomic_load_n(&phase, __ATOMIC_ACQUIRE); }

/* ---- Handlers ---- */

static void witness(const sb_event *event, void *user) {
    payload *sent = (payload *)event->data;
    (void)user;
    if (event->site == SB_EXIT) {
        require(*event->slot == event->correlation, "an exit gets its enter's slot");
        sent->exited++;
    } else {
        require(*event->slot == 0, "a slot starts as zero");
        *event->slot = event->correlation;
        sent->entered++;
    }
    require(current_phase() % PHASES != SILENT, "no handler runs after finalize");
}

typedef struct {
    int registered; /* a plain field, cleared and freed as soon as the removal returns */
    int once, calls;
} tenant;

static void transient(const sb_event *event, void *user) {
    tenant *own = user;
    int earlier = event->site == SB_EXIT ? 0 : ADD(own->calls, 1);
    require(!own->once || earlier == 0, "a once handler fires once");
    if (earlier == 1) sched_yield(); /* so that removals meet calls in flight */
    require(own->registered == 1, "no handler runs after its removal or its tool's finalize");
}

/* ---- Emitters ---- */

static payload next_payload(actor *self, unsigned length) {
    return (payload){self->thread, ++self->sequence, length, filler + LONGEST - length, 0, 0};
}

static void send(sb_callback *callback, payload *sent, int as_span) {
    sb_span span;
    if (!as_span) {
        MUST(sb->emit(callback, sent));
        return;
    }
    MUST(sb->enter(callback, sent, &span));
    MUST(sb->exit(&span, NULL));
}

/* Gives the number of events that the witness got. */
static int send_witnessed(actor *self, sb_callback *callback, int as_span) {
    payload sent = next_payload(self, 0);
    unsigned before = current_phase();
    send(callback, &sent, as_span);
    int settled = before == current_phase() && before % 2 == 0;
    require(sent.entered <= 1 && sent.exited <= sent.entered * as_span, "no event comes twice");
    if (settled && before % PHASES == LIVE)
        require(sent.entered == 1 && sent.exited == as_span, "no event is lost");
    self->unreported.heard += sent.entered + sent.exited;
    return sent.entered + sent.exited;
}

static void emit_inside(const sb_event *event, void *user) {
    (void)user;
    send_witnessed((actor *)event->data, solo, event->correlation >> 12 & 1);
}

static void send_queued(actor *self, unsigned length, int as_span) {
    payload sent = next_payload(self, length);
    sb_stamp given = {.time_ns = sent.sequence, .task = 8};
    if (!as_span && below(self, 4) == 0) MUST(sb->emit_at(queued, &sent, NULL, &given));
    else send(as_span ? queued_span : queued, &sent, as_span);
    self->unreported.queued += !as_span;
    self->unreported.queued_spans += as_span;
}

static void call_python(actor *self) {
    MUST(sb->emit(inlined, NULL));
    self->unreported.inline_calls++;
}

static void emit_batch(actor *self) {
    payload unwitnessed = {0};
    for (int i = 0; i < BATCH; i++) {
        unsigned choice = below(self, 1024);
        int as_span = choice & 1;
        if (choice < 700) send_witnessed(self, solo, as_span);
        else if (choice < 900) send(vacant, &unwitnessed, as_span);
        else if (choice < 970) MUST(sb->emit(outer, self));
        else if (choice < 1020) sb->lookup(cycled, grown_domain, below(self, LAST_GROWN));
        else if (ADD(queued_since_finalize, 1) > QUEUED_PER_CYCLE) continue;
        else if (choice < 1022) send_queued(self, below(self, 100), as_span);
        else self->unreported.queued_beside_witness += send_witnessed(self, mixed, 0);
    }
    report(self);
}

static void *keep_emitting(void *unused) {
    actor self = new_actor();
    while (!GET(stopping)) {
        if (below(&self, 2048) == 0) call_python(&self);
        emit_batch(&self);
        if (current_phase() % PHASES != LIVE) usleep(200);
    }
    return unused;
}

static void *emit_briefly(void *unused) {
    actor self = new_actor();
    if (below(&self, 2)) call_python(&self);
    self.unreported.threads++;
    emit_batch(&self);
    return unused;
}

static void *keep_starting_threads(void *unused) {
    while (!GET(stopping)) {
        pthread_t brief[4];
        for (int i = 0; i < 4; i++) MUST(pthread_create(&brief[i], NULL, emit_briefly, NULL));
        for (int i = 0; i < 4; i++) MUST(pthread_join(brief[i], NULL));
    }
    return unused;
}

/* ---- Writers ---- */

static void come_and_go(actor *self) {
    static const char *const names[] = {"solo", "vacant", "vacant", "mixed", "[sv]*"};
    sb_selector chosen = sb_named("cycled", names[below(self, 5)]);
    sb_options options = {below(self, 6) ? 0 : SB_ONCE, below(self, 6) ? 0 : SB_EXIT,
                          (int)below(self, 3) - 1};
    sb_subscriber tool;
    tenant *own = malloc(sizeof *own);
    *own = (tenant){1, options.flags == SB_ONCE, 0};
    MUST(sb->subscriber(cycled, "transient", &tool));
    MUST(sb->register_handler(tool, chosen, transient, own, &options));
    for (unsigned toggles = below(self, 8); toggles > 0; toggles--) {
        MUST(sb->disable(tool, chosen));
        MUST(sb->enable(tool, chosen));
    }
    usleep(below(self, 300));
    if (below(self, 3) == 0) {
        MUST(sb->finalize_subscriber(tool, WAIT));
        *(volatile int *)&own->registered = 0;
        usleep(below(self, 100));
        *(volatile int *)&own->registered = 1;
        MUST(sb->reenable_subscriber(tool));
        usleep(below(self, 100));
    }
    if (below(self, 2)) {
        int status = sb->unregister_handler(tool, chosen, transient, own, WAIT);
        require(status == SB_OK || (own->once && status == SB_NOT_REGISTERED), "unregistering");
    } else {
        MUST(sb->close(tool, WAIT));
    }
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    *(volatile int *)&own->registered = 0;
    free(own);
    MUST(sb->close(tool, WAIT));
}

static void reshape_table(actor *self) {
    static unsigned grown;
    char name[32];
    sb_declaration added = {name, ADD(grown, 1) * 16, NULL};
    snprintf(name, sizeof name, "n%u", added.id);
    if (added.id <= LAST_GROWN) MUST(sb->add_callback(cycled, "grown", &added));
    snprintf(name, sizeof name, "passing%u", (unsigned)self->thread);
    added.id = 0;
    MUST(sb->add_domain(steady, name, &added, 1));
    MUST(sb->remove_domain(steady, name, WAIT));
}

static void *keep_writing(void *unused) {
    actor self = new_actor();
    while (!GET(stopping)) {
        come_and_go(&self);
        if (below(&self, 8) == 0) reshape_table(&self);
        ADD(all.writes, 1);
    }
    return unused;
}

static void *keep_finalizing(void *unused) {
    actor self = new_actor();
    while (!GET(stopping)) {
        usleep(below(&self, 40000));
        __atomic_fetch_add(&phase, 1, __ATOMIC_SEQ_CST);
        if (sb->finalize(cycled, WAIT) != SB_OK) return unused; /* Python is exiting */
        __atomic_fetch_add(&phase, 1, __ATOMIC_SEQ_CST);
        if (sb->flush(steady, WAIT) != SB_OK) return unused;
        usleep(below(&self, 2000));
        __atomic_store_n(&queued_since_finalize, 0, __ATOMIC_RELAXED);
        __atomic_fetch_add(&phase, 1, __ATOMIC_SEQ_CST);
        MUST(sb->reenable(cycled));
        __atomic_fetch_add(&phase, 1, __ATOMIC_SEQ_CST);
        ADD(all.cycles, 1);
    }
    return unused;
}

/* ---- For Python ---- */

static void linger(void) { usleep(3000); } /* the threads go on after Python has been finalized */

/* Needs the GIL. */
void prepare(void *cycled_board, void *steady_board, unsigned chosen_seed) {
    sb_subscriber tool;
    sb = sb_import();
    cycled = sb->board_of(cycled_board);
    steady = sb->board_of(steady_board);
    seed = chosen_seed;
    memset(filler, 'x', LONGEST);
    solo = sb->find(cycled, "cycled", "solo");
    vacant = sb->find(cycled, "cycled", "vacant");
    mixed = sb->find(cycled, "cycled", "mixed");
    outer = sb->find(cycled, "cycled", "outer");
    queued = sb->find(steady, "steady", "queued");
    queued_span = sb->find(steady, "steady", "queued_span");
    inlined = sb->find(steady, "steady", "inlined");
    MUST(sb->add_domain(cycled, "grown", NULL, 0));
    MUST(sb->domain_id(cycled, "grown", &grown_domain));
    MUST(sb->subscriber(cycled, "witness", &tool));
    MUST(sb->register_handler(tool, sb_named("cycled", "solo"), witness, NULL, NULL));
    MUST(sb->register_handler(tool, sb_named("cycled", "mixed"), witness, NULL, NULL));
    MUST(sb->register_handler(tool, sb_named("cycled", "outer"), emit_inside, NULL, NULL));
    atexit(linger);
}

void start(void) {
    pthread_t *thread = threads;
    for (int i = 0; i < EMITTERS; i++) MUST(pthread_create(thread++, NULL, keep_emitting, NULL));
    for (int i = 0; i < WRITERS; i++) MUST(pthread_create(thread++, NULL, keep_writing, NULL));
    MUST(pthread_create(thread++, NULL, keep_finalizing, NULL));
    MUST(pthread_create(thread++, NULL, keep_starting_threads, NULL));
}

void stop(void) {
    ADD(stopping, 1);
    for (size_t i = 0; i < sizeof threads / sizeof *threads; i++) pthread_join(threads[i], NULL);
    require(current_phase() % PHASES == LIVE, "finalize finishes");
}

void read_totals(long *out) {
    for (size_t i = 0; i < sizeof all / sizeof(long); i++) out[i] = GET(((long *)&all)[i]);
}

/* More than the queue holds. */
void flood(void) {
    actor self = new_actor();
    for (int i = 0; i < 2200; i++) send_queued(&self, LONGEST, i % 16 == 0);
    report(&self);
}

/* A forked child has one thread, and starts its counts afresh. */
void run_in_child(void) {
    actor self = new_actor();
    all = (totals){0};
    MUST(sb->reenable(cycled));
    phase = LIVE;
    queued_since_finalize = 0;
    come_and_go(&self);
    call_python(&self);
    for (int i = 0; i < 8; i++) emit_batch(&self);
    MUST(sb->finalize(cycled, WAIT));
}
