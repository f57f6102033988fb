/* Payloads of the `libtorch` source. They only ever grow at the end. See docs/reference/pytorch-sources.md. */
#ifndef SWITCHBOARD_LIBTORCH_H
#define SWITCHBOARD_LIBTORCH_H

#include "switchboard.h"

typedef struct sb_libtorch_op_data { /* libtorch.op */
    uint64_t node;    /* of autograd: the one that it would make, or that it runs; or 0 */
    uint8_t backward; /* it runs that node */
} sb_libtorch_op_data;

typedef struct sb_libtorch_range_data { /* libtorch.range and libtorch.collective */
    const char *message;
} sb_libtorch_range_data;

typedef struct sb_libtorch_inputs_data { /* libtorch.inputs, with its operator's correlation */
    const char *shapes;
} sb_libtorch_inputs_data;

typedef struct sb_libtorch_module_data { /* libtorch.module */
    const char *path;
    const char *type;
} sb_libtorch_module_data;

typedef struct sb_libtorch_memory_data { /* libtorch.memory */
    int64_t bytes; /* below 0 for a free */
    uint64_t total;
    uint64_t address;
} sb_libtorch_memory_data;

#endif
