/* Ids and the payloads of the `nvtx` source, for C handlers. It needs no NVTX header. */
#ifndef SWITCHBOARD_NVTX_H
#define SWITCHBOARD_NVTX_H

#include "switchboard.h"

enum { SB_NVTX_RANGE, SB_NVTX_MARK };

/* What the program did not give is NULL or zero. */
typedef struct sb_nvtx_data {
    const char *message;
    const char *domain;
    const char *category_name;
    uint32_t category;
    uint32_t color; /* ARGB */
    sb_number payload;
} sb_nvtx_data;

enum { SB_NVTX_THREAD_NAMED }; /* in the domain nvtx.thread */

typedef struct sb_nvtx_thread_data {
    const char *name;
    uint32_t thread; /* the kernel's id for it */
} sb_nvtx_thread_data;

#endif
