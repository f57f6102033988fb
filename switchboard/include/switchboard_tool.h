/* For a tool in C, which `switchboard run --tool ./libmine.so` puts into a program. It needs
 * nothing to link. The manual is docs/tasks/write-a-tool.md.
 */
#ifndef SWITCHBOARD_TOOL_H
#define SWITCHBOARD_TOOL_H

#include "switchboard.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A tool in one process. It lives as long as that does, and only ever grows at the end. */
typedef struct sb_tool {
    const sb_api *api;
    sb_subscriber subscriber; /* the tool's own, on the default board */
    int argc;                 /* the words after the library's path; argv[0] is that path */
    const char *const *argv;

    /* The tool may set these. `finish` is called at the process's end, and the command prints the
     * text that it returns, unless that is NULL. */
    const char *(*finish)(struct sb_tool *tool);
    void *user;
} sb_tool;

/* The one function that a tool defines. It is called in each process once a source has attached,
 * and again, with a new sb_tool, in a child that Python forks. It returns NULL, or why it failed. */
__attribute__((visibility("default"))) const char *sb_tool_start(sb_tool *tool);

#ifdef __cplusplus
}
#endif

#endif
