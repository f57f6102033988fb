/* The OMPT tool of the `openmp` source: it turns the runtime's callbacks into spans.
 *
 * The runtime loads it at its start, which may be before the source attaches or in a process that
 * has no Python. So it links to nothing of switchboard's, and is silent until it is connected.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <omp-tools.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <switchboard.h>
#include <switchboard_source.h>

/* The payloads. source.py has their layouts. */
typedef struct { const char *name; uint32_t requested_threads; } region_data;
typedef struct { const char *name; uint32_t thread_num, num_threads; } work_data;

/* ---- Called from Python -------------------------------------------------------------------- */

static const sb_api *sb; /* set before the callbacks, so a thread that sees one sees this too */
static sb_callback *_Atomic region_callback, *_Atomic work_callback; /* NULL while disconnected */
static const char *_Atomic runtime_version; /* NULL until a runtime has taken this tool */

void tool_import(void) { sb = sb_import(); }
void tool_connect(sb_callback *region, sb_callback *work) {
    region_callback = region;
    work_callback = work;
}
void tool_ask_to_attach(void) { sb_runtime_starts("openmp"); }
const char *tool_runtime_version(void) { return runtime_version; }

/* ---- Names: OMPT gives only the address that a region returns to --------------------------- */

typedef struct place { struct place *next; const char *address; char name[200]; } place;

static place *_Atomic places; /* only grows, at the front, so readers need no lock */

/* By the program's own C++ library: to load one here could give it the wrong version later. */
static char *demangle(const char *symbol) {
    void *cxx = strncmp(symbol, "_Z", 2) ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY | RTLD_NOLOAD);
    char *(*call)(const char *, char *, size_t *, int *) =
        cxx ? dlsym(cxx, "__cxa_demangle") : NULL;
    return call ? call(symbol, NULL, NULL, NULL) : NULL;
}

/* "function+0x1a", or "library.so+0x4f1a" if the function is not exported. */
static void write_name(place *at) {
    Dl_info found;
    if (!dladdr(at->address, &found)) {
        snprintf(at->name, sizeof at->name, "(unknown)");
    } else if (found.dli_sname) {
        char *plain = demangle(found.dli_sname);
        if (plain) plain[strcspn(plain, "(")] = '\0';
        snprintf(at->name, sizeof at->name, "%.180s+%#tx", plain ? plain : found.dli_sname,
                 at->address - (char *)found.dli_saddr);
        free(plain);
    } else {
        const char *file = basename(found.dli_fname); /* cut before ".cpython-311-x86_64-..." */
        snprintf(at->name, sizeof at->name, "%.*s.so+%#tx", (int)strcspn(file, "."), file,
                 at->address - (char *)found.dli_fbase);
    }
}

/* dladdr is slow, so each address is looked up once. */
static char *name_of(const void *address) {
    place *at = places;
    while (at && at->address != address) at = at->next;
    if (!at && (at = malloc(sizeof *at))) {
        *at = (place){.next = places, .address = address};
        write_name(at);
        while (!atomic_compare_exchange_weak(&places, &at->next, at)) continue;
    }
    return at ? at->name : NULL;
}

/* ---- The regions and implicit tasks that this thread is in ---------------------------------
 *
 * They nest, so a stack pairs each end with its begin. The ompt_data_t that OMPT offers for that
 * would not: around a `teams` construct, libomp passes the wrong one.
 */

typedef struct scope {
    struct scope *outer;
    int depth;
    union { region_data region; work_data work; }; /* which must last until the span's exit */
    sb_span span;
} scope;

static _Thread_local scope *innermost;
static _Thread_local int depth; /* also counts those that nobody listened to, which have no scope */

static scope *current(void) { return innermost && innermost->depth == depth ? innermost : NULL; }

static scope *push(int is_wanted) {
    scope *added = is_wanted ? malloc(sizeof *added) : NULL;
    depth++;
    if (!added) return NULL;
    *added = (scope){.outer = innermost, .depth = depth};
    return innermost = added;
}

static void pop(void) {
    scope *ended = current();
    depth--;
    if (!ended) return;
    innermost = ended->outer;
    if (sb_span_is_open(&ended->span)) sb->exit(&ended->span, NULL);
    free(ended);
}

/* ---- openmp.region: from fork to join, on the thread that meets the construct -------------- */

static void on_parallel_begin(ompt_data_t *task, const ompt_frame_t *frame, ompt_data_t *parallel,
                              unsigned requested_threads, int flags, const void *address) {
    sb_callback *callback = region_callback;
    parallel->ptr = sb_active(callback) || sb_active(work_callback) ? name_of(address) : NULL;
    scope *self = push(parallel->ptr && sb_active(callback));
    if (!self) return;
    self->region = (region_data){parallel->ptr, requested_threads};
    sb->enter(callback, &self->region, &self->span);
}

static void on_parallel_end(ompt_data_t *parallel, ompt_data_t *task, int flags,
                            const void *address) {
    pop();
}

/* ---- openmp.work: on each thread of the team, for as long as it does not wait --------------
 *
 * libomp reports the end of a worker's implicit task only when it next wakes that worker, which
 * may be at the program's exit. So a span ends where a wait begins, and that is reported on time.
 */

enum { WORKING, WAITING }; /* the value of a task's ompt_data_t, which starts as 0 */

static void follow(const ompt_data_t *task) {
    sb_callback *callback = work_callback;
    scope *self = current();
    if (!self) return;
    if (sb_span_is_open(&self->span)) {
        if (task->value == WAITING) sb->exit(&self->span, NULL);
    } else if (task->value == WORKING && sb_active(callback)) {
        sb->enter(callback, &self->work, &self->span);
    }
}

static void on_implicit_task(ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                             ompt_data_t *task, unsigned num_threads, unsigned index, int flags) {
    if (endpoint == ompt_scope_end) {
        pop();
        return;
    }
    scope *self = push((flags & ompt_task_implicit) && parallel->ptr && sb_active(work_callback));
    if (!self) return;
    self->work = (work_data){parallel->ptr, index, num_threads};
    task->value = WORKING;
    follow(task);
}

static void on_wait(ompt_sync_region_t kind, ompt_scope_endpoint_t endpoint, ompt_data_t *parallel,
                    ompt_data_t *task, const void *address) {
    if (endpoint == ompt_scope_end && !parallel) return; /* that was the region's last barrier */
    task->value = endpoint == ompt_scope_begin ? WAITING : WORKING;
    follow(task);
}

/* While one task waits, its thread may run others. */
static void on_task_switch(ompt_data_t *prior, ompt_task_status_t status, ompt_data_t *next) {
    if (next) follow(next);
}

/* ---- The runtime's start ------------------------------------------------------------------- */

static int initialize(ompt_function_lookup_t lookup, int device, ompt_data_t *version) {
    ompt_set_callback_t set = (ompt_set_callback_t)lookup("ompt_set_callback");
    set(ompt_callback_parallel_begin, (ompt_callback_t)on_parallel_begin);
    set(ompt_callback_parallel_end, (ompt_callback_t)on_parallel_end);
    set(ompt_callback_task_schedule, (ompt_callback_t)on_task_switch);
    /* This one is optional in OMPT. No work is better than work that seems to last too long. */
    if (set(ompt_callback_sync_region_wait, (ompt_callback_t)on_wait) == ompt_set_always)
        set(ompt_callback_implicit_task, (ompt_callback_t)on_implicit_task);
    runtime_version = version->ptr;
    tool_ask_to_attach();
    return 1;
}

static void finalize(ompt_data_t *version) {}

ompt_start_tool_result_t *ompt_start_tool(unsigned omp_version, const char *version) {
    static ompt_start_tool_result_t tool = {.initialize = initialize, .finalize = finalize};
    tool.tool_data.ptr = (void *)version;
    return &tool;
}
