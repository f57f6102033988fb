/* The C API from C, without the GIL. Each scenario returns 0, or the line of the check that failed. */
#include <math.h>
#include <string.h>
#include <switchboard.h>

#define CHECK(condition) do { if (!(condition)) return __LINE__; } while (0)
#define FAILS(call, status, cause) CHECK((call) == (status) && strstr(sb->last_error(), cause))

static const sb_api *sb;
static const sb_declaration db[] = {{"connect", SB_NEXT_ID, NULL}, {"query", 7, NULL}};

int load(void) { return (sb = sb_import()) != NULL; }

static void count(const sb_event *event, void *user) { *(int *)user += event->site != SB_EXIT; }
static void keep(const sb_event *event, void *user) { *(sb_event *)user = *event; }

int events(sb_board *board) {
    sb_subscriber tool;
    sb_event last;
    sb_span span, moved;
    uint32_t domain;
    int data, result, others = 0;
    CHECK(sb->add_domain(board, "db", db, 2) == SB_OK && sb->add_domain(board, "db", db, 2) == SB_OK);
    CHECK(sb->domain_id(board, "db", &domain) == SB_OK);
    sb_callback *query = sb->find(board, "db", "query");
    CHECK(query && query == sb->lookup(board, domain, 7) && !sb_active(query));
    CHECK(sb->subscriber(board, "tool", &tool) == SB_OK);
    CHECK(sb->register_handler(tool, sb_numbered("db", 7), keep, &last, NULL) == SB_OK);
    for (int company = 0; company < 2; company++) { /* one handler has a path of its own */
        CHECK(sb_active(query) && sb->emit(query, &data) == SB_OK);
        CHECK(last.size == sizeof last && last.domain == domain && last.callback == 7);
        CHECK(last.site == SB_INSTANT && !last.flags && last.data == &data && !last.result);
        CHECK(strcmp(last.name, "query") == 0);
        uint64_t instant = last.correlation;
        CHECK(sb->enter(query, &data, &span) == SB_OK && last.site == SB_ENTER && !last.result);
        uint64_t entered = last.correlation;
        moved = span;
        memset(&span, 0xAA, sizeof span);
        CHECK(sb->exit(&moved, &result) == SB_OK && last.site == SB_EXIT && last.callback == 7);
        CHECK(last.data == &data && last.result == &result);
        CHECK(last.correlation == entered && entered != instant);
        CHECK(sb->register_handler(tool, sb_named("db", "q*"), count, &others, NULL) == SB_OK);
    }
    CHECK(others == 2);
    CHECK(sb->close(tool, 5) == SB_OK && !sb_active(query));
    return 0;
}

int one_tool(sb_board *board) {
    sb_subscriber first, second;
    sb_stats stats = {.size = sizeof stats};
    sb_span span;
    sb_event last;
    int others = 0;
    CHECK(sb->add_domain(board, "db", db, 2) == SB_OK);
    sb_callback *query = sb->find(board, "db", "query");
    CHECK(!sb->subscriber(board, "first", &first) && !sb->subscriber(board, "second", &second));
    CHECK(sb->register_handler(first, sb_named("db", "query"), keep, &last, NULL) == SB_OK);
    CHECK(sb->register_handler(second, sb_named("d*", "query"), count, &others, NULL) == SB_OK);
    CHECK(sb->enter(query, NULL, &span) == SB_OK && sb->finalize_subscriber(first, 5) == SB_OK);
    CHECK(sb->emit(query, NULL) == SB_OK && others == 2 && sb->is_finalized(board) == 0);
    CHECK(sb->reenable_subscriber(first) == SB_OK && sb->exit(&span, NULL) == SB_OK);
    CHECK(last.site == SB_ENTER && sb->emit(query, NULL) == SB_OK && last.site == SB_INSTANT);
    CHECK(sb->subscriber_stats(first, &stats) == SB_OK && stats.registrations == 1);
    CHECK(sb->flush_subscriber(first, 5) == SB_OK && sb->close(first, 5) == SB_OK);
    FAILS(sb->finalize_subscriber(first, 5), SB_CLOSED, "closed");
    FAILS(sb->reenable_subscriber(first), SB_CLOSED, "closed");
    FAILS(sb->subscriber_stats(first, &stats), SB_CLOSED, "closed");
    FAILS(sb->flush_subscriber(second, -1), SB_INVALID, "timeout");
    FAILS(sb->is_finalized(NULL), SB_INVALID, "NULL");
    CHECK(sb->finalize(board, 5) == SB_OK && sb->is_finalized(board) == 1);
    return sb->close(second, 5);
}

int switches(sb_board *board) {
    sb_subscriber tool;
    sb_selector all = sb_numbered("db", SB_ALL), later = sb_named("db", "later");
    sb_options once = {SB_ONCE | SB_PENDING, SB_INSTANT, 3};
    sb_declaration added = {"later", SB_NEXT_ID, NULL};
    sb_stats stats = {.size = sizeof stats};
    int calls = 0, first = 0;
    CHECK(sb->subscriber(board, "tool", &tool) == SB_OK);
    CHECK(sb->register_handler(tool, later, count, &first, &once) == SB_OK);
    CHECK(sb->add_domain(board, "db", db, 2) == SB_OK);
    CHECK(sb->register_handler(tool, all, count, &calls, NULL) == SB_OK);
    CHECK(sb->add_callback(board, "db", &added) == SB_OK);
    sb_callback *callback = sb->find(board, "db", "later");
    CHECK(sb->stats(board, &stats) == SB_OK && stats.registrations == 2);
    sb->emit(callback, NULL);
    sb->emit(callback, NULL);
    CHECK(calls == 2 && first == 1);
    CHECK(sb->disable(tool, later) == SB_OK && !sb_active(callback));
    CHECK(sb->is_enabled(tool, later) == 0 && sb->is_enabled(tool, sb_numbered("db", 7)) == 1);
    CHECK(sb->finalize(board, 5) == SB_OK && sb->enable(tool, all) == SB_OK && !sb_active(callback));
    CHECK(sb->reenable(board) == SB_OK && sb_active(callback) && sb->flush(board, 5) == SB_OK);
    CHECK(sb->unregister_handler(tool, later, count, &calls, 5) == SB_OK);
    CHECK(sb->unregister_handler(tool, later, count, &calls, 5) == SB_NOT_REGISTERED);
    CHECK(sb->remove_domain(board, "db", 5) == SB_OK && sb->emit(callback, NULL) == SB_OK);
    CHECK(calls == 2 && !sb->find(board, "db", "query"));
    return 0;
}

static struct { sb_board *board; sb_subscriber tool; int removed, finalized, calls; } inside;

static void meddle(const sb_event *event, void *user) {
    sb_selector own = sb_numbered("db", event->callback);
    inside.removed = sb->unregister_handler(inside.tool, own, meddle, user, INFINITY);
    sb->register_handler(inside.tool, own, count, &inside.calls, NULL);
    inside.finalized = sb->finalize(inside.board, INFINITY);
}

int changes_inside_a_handler(sb_board *board) {
    inside.board = board;
    inside.calls = 0;
    CHECK(sb->add_domain(board, "db", db, 2) == SB_OK);
    CHECK(sb->subscriber(board, "tool", &inside.tool) == SB_OK);
    CHECK(sb->register_handler(inside.tool, sb_named("db", "query"), meddle, NULL, NULL) == SB_OK);
    sb_callback *query = sb->find(board, "db", "query");
    sb->emit(query, NULL);
    CHECK(inside.removed == SB_UNFINISHED && inside.finalized == SB_UNFINISHED);
    CHECK(!sb_active(query) && inside.calls == 0 && sb->reenable(board) == SB_OK);
    sb->emit(query, NULL);
    CHECK(inside.calls == 1);
    return 0;
}

int bad_calls(sb_board *board) {
    sb_subscriber tool, closed;
    sb_selector query = sb_named("db", "query");
    sb_options urgent = {0, 0, 1}, odd_flag = {64, 0, 0}, odd_site = {0, 3, 0};
    sb_declaration high = {"high", SB_MAX_ID + 1, NULL}, nameless = {NULL, 0, NULL};
    sb_span span = {{0}};
    sb_stats stats = {0};
    uint32_t id;
    int calls = 0;
    CHECK(sb->add_domain(board, "db", db, 2) == SB_OK && !sb->subscriber(board, "tool", &tool));
    CHECK(!sb->subscriber(board, "closed", &closed) && !sb->close(closed, 0) && !sb->close(closed, 0));
    CHECK(sb->register_handler(tool, query, count, &calls, NULL) == SB_OK);

    FAILS(sb->add_domain(board, "db", db, 1), SB_CONFLICT, "query");
    FAILS(sb->add_domain(board, "new", &high, 1), SB_LIMIT, "1048575");
    FAILS(sb->add_domain(board, "new", &nameless, 1), SB_INVALID, "name");
    FAILS(sb->add_domain(board, "new", NULL, 1), SB_INVALID, "NULL");
    FAILS(sb->add_domain(board, NULL, db, 1), SB_INVALID, "name");
    FAILS(sb->add_domain(NULL, "new", db, 1), SB_INVALID, "board");
    FAILS(sb->domain_id(board, "new", &id), SB_UNKNOWN_DOMAIN, "new");
    FAILS(sb->add_callback(board, "db", &high), SB_LIMIT, "high");
    FAILS(sb->add_callback(board, "db", NULL), SB_INVALID, "NULL");
    FAILS(sb->add_callback(board, "no", db), SB_UNKNOWN_DOMAIN, "no");
    FAILS(sb->remove_domain(board, "no", 1), SB_UNKNOWN_DOMAIN, "no");
    FAILS(sb->subscriber(board, NULL, &closed), SB_INVALID, "name");

    FAILS(sb->register_handler(tool, query, NULL, NULL, NULL), SB_INVALID, "handler");
    FAILS(sb->register_handler(tool, query, count, &calls, &urgent), SB_CONFLICT, "options");
    FAILS(sb->register_handler(tool, query, count, NULL, &odd_flag), SB_INVALID, "flag");
    FAILS(sb->register_handler(tool, query, count, NULL, &odd_site), SB_INVALID, "site");
    FAILS(sb->register_handler(closed, query, count, NULL, NULL), SB_CLOSED, "closed");
    FAILS(sb->register_handler(0xBADBADBAD, query, count, NULL, NULL), SB_CLOSED, "closed");
    FAILS(sb->register_handler(tool, sb_named("no", "*"), count, 0, 0), SB_UNKNOWN_DOMAIN, "no");
    FAILS(sb->register_handler(tool, sb_named("db", "x*"), count, 0, 0), SB_UNKNOWN_CALLBACK, "x*");
    FAILS(sb->disable(tool, sb_numbered("db", 3)), SB_UNKNOWN_CALLBACK, "id 3");
    FAILS(sb->disable(tool, sb_numbered("db", 1u << 31)), SB_UNKNOWN_CALLBACK, "limit");
    FAILS(sb->disable(tool, sb_named("db", NULL)), SB_INVALID, "name");
    FAILS(sb->is_enabled(tool, sb_named(NULL, "query")), SB_INVALID, "name");
    FAILS(sb->unregister_handler(tool, query, count, &calls, -1), SB_INVALID, "timeout");
    FAILS(sb->finalize(board, NAN), SB_INVALID, "timeout");
    FAILS(sb->finalize(NULL, 1), SB_INVALID, "board");
    FAILS(sb->reenable(NULL), SB_INVALID, "board");
    FAILS(sb->stats(board, &stats), SB_INVALID, "size");
    FAILS(sb->attach(board, "nonesuch"), SB_SOURCE, "unknown source 'nonesuch'");

    CHECK(!sb->find(board, "db", "no") && !sb->find(NULL, "db", "query") && !sb->find(board, 0, 0));
    CHECK(!sb->lookup(board, 1, SB_ALL) && !sb->lookup(board, SB_ALL, 0) && !sb->lookup(0, 1, 7));
    CHECK(!sb_active(NULL) && sb->emit(NULL, NULL) == SB_OK && sb->exit(&span, NULL) == SB_OK);
    CHECK(sb->enter(NULL, NULL, &span) == SB_OK && sb->exit(&span, NULL) == SB_OK);
    FAILS(sb->enter(sb->find(board, "db", "query"), NULL, NULL), SB_INVALID, "span");
    FAILS(sb->exit(NULL, NULL), SB_INVALID, "span");

    sb->emit(sb->find(board, "db", "query"), NULL);
    CHECK(calls == 1 && sb->close(tool, 5) == SB_OK);
    return 0;
}

static int declare(sb_board *board, sb_field field) {
    sb_field fields[] = {{.name = "first", .type = SB_DOUBLE}, field};
    sb_layout layout = {16, 2, fields, NULL};
    sb_declaration callback = {"call", 0, &layout};
    return sb->add_domain(board, "new", &callback, 1);
}

#define FIELD(...) declare(board, (sb_field){.name = "x", __VA_ARGS__})

int bad_layouts(sb_board *board) {
    static sb_layout endless;
    static const sb_field again = {
        .name = "next", .type = SB_STRUCT, .flags = SB_INDIRECT, .layout = &endless};
    endless = (sb_layout){8, 1, &again, NULL};
    FAILS(FIELD(.type = 99), SB_INVALID, "unknown type");
    FAILS(FIELD(.type = SB_INT32, .offset = 13), SB_INVALID, "ends past");
    FAILS(FIELD(.type = SB_INT64, .offset = 8, .length = 1u << 31), SB_INVALID, "ends past");
    FAILS(FIELD(.type = SB_STRING, .offset = 4), SB_INVALID, "overlaps");
    FAILS(FIELD(.type = SB_INT8, .offset = 8, .flags = SB_OUTPUT), SB_INVALID, "flags");
    FAILS(FIELD(.type = SB_INT8, .offset = 8, .bit_width = 9), SB_INVALID, "bit field");
    FAILS(FIELD(.type = SB_STRUCT, .offset = 8), SB_INVALID, "without a layout");
    FAILS(FIELD(.type = SB_STRUCT, .offset = 8, .layout = &endless), SB_LIMIT, "levels");
    FAILS(FIELD(.type = SB_INT8, .offset = 8, .flags = SB_INDIRECT, .counter = "first"), SB_INVALID,
          "counter");
    FAILS(declare(board, (sb_field){.name = "first", .type = SB_INT8}), SB_INVALID, "two fields");
    CHECK(!sb->find(board, "new", "call") && FIELD(.type = SB_STRING, .offset = 8) == SB_OK);
    return 0;
}
