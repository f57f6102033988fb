/* For the library that a runtime loads on a source's behalf, such as a layer or a tool. It needs
 * nothing to link, and loads into a process that has no Python. The manual is docs/reference/source-api.md.
 */
#ifndef SWITCHBOARD_SOURCE_H
#define SWITCHBOARD_SOURCE_H

#ifdef __cplusplus
extern "C" {
#endif

#define SB_WEAK_(symbol) __asm__(symbol) __attribute__((weak, visibility("default")))
/* Defined only where a command waits for a runtime in the program's own Python. */
extern void sb_runtime_starts_(const char *) SB_WEAK_("sb_runtime_starts_v1");
extern char *sb_get_variable_(const char *) SB_WEAK_("secure_getenv");
extern void *sb_open_library_(const char *, int) SB_WEAK_("dlopen");
extern void *sb_find_in_library_(void *, const char *) SB_WEAK_("dlsym");
#undef SB_WEAK_

/* Elsewhere the command has named a library that starts its tool. */
static inline void sb_start_tools_(const char *source) {
    const char *path = sb_get_variable_ ? sb_get_variable_("SWITCHBOARD_LIBRARY") : 0;
    void *library = path && sb_open_library_ ? sb_open_library_(path, 2 /* RTLD_NOW */) : 0;
    void *found = library ? sb_find_in_library_(library, "sb_start_tools_v1") : 0;
    void (*start_tools)(const char *);
    __builtin_memcpy(&start_tools, &found, sizeof found);
    if (found) start_tools(source);
}

/* Call it when the program starts the runtime, on any thread, with or without the GIL. If a command
 * such as `switchboard trace` waits for that source, it is attached now. Otherwise nothing happens.
 */
static inline void sb_runtime_starts(const char *source) {
    (sb_runtime_starts_ ? sb_runtime_starts_ : sb_start_tools_)(source);
}

#ifdef __cplusplus
}
#endif

#endif
