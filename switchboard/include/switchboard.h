/* The C API of switchboard, for C11 and C++. It needs no other header, and only sb_start needs
 * something to link. switchboard.hpp adds zones and subscribers for C++.
 *
 * Unless its comment says otherwise, a function may be called on any thread, with or without the
 * GIL, and from inside a handler. The manual is docs/reference/c-api.md.
 */
#ifndef SWITCHBOARD_H
#define SWITCHBOARD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SB_API_VERSION 2u
#define SB_ALL 0xFFFFFFFFu     /* as a selector's id: every callback, present and future */
#define SB_NEXT_ID 0xFFFFFFFFu /* as a declaration's id: one more than the highest so far */
#define SB_MAX_ID 1048575u
#define SB_MAX_NAME 255u /* bytes, without the terminator */
#define SB_NOT_KNOWN UINT64_MAX /* in a field that is SB_OPTIONAL */
#define SB_ZONES "@zones"       /* as a selector's domain: every domain that has a zone */

/* Negative statuses are errors: nothing changed, and last_error() names the cause. */
enum {
    SB_OK = 0,
    SB_UNFINISHED = 1,     /* it took effect, but calls or queued events are still outstanding */
    SB_NOT_REGISTERED = 2, /* unregister_handler found nothing to remove */
    SB_INVALID = -1,
    SB_UNKNOWN_DOMAIN = -2,
    SB_UNKNOWN_CALLBACK = -3,
    SB_CONFLICT = -4,
    SB_LIMIT = -5,
    SB_CLOSED = -6,
    SB_SOURCE = -7,
    SB_NO_MEMORY = -8
};

typedef struct sb_board sb_board;

/* One cell of the table. A pointer to one stays valid for the life of the process. */
typedef struct sb_callback {
    const void *listeners; /* private; more private fields follow */
} sb_callback;

/* One tool's view of a board. A number is never reused, so a closed one is refused safely. */
typedef uint64_t sb_subscriber;

/* ---- Events ------------------------------------------------------------------------------- */

enum { SB_ENTER = 1, SB_EXIT = 2, SB_INSTANT = 4 };
enum {
    SB_PYOBJECT = 1, /* data and result are borrowed PyObject pointers; the GIL is held */
    SB_CUPTI = 2,    /* native is an sb_cupti_data, of switchboard_cuda.h */
    SB_SYMBOL = 4,   /* of a device launch: native is the kernel's name as the linker has it */
    SB_STAMPED = 8   /* the emitter gave its time, thread and task: ask `stamp` for them */
};

/* Valid until the handler returns. New fields are added at the end: check `size`. */
typedef struct sb_event {
    uint32_t size;
    uint32_t domain;
    uint32_t callback;
    uint16_t site;
    uint16_t flags;
    uint64_t correlation; /* not ordered; shared by an enter and its exit */
    const void *data;
    const void *result; /* NULL except at an exit */
    uint64_t *slot;     /* this handler's own: zero at the enter, kept until the exit */
    const void *native; /* the runtime's own view of the event, if a flag says so */
    const char *name;   /* the callback's */
} sb_event;

/* A handler must return: no C++ exception, longjmp or pthread_exit may leave it. */
typedef void (*sb_handler)(const sb_event *event, void *user);

/* The caller's storage for an open span. It may be moved, but only one copy may be exited. */
typedef struct sb_span {
    uint64_t opaque[32];
} sb_span;

/* What a runtime that has callbacks of its own adds to an event. */
typedef struct sb_origin {
    uint64_t correlation; /* the runtime's number for it; 0 to get one from the board */
    const void *native;   /* becomes the event's, as do the flags, which say what it is */
    uint16_t flags;
} sb_origin;

/* When an event happened, and where. */
typedef struct sb_stamp {
    uint64_t time_ns; /* on CLOCK_MONOTONIC; an emitter may give 0 for now */
    uint64_t task;    /* the asyncio task or greenlet, or 0 outside any */
    uint32_t thread;  /* as gettid numbers it; an emitter may give 0 for its own */
} sb_stamp;

/* Makes a span that is not open. Exiting one does nothing. */
static inline void sb_span_clear(sb_span *span) { span->opaque[0] = span->opaque[2] = 0; }

/* After an enter: whether any handler is owed the exit. */
static inline int sb_span_is_open(const sb_span *span) { return span->opaque[0] != 0; }

/* After a clear and an enter: its events' correlation, or 0 if nobody listened. */
static inline uint64_t sb_span_correlation(const sb_span *span) { return span->opaque[2]; }

/* ---- Layouts: how Python reads a payload, and what the queue copies ----------------------- */

enum {
    SB_INT8 = 1, SB_INT16, SB_INT32, SB_INT64,
    SB_UINT8, SB_UINT16, SB_UINT32, SB_UINT64,
    SB_BOOL, SB_FLOAT, SB_DOUBLE,
    SB_POINTER, /* shown as an integer, never followed */
    SB_STRING,  /* const char *, terminated */
    SB_CHAR,    /* with a length or a counter: text, up to the first terminator */
    SB_STRUCT,  /* described by `layout` */
    SB_NUMBER   /* an sb_number */
};

typedef struct sb_number {
    uint32_t type; /* SB_INT64, SB_UINT64, SB_DOUBLE, or 0 for none */
    union { int64_t int64; uint64_t uint64; double real; } value;
} sb_number;

enum {
    SB_INDIRECT = 1, /* the field is a pointer to the value or the array */
    SB_OUTPUT = 2,   /* with SB_INDIRECT: filled in by the call, so not read at the enter */
    SB_OPTIONAL = 4  /* alone, of one SB_UINT64: SB_NOT_KNOWN is shown as None */
};

typedef struct sb_layout sb_layout;

typedef struct sb_field {
    const char *name;
    uint32_t type;
    uint32_t offset;
    uint32_t flags;
    uint32_t length;     /* elements, or 0 for one value; with a counter, the most to read */
    const char *counter; /* with SB_INDIRECT: the integer field that holds the length */
    const sb_layout *layout;
    uint16_t bit_offset, bit_width; /* a bit field, when the width is not 0 */
} sb_field;

struct sb_layout {
    uint32_t size;
    uint32_t field_count;
    const sb_field *fields;
    const sb_field *result; /* what an exit's result points to, or NULL */
};

/* A callback to add. The board copies the name and the layout, which may be NULL. */
typedef struct sb_declaration {
    const char *name;
    uint32_t id;
    const sb_layout *layout;
} sb_declaration;

/* ---- Choosing callbacks -------------------------------------------------------------------- */

typedef struct sb_selector {
    const char *domain;
    const char *name; /* a name or a glob; NULL to choose by id */
    uint32_t id;
} sb_selector;

static inline sb_selector sb_named(const char *domain, const char *name_or_glob) {
    sb_selector selector = {domain, name_or_glob, SB_ALL - 1}; /* a NULL name selects nothing */
    return selector;
}

static inline sb_selector sb_numbered(const char *domain, uint32_t id_or_all) {
    sb_selector selector = {domain, NULL, id_or_all};
    return selector;
}

enum { SB_ONCE = 1, SB_PENDING = 2 };

/* All zero gives the defaults. A field added later is read only under a flag added with it. */
typedef struct sb_options {
    uint32_t flags;
    uint32_t site; /* one site, or 0 for all */
    int32_t priority;
} sb_options;

/* Set `size` to sizeof(sb_stats) before the call. */
typedef struct sb_stats {
    uint64_t size;
    uint64_t dropped;
    uint64_t errors;
    uint64_t registrations;
} sb_stats;

/* ---- The table of functions. It only ever grows at the end. Timeouts are in seconds. ------- */

typedef struct sb_api {
    uint32_t version;
    uint32_t size;

    /* The cause of this thread's latest error. */
    const char *(*last_error)(void);

    sb_board *(*default_board)(void);
    /* The board of a Python Switchboard, which then lives for good; or NULL. Needs the GIL. */
    sb_board *(*board_of)(void *python_board);

    /* NULL if there is no such callback. lookup is cheap enough to call for every event. */
    sb_callback *(*find)(sb_board *board, const char *domain, const char *name);
    sb_callback *(*lookup)(sb_board *board, uint32_t domain, uint32_t id);

    /* A NULL callback is one that nobody listens to. `data` must stay valid until the exit. */
    int (*emit)(sb_callback *callback, const void *data);
    int (*enter)(sb_callback *callback, const void *data, sb_span *span);
    int (*exit)(sb_span *span, const void *result);

    int (*add_domain)(sb_board *board, const char *name, const sb_declaration *callbacks,
                      size_t count);
    int (*add_callback)(sb_board *board, const char *domain, const sb_declaration *callback);
    int (*remove_domain)(sb_board *board, const char *name, double timeout);
    int (*domain_id)(sb_board *board, const char *name, uint32_t *id);

    int (*subscriber)(sb_board *board, const char *name, sb_subscriber *subscriber);
    int (*close)(sb_subscriber subscriber, double timeout);
    int (*register_handler)(sb_subscriber subscriber, sb_selector callbacks, sb_handler handler,
                            void *user, const sb_options *options);
    int (*unregister_handler)(sb_subscriber subscriber, sb_selector callbacks, sb_handler handler,
                              void *user, double timeout);
    int (*enable)(sb_subscriber subscriber, sb_selector callbacks);
    int (*disable)(sb_subscriber subscriber, sb_selector callbacks);
    /* 1 if all the callbacks are unmuted, 0 if not, or an error. */
    int (*is_enabled)(sb_subscriber subscriber, sb_selector callbacks);

    /* Takes the GIL. So do finalize and reenable on a board with sources, outside a handler. */
    int (*attach)(sb_board *board, const char *source);
    int (*flush)(sb_board *board, double timeout);
    int (*finalize)(sb_board *board, double timeout);
    int (*reenable)(sb_board *board);
    int (*stats)(sb_board *board, sb_stats *stats);

    /* For sources. The origin may be NULL. An exit's `data`, unless NULL, replaces the enter's. */
    int (*emit_from)(sb_callback *callback, const void *data, const sb_origin *origin);
    int (*enter_from)(sb_callback *callback, const void *data, sb_span *span,
                      const sb_origin *origin);
    int (*exit_from)(sb_span *span, const void *data, const void *result, const sb_origin *origin);
    /* Closes a span whose runtime will never report the exit. No handler is called. */
    void (*abandon)(sb_span *span);
    /* Whether an emit here would go unheard, because this thread is in a source's handler. */
    int (*is_echo)(sb_callback *callback);
    /* The next sb_device_launch.index of the callback's board. */
    uint64_t (*next_launch)(sb_callback *callback);
    /* The callback of that id in the same domain as `sibling`, which is added if there is none; or
     * NULL. It never takes the GIL, so it is safe inside a runtime's callback. */
    sb_callback *(*find_or_add)(sb_callback *sibling, const sb_declaration *callback);

    /* Waits for the devices' work, and delivers its device.completed events. It takes the GIL.
     * `dropped`, unless NULL, gets the number of those that the board's sources have lost so far. */
    int (*collect)(sb_board *board, double timeout, uint64_t *dropped);
    /* This task's stack of external ids, which are not 0. Its top, or 0, is the `external_id` of
     * the task's launches, copies and fills. Popping an empty stack gives 0. */
    int (*push_external_id)(uint64_t id);
    uint64_t (*pop_external_id)(void);
    uint64_t (*external_id)(void);

    /* Eight zero bytes, for an SB_OUTPUT that a failed call left alone. Python shows None. */
    const void *unwritten;

    /* The default board's callback for a zone or a counter of switchboard.hpp; or NULL. It is
     * added, with its domain, if there is none. If the name is taken by another layout, or the
     * domain by a source, that name gets a suffix such as "#2". It never takes the GIL. */
    sb_callback *(*declare_zone)(const char *domain, const char *name, const sb_layout *layout);

    /* As emit_from, enter_from and exit_from, for what happened at another time or elsewhere. */
    int (*emit_at)(sb_callback *callback, const void *data, const sb_origin *origin,
                   const sb_stamp *stamp);
    int (*enter_at)(sb_callback *callback, const void *data, sb_span *span, const sb_origin *origin,
                    const sb_stamp *stamp);
    int (*exit_at)(sb_span *span, const void *data, const void *result, const sb_origin *origin,
                   const sb_stamp *stamp);
    /* For a handler, with the very pointer that it got: the stamp that the emitter gave, or else
     * the present time, thread and task. */
    void (*stamp)(const sb_event *event, sb_stamp *stamp);
    /* The calling code's task. Like a thread's id, its number may be reused once it has ended. */
    uint64_t (*task)(void);

    /* As their namesakes for a board, but for one tool, and without waiting for any other. */
    int (*flush_subscriber)(sb_subscriber subscriber, double timeout);
    int (*finalize_subscriber)(sb_subscriber subscriber, double timeout);
    int (*reenable_subscriber)(sb_subscriber subscriber);
    int (*subscriber_stats)(sb_subscriber subscriber, sb_stats *stats);
    /* 1 while the board is finalized or suspended, 0 if not, or an error. */
    int (*is_finalized)(sb_board *board);
} sb_api;

/* Whether anyone listens: one load. */
static inline int sb_active(const sb_callback *callback) {
    return callback != NULL && __atomic_load_n(&callback->listeners, __ATOMIC_RELAXED) != NULL;
}

/* ---- Payloads of the `device` domain ------------------------------------------------------- */
/* Their sizes never change: a new field takes its place from `reserved`, and 0 there means that it
 * is not known. So an emitter must clear the whole payload, as any initializer does. */
/* Handles are the runtime's own. A span's result is an int32_t: the runtime's status, 0 if good. */
/* `device` is CUDA's ordinal, or another runtime's handle. */

enum {
    SB_DEVICE_LAUNCH, SB_DEVICE_COPY, SB_DEVICE_ALLOC, SB_DEVICE_FREE, SB_DEVICE_SYNC,
    SB_DEVICE_CONTEXT_CREATED, SB_DEVICE_CONTEXT_DESTROYED,
    SB_DEVICE_MODULE_LOADED, SB_DEVICE_MODULE_UNLOADED, SB_DEVICE_COMPLETED, SB_DEVICE_FILL
};

typedef struct sb_device_launch {
    const char *runtime;
    const char *kernel;
    uint64_t index;
    uint64_t grid[3]; /* in blocks */
    uint64_t block[3];
    uint64_t shared; /* bytes per block */
    uint64_t stream;
    uint64_t function;
    uint8_t auto_block; /* the runtime picks the block: `block` is all ones */
    uint8_t graph;      /* of a whole graph: `grid` and `block` are zero */
    uint8_t captured;   /* it was recorded into a graph, and nothing ran */
    uint64_t device, context, external_id;
    uint64_t reserved[8];
} sb_device_launch;

typedef struct sb_device_copy {
    const char *runtime;
    uint64_t bytes;  /* or SB_NOT_KNOWN */
    uint64_t source; /* an address, or a buffer's handle */
    uint64_t destination;
    uint64_t stream;
    uint8_t from_device, to_device, blocking;
    uint8_t unified; /* the runtime works out the direction: the first two are zero */
    uint8_t captured;
    uint64_t device, context, external_id;
    uint64_t reserved[8];
} sb_device_copy;

typedef struct sb_device_fill {
    const char *runtime;
    uint64_t bytes;       /* or SB_NOT_KNOWN */
    uint64_t destination; /* an address, or a buffer's handle */
    uint64_t stream;
    uint8_t captured;
    uint64_t device, context, external_id;
    uint64_t reserved[8];
} sb_device_fill;

/* For alloc and free. An alloc's address is known at its exit. */
typedef struct sb_device_memory {
    const char *runtime;
    uint64_t address; /* or a buffer's handle */
    uint64_t bytes;   /* or SB_NOT_KNOWN */
    uint64_t context;
    uint64_t reserved[8];
} sb_device_memory;

typedef struct sb_device_sync {
    const char *runtime;
    uint64_t stream; /* 0 when the wait is not for one stream */
    uint64_t reserved[8];
} sb_device_sync;

typedef struct sb_device_context {
    const char *runtime;
    uint64_t context;
    uint64_t reserved[8];
} sb_device_context;

typedef struct sb_device_module {
    const char *runtime;
    uint64_t module;
    uint64_t context;
    uint64_t reserved[8];
} sb_device_module;

/* The event's correlation is that of the launch, the copy or the fill. */
typedef struct sb_device_completed {
    const char *runtime;
    const char *kernel;        /* NULL for a copy or a fill */
    uint64_t start_ns, end_ns; /* on the device, moved onto CLOCK_MONOTONIC */
    uint64_t stream;
    uint64_t bytes; /* of a copy or a fill, or SB_NOT_KNOWN */
    uint64_t device, context, external_id;
    uint64_t grid[3], block[3]; /* of a kernel */
    uint64_t grid_id;           /* the runtime's number for this run of a kernel, or 0 */
    uint64_t graph_id, node_id; /* the runtime's numbers, or 0 outside a graph */
    uint8_t fill;
    uint64_t reserved[8];
} sb_device_completed;

/* ---- Finding the process's board. Names that end in an underscore are private. -------------- */

/* The start of <link.h>'s dl_phdr_info, and ELF's 64-bit structures. Those headers would bring
 * thousands of macros. */
typedef struct { uint32_t type, flags; uint64_t offset, address, rest[4]; } sb_segment_;
typedef struct { uint32_t name; uint16_t kind, section; uint64_t address, size; } sb_symbol_;
typedef struct { char *base, *path; const sb_segment_ *segments; uint16_t count; } sb_file_;
typedef struct { const char *name; int (*accept)(void *); void *found; } sb_search_;
extern int sb_each_file_(int (*)(void *, size_t, void *), void *) __asm__("dl_iterate_phdr")
    __attribute__((visibility("default")));

/* Returns what a tag of a file's dynamic section points to, or NULL. The kernel's own library is
 * left out: its section is read-only, so the loader has not made its addresses absolute. */
static inline const void *sb_dynamic_(const sb_file_ *file, uint64_t tag) {
    uint64_t base = (uintptr_t)file->base;
    for (const sb_segment_ *each = file->segments; each < file->segments + file->count; each++) {
        if (each->type != 2 /* PT_DYNAMIC */ || !(each->flags & 2 /* PF_W */)) continue;
        for (const uint64_t *entry = (const uint64_t *)(base + each->address); *entry; entry += 2)
            if (*entry == tag) return (const void *)(entry[1] + (entry[1] < base ? base : 0));
    }
    return NULL;
}

static inline int sb_search_file_(void *given_file, size_t size, void *given_search) {
    const sb_file_ *file = (const sb_file_ *)given_file;
    sb_search_ *search = (sb_search_ *)given_search;
    const uint32_t *table = (const uint32_t *)sb_dynamic_(file, 0x6FFFFEF5 /* DT_GNU_HASH */);
    const sb_symbol_ *symbols = (const sb_symbol_ *)sb_dynamic_(file, 6 /* DT_SYMTAB */);
    const char *names = (const char *)sb_dynamic_(file, 5 /* DT_STRTAB */);
    uint32_t hash = 5381;
    (void)size;
    if (!table || !table[0] || !symbols || !names) return 0;
    for (const char *letter = search->name; *letter; letter++) hash = hash * 33 + (uint8_t)*letter;
    const uint32_t *buckets = table + 4 + 2 * table[2], *chains = buckets + table[0];
    for (uint32_t at = buckets[hash % table[0]]; at; at = chains[at - table[1]] & 1 ? 0 : at + 1) {
        void *address = (void *)((uintptr_t)file->base + symbols[at].address);
        const char *name = names + symbols[at].name;
        if (!symbols[at].section || __builtin_strcmp(name, search->name) != 0) continue;
        if (search->accept && !search->accept(address)) return 0;
        search->found = address;
        return 1;
    }
    return 0;
}

/* Returns the first export of that name that `accept`, unless it is NULL, takes; or NULL. dlsym
 * would miss the libraries that were loaded with RTLD_LOCAL, and needs libdl before glibc 2.34. */
static inline void *sb_find_export_(const char *name, int (*accept)(void *)) {
    sb_search_ search = {name, accept, NULL};
    sb_each_file_(sb_search_file_, &search);
    return search.found;
}

/* Each loaded copy of switchboard exports one of these, in every version of the API. */
typedef struct {
    const sb_api *api;   /* atomic: NULL until its default board is ready */
    uint32_t is_guest;   /* atomic: a command has brought it, so the program's own comes first */
} sb_copy_;

static inline const sb_api *sb_table_of_(const void *copy) {
    return copy ? __atomic_load_n(&((const sb_copy_ *)copy)->api, __ATOMIC_ACQUIRE) : NULL;
}

static inline int sb_has_board_(void *copy) { return sb_table_of_(copy) != NULL; }

static inline int sb_has_own_board_(void *copy) {
    return sb_has_board_(copy) && !__atomic_load_n(&((sb_copy_ *)copy)->is_guest, __ATOMIC_ACQUIRE);
}

/* Returns the table of the process's board, or NULL if there is none yet. It starts nothing. */
static inline const sb_api *sb_find_table_(int or_guest) {
    void *copy = sb_find_export_("sb_copy", sb_has_own_board_);
    return sb_table_of_(copy || !or_guest ? copy : sb_find_export_("sb_copy", sb_has_board_));
}

static inline int sb_fits_(const sb_api *api) {
    return api != NULL && api->version == SB_API_VERSION && api->size >= sizeof(sb_api);
}

/* CPython's symbols, weakly and under private names, so that Python.h is optional and a library
 * that includes this header also loads into a process that has no Python. */
#define SB_PYTHON_(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))
extern int sb_is_initialized_(void) SB_PYTHON_("Py_IsInitialized");
extern int sb_has_gil_(void) SB_PYTHON_("PyGILState_Check");
extern int sb_take_gil_(void) SB_PYTHON_("PyGILState_Ensure");
extern void sb_release_gil_(int) SB_PYTHON_("PyGILState_Release");
extern void *sb_import_module_(const char *) SB_PYTHON_("PyImport_ImportModule");
extern void *sb_capsule_import_(const char *, int) SB_PYTHON_("PyCapsule_Import");
extern void sb_set_error_(void *, const char *) SB_PYTHON_("PyErr_SetString");
extern void sb_clear_error_(void) SB_PYTHON_("PyErr_Clear");
extern int sb_error_is_(void *) SB_PYTHON_("PyErr_ExceptionMatches");
extern void *sb_import_error_ SB_PYTHON_("PyExc_ImportError");
extern void *sb_no_module_error_ SB_PYTHON_("PyExc_ModuleNotFoundError");
#undef SB_PYTHON_

#define SB_MODULE_ "switchboard._c_api"
#define SB_CAPSULE_ SB_MODULE_ ".table"

/* Has Python make its board. It needs the GIL, and sets an ImportError if it returns NULL. */
static inline const sb_api *sb_import_from_python_(void) {
    const sb_api *api =
        sb_import_module_(SB_MODULE_) ? (const sb_api *)sb_capsule_import_(SB_CAPSULE_, 0) : NULL;
    if (sb_fits_(api)) return api;
    if (!api && sb_error_is_(sb_import_error_) && !sb_error_is_(sb_no_module_error_)) return NULL;
    sb_set_error_(sb_import_error_,
                  !api ? "switchboard is absent, or older than the switchboard.h that this library "
                         "was built with: install or upgrade the distribution callback-switchboard"
                  : api->version > SB_API_VERSION
                      ? "this library was built for an older switchboard: rebuild it"
                      : "the installed switchboard does not fit the switchboard.h that this "
                        "library was built with: upgrade it");
    return NULL;
}

/* Returns the table of the process's board, whoever has made that. If there is none yet and the
 * process runs Python, it takes the GIL and imports switchboard. It returns NULL if switchboard is
 * absent or does not fit this header. A caller that holds the GIL then has an ImportError set. */
static inline const sb_api *sb_import(void) {
    /* The caller may be a source's library, under the Python that libswitchboard.so has started. */
    const sb_api *api, *(*import_private)(void);
    void *found = sb_find_export_("sb_import_private_v2", NULL);
    __builtin_memcpy(&import_private, &found, sizeof found);
    if (found && sb_fits_(api = import_private())) return api;
    if (sb_fits_(api = sb_find_table_(0))) return api;
    const sb_api *guest = sb_fits_(api = sb_find_table_(1)) ? api : NULL;
    if (!sb_is_initialized_ || !sb_is_initialized_()) return guest;
    int had_gil = sb_has_gil_(), state = had_gil ? 0 : sb_take_gil_();
    api = sb_import_from_python_();
    if (!api && (guest || !had_gil)) sb_clear_error_();
    if (!had_gil) sb_release_gil_(state);
    return api ? api : guest;
}

extern const sb_api *sb_start_(size_t, const char **) __asm__("sb_start_v2")
    __attribute__((visibility("default")));

/* For a program that need not have any Python. Link libswitchboard.so, and call this on any thread.
 * Gives NULL if switchboard cannot start. `problem`, unless NULL, then gets the cause and cure. */
static inline const sb_api *sb_start(const char **problem) {
    return sb_start_(sizeof(sb_api), problem);
}

#ifdef __cplusplus
}
#endif

#endif
