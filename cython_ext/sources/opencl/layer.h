/* What the layer and the Cython side share. The layer exports one sb_layer, as sb_opencl_layer. */
#ifndef SB_LAYER_H
#define SB_LAYER_H

#include "switchboard_opencl.h"

#define SB_MAX_LOADERS 8
#define SB_MAX_EXTENSIONS 128

typedef struct sb_cl_call sb_cl_call;
struct sb_cl_call {
    uint32_t id;
    void **runtime; /* the table below the layer */
    void *args;     /* an sb_<function>_args */
    void *result;
    void (*forward)(sb_cl_call *); /* calls the runtime, and fills in the result */
};

typedef struct {
    const void *code; /* an address in the loader; set last */
    void *runtime[SB_OPENCL_FUNCTIONS];
} sb_loader;

typedef struct { /* all atomic */
    void *function; /* the vendor's; NULL while the entry is free */
    char *name;
    uint64_t calls;
} sb_extension;

typedef struct {
    void *hook;       /* atomic: NULL, or a void (*)(sb_cl_call *) that must call `forward` */
    uint32_t loaders; /* atomic: how many have initialized the layer, even past the limit */
    sb_loader loader[SB_MAX_LOADERS];
    sb_extension extension[SB_MAX_EXTENSIONS];
    uint32_t has_more_extensions; /* atomic: the calls of some are not counted */
} sb_layer;

#endif
