/* Each limit of the C API, at it and just past it. Gives the line that failed, or 0. */
#include <stdio.h>
#include <string.h>
#include <switchboard.h>

#define CHECK(condition) if (!(condition)) return __LINE__
#define REFUSED(call, words) CHECK((call) == SB_LIMIT && strstr(sb->last_error(), words))

static const sb_api *sb;
static sb_board *board;

static int add(const char *name, uint32_t id, const sb_layout *layout) {
    sb_declaration declaration = {name, id, layout};
    return sb->add_callback(board, "c", &declaration);
}

static int names_and_ids(void) {
    char name[SB_MAX_NAME + 2] = {0};
    sb_declaration one = {"one", 0, NULL};
    sb_subscriber tool;
    memset(name, 'x', SB_MAX_NAME + 1);
    REFUSED(sb->add_domain(board, name, NULL, 0), "255 bytes");
    REFUSED(sb->subscriber(board, name, &tool), "255 bytes");
    REFUSED(add(name, SB_NEXT_ID, NULL), "255 bytes");
    CHECK(sb->add_domain(board, name + 1, NULL, 0) == SB_OK);
    CHECK(sb->subscriber(board, name + 1, &tool) == SB_OK);
    CHECK(add(name + 1, SB_NEXT_ID, NULL) == SB_OK);
    REFUSED(add("high", SB_MAX_ID + 1, NULL), "1048575");
    CHECK(add("high", SB_MAX_ID, NULL) == SB_OK);
    REFUSED(add("next", SB_NEXT_ID, NULL), "1048575");
    REFUSED(sb->add_domain(board, "many", &one, SB_MAX_ID + 2), "1048576 callbacks");
    return 0;
}

static int layouts(void) {
    static char names[4097][8];
    static sb_field fields[4097];
    sb_field inner[9];
    sb_layout levels[9];
    for (int i = 0; i < 4097; i++) {
        snprintf(names[i], sizeof(names[i]), "f%d", i);
        fields[i] = (sb_field){.name = names[i], .type = SB_INT8};
    }
    for (int i = 0; i < 9; i++) {
        inner[i] = (sb_field){.name = "a", .type = SB_STRUCT, .layout = i ? &levels[i - 1] : NULL};
        levels[i] = (sb_layout){1, 1, i ? &inner[i] : fields, NULL};
    }
    REFUSED(add("wide", SB_NEXT_ID, &(sb_layout){1, 4097, fields, NULL}), "4096 fields");
    CHECK(add("wide", SB_NEXT_ID, &(sb_layout){1, 4096, fields, NULL}) == SB_OK);
    REFUSED(add("large", SB_NEXT_ID, &(sb_layout){(1 << 20) + 1, 1, fields, NULL}), "1048576 bytes");
    CHECK(add("large", SB_NEXT_ID, &(sb_layout){1 << 20, 1, fields, NULL}) == SB_OK);
    REFUSED(add("deep", SB_NEXT_ID, &levels[8]), "8 levels");
    CHECK(add("deep", SB_NEXT_ID, &levels[7]) == SB_OK);
    return 0;
}

int limits(void) {
    CHECK(sb = sb_import());
    board = sb->default_board();
    CHECK(sb->add_domain(board, "c", NULL, 0) == SB_OK);
    int line = layouts();
    return line ? line : names_and_ids();
}
