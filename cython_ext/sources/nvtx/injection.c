/* The library named in NVTX_INJECTION64_PATH. It links no libpython. It keeps NVTX's names even
 * with no board, since one may attach later, and turns NVTX's many entry points into one hook.
 */
#define _GNU_SOURCE
#include "injection.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <switchboard_source.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <wchar.h>

#define EXPORTED __attribute__((visibility("default")))

static void release(const char *text);

EXPORTED sb_nvtx_injection_t sb_nvtx_injection = {.release = release};

typedef struct { /* nvtxEventAttributes_t */
    uint16_t version, size;
    uint32_t category;
    int32_t color_type;
    uint32_t color;
    int32_t payload_type, reserved;
    union { uint64_t u64; int64_t i64; double f64; uint32_t u32; int32_t i32; float f32; } payload;
    int32_t message_type;
    const void *message;
} attributes;

enum { ASCII = 1, WIDE = 2, REGISTERED = 3 };
enum { NO_PUSH_POP_TRACKING = -2 };

/* ---- Names. A handle is the one copy of its text, kept until each use of it is released. ---- */

typedef struct { const char *domain; uint64_t id; const char *name; } category;
typedef struct { uint64_t uses; char text[]; } string;

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER; /* protects the trees */
static void *strings, *categories;

static void lock(void) { pthread_mutex_lock(&mutex); }
static void unlock(void) { pthread_mutex_unlock(&mutex); }
__attribute__((constructor)) static void prepare_for_fork(void) {
    pthread_atfork(lock, unlock, unlock);
}

static int compare_strings(const void *a, const void *b) { return strcmp(a, b); }

static int compare_categories(const void *a, const void *b) {
    const category *first = a, *second = b;
    if (first->domain != second->domain)
        return (uintptr_t)first->domain < (uintptr_t)second->domain ? -1 : 1;
    return (first->id > second->id) - (first->id < second->id);
}

static string *string_of(char *text) { return (string *)(text - offsetof(string, text)); }

static const char *intern(const char *text) {
    if (!text) return NULL;
    lock();
    char **found = tfind(text, &strings, compare_strings);
    string *copy = found ? NULL : calloc(1, sizeof(string) + strlen(text) + 1);
    if (copy && !(found = tsearch(strcpy(copy->text, text), &strings, compare_strings))) free(copy);
    if (found) string_of(*found)->uses++;
    text = found ? *found : NULL;
    unlock();
    return text;
}

/* NVTX itself never releases a string. The source does, for those of the nvtx package. */
static void release(const char *text) {
    lock();
    char **found = tfind(text, &strings, compare_strings);
    string *kept = found ? string_of(*found) : NULL;
    if (kept && --kept->uses == 0) {
        tdelete(text, &strings, compare_strings);
        free(kept);
    }
    unlock();
}

/* As UTF-8, for the caller to free. wcstombs would depend on the program's locale. */
static char *narrowed(const wchar_t *wide) {
    char *text = wide ? malloc(4 * wcslen(wide) + 1) : NULL, *at = text;
    if (!text) return NULL;
    for (; *wide; wide++) {
        uint32_t point = (uint32_t)*wide > 0x10FFFF ? 0xFFFD : (uint32_t)*wide;
        int more = (point >= 0x80) + (point >= 0x800) + (point >= 0x10000);
        *at++ = (char)((more ? 0xFF80u >> more : 0) | point >> 6 * more);
        while (more--) *at++ = (char)(0x80 | (point >> 6 * more & 0x3F));
    }
    *at = 0;
    return text;
}

static const char *intern_wide(const wchar_t *wide) {
    char *text = narrowed(wide);
    const char *kept = intern(text);
    free(text);
    return kept;
}

static void name_category(const char *domain, uint32_t id, const char *name) {
    category *entry = malloc(sizeof *entry), **found;
    if (!entry) return;
    *entry = (category){domain, id, intern(name)};
    lock();
    if ((found = tsearch(entry, &categories, compare_categories))) (*found)->name = entry->name;
    if (!found || *found != entry) free(entry);
    unlock();
}

static const char *category_name(const char *domain, uint32_t id) {
    category key = {domain, id, NULL};
    lock();
    category **found = tfind(&key, &categories, compare_categories);
    key.name = found ? (*found)->name : NULL;
    unlock();
    return key.name;
}

#include "payloads.h"

/* ---- Events ---- */

static sb_number number_in(const attributes *given) {
    switch (given->payload_type) {
    case 1: return (sb_number){SB_UINT64, {.uint64 = given->payload.u64}};
    case 2: return (sb_number){SB_INT64, {.int64 = given->payload.i64}};
    case 3: return (sb_number){SB_DOUBLE, {.real = given->payload.f64}};
    case 4: return (sb_number){SB_UINT64, {.uint64 = given->payload.u32}};
    case 5: return (sb_number){SB_INT64, {.int64 = given->payload.i32}};
    case 6: return (sb_number){SB_DOUBLE, {.real = given->payload.f32}};
    default: return (sb_number){0};
    }
}

static uint64_t act(int action, const char *domain, const attributes *given, uint64_t id) {
    sb_nvtx_hook hook = (sb_nvtx_hook)__atomic_load_n(&sb_nvtx_injection.hook, __ATOMIC_ACQUIRE);
    sb_nvtx_data data = {.domain = domain};
    char *converted = NULL;
    if (!hook) return 0;
    if (given) {
        if (given->message_type == WIDE) data.message = converted = narrowed(given->message);
        if (given->message_type == ASCII || given->message_type == REGISTERED)
            data.message = given->message;
        data.category = given->category;
        if (data.category) data.category_name = category_name(domain, data.category);
        if (given->color_type) data.color = given->color;
        data.payload = number_in(given);
    }
    id = hook(action, &data, id);
    free(converted);
    return id;
}

#define TEXT(type, text) &(attributes){.message_type = type, .message = text}

/* The four ways to make each of the three kinds. Nobody reads what a mark returns. */
#define ENTRY_POINTS(name, action, type, result)                                                  \
    static type name##_in(const char *domain, const attributes *given) {                          \
        uint64_t id = act(action, domain, given, 0);                                              \
        return (void)id, result;                                                                  \
    }                                                                                             \
    static type name##_ex(const attributes *given) { return name##_in(NULL, given); }             \
    static type name##_a(const char *text) { return name##_in(NULL, TEXT(ASCII, text)); }         \
    static type name##_w(const wchar_t *text) { return name##_in(NULL, TEXT(WIDE, text)); }

ENTRY_POINTS(mark, SB_NVTX_DO_MARK, int, 0)
ENTRY_POINTS(start, SB_NVTX_DO_START, uint64_t, id)
ENTRY_POINTS(push, SB_NVTX_DO_PUSH, int, NO_PUSH_POP_TRACKING)

static void end_in(const char *domain, uint64_t id) { act(SB_NVTX_DO_END, domain, NULL, id); }
static void end(uint64_t id) { end_in(NULL, id); }
static int pop_in(const char *domain) {
    act(SB_NVTX_DO_POP, domain, NULL, 0);
    return NO_PUSH_POP_TRACKING;
}
static int pop(void) { return pop_in(NULL); }

static uint64_t act_on_payload(int action, const char *domain, const payload *given, size_t count) {
    if (!__atomic_load_n(&sb_nvtx_injection.hook, __ATOMIC_RELAXED)) return 0;
    char *message = message_in(domain, given, count);
    uint64_t id = act(action, domain, TEXT(ASCII, message), 0);
    free(message);
    return id;
}
static void mark_payload(const char *domain, const payload *given, size_t count) {
    act_on_payload(SB_NVTX_DO_MARK, domain, given, count);
}
static int push_payload(const char *domain, const payload *given, size_t count) {
    act_on_payload(SB_NVTX_DO_PUSH, domain, given, count);
    return NO_PUSH_POP_TRACKING;
}
static uint64_t start_payload(const char *domain, const payload *given, size_t count) {
    return act_on_payload(SB_NVTX_DO_START, domain, given, count);
}
static uint8_t is_enabled(const char *domain) { return (void)domain, 1; }

/* Programs pass the kernel's id for the thread, or else their own pthread_t, cut short. */
static void name_thread(uint32_t id, const char *name) {
    if (id == (uint32_t)pthread_self()) id = (uint32_t)syscall(SYS_gettid);
    if (name) act(SB_NVTX_DO_NAME_THREAD, NULL, TEXT(ASCII, name), id);
}
static void name_thread_w(uint32_t id, const wchar_t *wide) {
    char *name = narrowed(wide);
    name_thread(id, name);
    free(name);
}

static void name_category_w_in(const char *domain, uint32_t id, const wchar_t *name) {
    name_category(domain, id, intern_wide(name));
}
static void name_category_a(uint32_t id, const char *name) { name_category(NULL, id, name); }
static void name_category_w(uint32_t id, const wchar_t *name) {
    name_category_w_in(NULL, id, name);
}
static const char *register_a(void *domain, const char *text) {
    static uint64_t count;
    if (__atomic_add_fetch(&count, 1, __ATOMIC_RELAXED) % 4096 == 0)
        act(SB_NVTX_DO_CROWDED, domain, NULL, 0);
    return intern(text);
}
static const char *register_w(void *domain, const wchar_t *text) {
    return (void)domain, intern_wide(text);
}
static const char *create_domain(const char *name) {
    __atomic_fetch_add(&sb_nvtx_injection.domains, 1, __ATOMIC_SEQ_CST);
    return intern(name);
}

/* ---- Joining. Each library that includes NVTX has its own table, and calls this once. ---- */

static void *const core[] = {
    NULL, mark_ex, mark_a, mark_w, start_ex, start_a, start_w, end, push_ex, push_a, push_w, pop,
    name_category_a, name_category_w, name_thread, name_thread_w,
};
static void *const core2[] = {
    NULL, mark_in, start_in, end_in, push_in, pop_in, NULL, NULL, name_category,
    name_category_w_in, register_a, register_w, create_domain, intern_wide,
};

typedef struct { /* NvtxExportTableCallbacks */
    size_t size;
    int (*get_table)(int module, void ****table, unsigned *size);
} callbacks;

static int fill(const callbacks *nvtx, int module, void *const *ours, unsigned count) {
    void ***table;
    unsigned size;
    if (!nvtx->get_table(module, &table, &size)) return 0;
    for (unsigned id = 0; id < count && id < size; id++)
        if (ours[id] && table[id]) *table[id] = ours[id];
    return 1;
}

EXPORTED int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t)) {
    enum { CALLBACKS = 1, CORE = 1, CORE2 = 5 };
    const callbacks *nvtx = get_export_table(CALLBACKS);
    if (!nvtx || !fill(nvtx, CORE, core, sizeof core / sizeof *core)) return 0;
    fill(nvtx, CORE2, core2, sizeof core2 / sizeof *core2);
    sb_runtime_starts("nvtx");
    return 1;
}

typedef struct { size_t id, count; void **slots; } segment;
typedef struct { /* nvtxExtModuleInfo_t */
    uint16_t version, size, module, compatibility;
    size_t count;
    segment *segments;
} extension;

/* A pop or an end has its payloads after the arguments that we read. */
static void *const payload_calls[] = {
    register_schema, NULL, mark_payload, push_payload, pop_in, start_payload, end_in, is_enabled,
};

EXPORTED int InitializeInjectionNvtxExtension(const extension *given) {
    enum { PAYLOADS = 2, KNOWN_MAJOR = 1 };
    if (given->module != PAYLOADS || given->compatibility >> 8 != KNOWN_MAJOR || !given->count)
        return 0;
    for (size_t id = 0; id < sizeof payload_calls / sizeof *payload_calls; id++)
        if (id < given->segments->count && payload_calls[id])
            given->segments->slots[id] = payload_calls[id];
    return 1;
}
