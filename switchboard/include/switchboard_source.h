/* For the library that a runtime loads on a source's behalf, such as a layer or a tool. It needs
 * nothing to link, and loads into a process that has no Python. The manual is
 * docs/tasks/add-a-runtime.md.
 */
#ifndef SWITCHBOARD_SOURCE_H
#define SWITCHBOARD_SOURCE_H

#include "switchboard.h"

#ifdef __cplusplus
extern "C" {
#endif

#define SB_WEAK_(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))
/* Defined only where a command waits for a runtime in the program's own Python. */
extern void sb_runtime_starts_(const char *) SB_WEAK_("sb_runtime_starts_v1");
extern char *sb_get_variable_(const char *) SB_WEAK_("secure_getenv");
#undef SB_WEAK_

/* Elsewhere the command has named a library that starts its tools. This returns 0 if that cannot be
 * loaded. Before glibc 2.34 a program need not have libdl, but libc has a dlopen of its own. */
static inline int sb_start_tools_(const char *source) {
    const char *path = sb_get_variable_ ? sb_get_variable_("SWITCHBOARD_LIBRARY") : NULL;
    void *(*open_library)(const char *, int), (*start_tools)(const char *), *found;
    if (!path) return 1;
    found = sb_find_export_("dlopen", NULL);
    if (!found) found = sb_find_export_("__libc_dlopen_mode", NULL);
    __builtin_memcpy(&open_library, &found, sizeof found);
    if (!found || !open_library(path, 2 /* RTLD_NOW */)) return 0;
    found = sb_find_export_("sb_start_tools_v1", NULL);
    __builtin_memcpy(&start_tools, &found, sizeof found);
    if (found) start_tools(source);
    return found != NULL;
}

/* Call it when the program starts the runtime, on any thread, with or without the GIL. If a command
 * such as `switchboard trace` waits for that source, it is attached now. Otherwise nothing happens.
 */
static inline void sb_runtime_starts(const char *source) {
    if (sb_runtime_starts_) sb_runtime_starts_(source);
    else sb_start_tools_(source);
}

#ifdef __cplusplus
}
#endif

#endif
