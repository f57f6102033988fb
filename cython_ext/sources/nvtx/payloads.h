/* NVTX's payload extension, as nvToolsExtPayload.h has it. Of a payload we read only its message.
 * injection.c includes this after its names.
 */
typedef struct { uint64_t schema; size_t size; const char *bytes; } payload;

typedef struct { /* nvtxPayloadSchemaEntry_t */
    uint64_t flags, type;
    const char *name, *description;
    uint64_t length, offset;
    const void *semantics, *reserved;
} schema_entry;

typedef struct { /* nvtxPayloadSchemaAttr_t */
    uint64_t mask;
    const char *name;
    uint64_t type, flags;
    const schema_entry *entries;
    size_t count, static_size, alignment;
    uint64_t id;
} schema_attributes;

enum { HAS_NAME = 1 << 1, HAS_ENTRIES = 1 << 4, HAS_COUNT = 1 << 5, HAS_ID = 1 << 8 };
enum { IS_POINTER = 1 << 1, IS_DEEP_COPY = 1 << 8, IS_MESSAGE = 1 << 10 };
enum { FIXED_SIZE = 1 << 4, ZERO_TERMINATED = 2 << 4 };
enum { CSTRING = 75, CSTRING_UTF8 = 76, STRING_HANDLE = 80 };

typedef struct {
    category key;  /* first, for compare_categories. Its name stands in for a missing message. */
    int has_message, is_inline;
    size_t offset, length;
} schema;

static void *schemas; /* under the mutex; an entry never changes */

static void find_message(schema *made, const schema_entry *entry, int is_first) {
    uint64_t form = entry->flags & ~(uint64_t)(IS_MESSAGE | IS_DEEP_COPY | FIXED_SIZE);
    int is_text = entry->type == CSTRING || entry->type == CSTRING_UTF8;
    if (!(entry->flags & IS_MESSAGE) || (!is_first && entry->offset == 0)) return;
    if (form & ~(uint64_t)(IS_POINTER | ZERO_TERMINATED)) return;
    if (!is_text && (entry->type != STRING_HANDLE || form)) return;
    made->has_message = 1;
    made->is_inline = is_text && !(entry->flags & (IS_POINTER | IS_DEEP_COPY)) &&
                      (entry->length || form == ZERO_TERMINATED);
    made->offset = entry->offset;
    made->length = is_text && entry->length && !(form & ZERO_TERMINATED) ? entry->length : SIZE_MAX;
}

static uint64_t register_schema(const char *domain, const schema_attributes *given) {
    static uint64_t next_id = 1ULL << 32; /* atomic; where the ids that a tool chooses begin */
    schema *made = given ? calloc(1, sizeof *made) : NULL, **found;
    if (!made) return 0;
    uint64_t id = given->mask & HAS_ID && given->id
                      ? given->id
                      : __atomic_fetch_add(&next_id, 1, __ATOMIC_RELAXED);
    made->key = (category){domain, id, given->mask & HAS_NAME ? intern(given->name) : NULL};
    if (given->mask & HAS_ENTRIES && given->entries)
        for (size_t i = 0; given->mask & HAS_COUNT ? i < given->count : given->entries[i].type; i++)
            find_message(made, &given->entries[i], i == 0);
    lock();
    found = tsearch(made, &schemas, compare_categories);
    if (!found || *found != made) free(made);
    unlock();
    return id;
}

/* For the caller to free. The last payload that has one decides. */
static char *message_in(const char *domain, const payload *payloads, size_t count) {
    const char *name = NULL, *text;
    for (const payload *each = payloads + count; payloads && each-- != payloads;) {
        category key = {domain, each->schema, NULL};
        lock();
        schema **found = tfind(&key, &schemas, compare_categories), *form = found ? *found : NULL;
        unlock();
        if (form && form->key.name) name = form->key.name;
        if (!form || !form->has_message || !each->bytes || form->offset >= each->size) continue;
        size_t left = each->size - form->offset;
        text = each->bytes + form->offset;
        if (form->is_inline) return strndup(text, left < form->length ? left : form->length);
        if (left < sizeof text) continue;
        memcpy(&text, each->bytes + form->offset, sizeof text);
        if (text) return strndup(text, form->length);
    }
    return name ? strdup(name) : NULL;
}
