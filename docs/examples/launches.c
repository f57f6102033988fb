/* A tool in C: cc -shared -fPIC $(switchboard config --cflags) launches.c -o liblaunches.so */
#include <stdio.h>
#include <switchboard_tool.h>

static unsigned long launches;

static void on_launch(const sb_event *event, void *user) {
    (void)event, (void)user;
    __atomic_add_fetch(&launches, 1, __ATOMIC_RELAXED);
}

static const char *finish(sb_tool *tool) {
    static char text[40];
    (void)tool;
    snprintf(text, sizeof text, "%lu launches", __atomic_load_n(&launches, __ATOMIC_RELAXED));
    return text;
}

const char *sb_tool_start(sb_tool *tool) {
    sb_options options = {SB_PENDING, SB_ENTER, 0};
    launches = 0; /* A forked child counts its own. */
    tool->finish = finish;
    int failed = tool->api->register_handler(tool->subscriber, sb_named("device", "launch"),
                                             on_launch, NULL, &options);
    return failed ? tool->api->last_error() : NULL;
}
