/* Ids and payloads of the `opencl` source, for C handlers. It needs no OpenCL header. */
#ifndef SWITCHBOARD_OPENCL_H
#define SWITCHBOARD_OPENCL_H

#include "switchboard.h"
#include "switchboard_opencl_api.h" /* opencl.runtime */

/* opencl.resource */
enum {
    SB_OPENCL_CONTEXT_CREATED, SB_OPENCL_CONTEXT_DESTROYED,
    SB_OPENCL_QUEUE_CREATED, SB_OPENCL_QUEUE_DESTROYED,
    SB_OPENCL_BUFFER_CREATED, SB_OPENCL_BUFFER_DESTROYED,
    SB_OPENCL_PROGRAM_CREATED, SB_OPENCL_PROGRAM_DESTROYED,
    SB_OPENCL_KERNEL_CREATED, SB_OPENCL_KERNEL_DESTROYED,
    SB_OPENCL_PROGRAM_BUILT, SB_OPENCL_PROGRAM_FAILED
};

typedef struct sb_opencl_resource {
    uint64_t handle;
    uint64_t context;
    uint64_t parent; /* a kernel's program, or the buffer whose memory this one shares; or 0 */
    uint64_t bytes;  /* of a buffer, an image or a pipe */
} sb_opencl_resource;

#endif
