/* A C program that declares events of its own, and a tool in it that listens to them. */
#include <stdio.h>
#include <switchboard.h>

typedef struct { const char *sql; } query_data;

static const sb_field fields[] = {
    {.name = "sql", .type = SB_STRING, .offset = offsetof(query_data, sql)},
};
static const sb_layout layout = {sizeof(query_data), 1, fields, NULL};

static void show(const sb_event *event, void *stream) {
    fprintf(stream, "%s: %s\n", event->name, ((const query_data *)event->data)->sql);
}

static int fail(const char *cause) {
    fprintf(stderr, "%s\n", cause);
    return 1;
}

int main(void) {
    const char *problem;
    const sb_api *sb = sb_start(&problem);
    if (!sb) return fail(problem);

    sb_board *board = sb->default_board();
    sb_declaration callbacks[] = {{"query", SB_NEXT_ID, &layout}};
    sb_subscriber tool;
    if (sb->add_domain(board, "db", callbacks, 1) < 0 || sb->subscriber(board, "log", &tool) < 0 ||
        sb->register_handler(tool, sb_numbered("db", SB_ALL), show, stdout, NULL) < 0)
        return fail(sb->last_error());

    sb_callback *query = sb->find(board, "db", "query");
    sb->emit(query, &(query_data){"select 1"});
    sb->close(tool, 5.0);
    sb->emit(query, &(query_data){"select 2"}); /* nobody listens any more */
    return 0;
}
