/* For the library that a runtime loads on a source's behalf, such as a layer or a tool. It needs
 * nothing to link, and loads into a process that has no Python. The manual is docs/source-api.md.
 */
#ifndef SWITCHBOARD_SOURCE_H
#define SWITCHBOARD_SOURCE_H

#ifdef __cplusplus
extern "C" {
#endif

/* Defined only in a process where a command waits for a runtime. */
extern void sb_runtime_starts_(const char *) __asm__("sb_runtime_starts_v1")
    __attribute__((weak, visibility("default")));

/* Call it when the program starts the runtime, on any thread, with or without the GIL. If a command
 * such as `switchboard trace` waits for that source, it is attached now. Otherwise nothing happens.
 */
static inline void sb_runtime_starts(const char *source) {
    if (sb_runtime_starts_) sb_runtime_starts_(source);
}

#ifdef __cplusplus
}
#endif

#endif
