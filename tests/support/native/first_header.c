/* What a library built with the header of 0.1 does to emit on `device`. That header's sb_import
 * gave the capsule's own table, and its payloads were these. */
#define _GNU_SOURCE 1
#include <string.h>
#include <switchboard.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
    const char *runtime, *kernel;
    uint64_t index, grid[3], block[3], shared, stream, function;
    uint8_t auto_block, graph, captured;
} short_launch;

typedef struct {
    const char *runtime;
    uint64_t bytes, source, destination, stream;
    uint8_t from_device, to_device, blocking, unified, captured;
} short_copy;

typedef struct {
    const char *runtime, *kernel;
    uint64_t start_ns, end_ns, stream, bytes;
} short_completed;

/* A copy that ends where readable memory does. */
static void *at_an_edge(const void *payload, size_t size) {
    size_t page = getpagesize();
    char *pages = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + page, page, PROT_NONE);
    return memcpy(pages + page - size, payload, size);
}

int emit_all(void) {
    const sb_api *sb = sb_capsule_import_("switchboard._C_API", 0);
    sb_board *board = sb->default_board();
    short_launch *launch = at_an_edge(&(short_launch){.runtime = "old", .kernel = "k", .stream = 1}, sizeof *launch);
    short_copy *copy = at_an_edge(&(short_copy){.runtime = "old", .stream = 3}, sizeof *copy);
    short_completed *done = at_an_edge(&(short_completed){.runtime = "old", .stream = 4}, sizeof *done);
    sb_span outer, inner;
    int32_t result = 0;
    int status = sb->enter(sb->find(board, "device", "launch"), launch, &outer);
    status |= sb->enter(sb->find(board, "device", "copy"), copy, &inner);
    status |= sb->exit(&inner, &result);
    launch->stream = 2;
    status |= sb->exit(&outer, &result);
    return status | sb->emit(sb->find(board, "device", "completed"), done);
}
