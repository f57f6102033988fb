/* Payloads of the `cuda` source, and adapters for callbacks that were written for CUPTI or Kineto.
 * It needs no CUDA header. In cuda.driver and cuda.runtime, `data` is CUPTI's own
 * <function>_params; in cuda.sync and cuda.state, its CUpti_SynchronizeData and CUpti_StateData.
 */
#ifndef SWITCHBOARD_CUDA_H
#define SWITCHBOARD_CUDA_H

#include "switchboard.h"

/* cuda.resource: CUpti_ResourceData, with what its descriptor holds. The rest is zero. */
typedef struct sb_cuda_resource {
    uint64_t context, stream;
    uint64_t module, cubin, cubin_bytes;
    uint64_t graph, original_graph, node, original_node, node_type, dependency, graph_exec;
    uint64_t descriptor;
} sb_cuda_resource;

/* An event's `native`, under the flag SB_CUPTI. */
typedef struct sb_cupti_data {
    uint32_t domain;    /* a CUpti_CallbackDomain */
    const void *cbdata; /* as CUPTI passed it */
} sb_cupti_data;

/* CUpti_CallbackData, of the driver's and the runtime's domains. */
typedef struct sb_cupti_call {
    uint32_t site; /* 0 at the enter, 1 at the exit */
    const char *function_name;
    const void *params;
    void *result;
    const char *symbol; /* garbage, unless the call is a launch */
    void *context;
    uint32_t context_uid;
    uint64_t *correlation_data;
    uint32_t correlation;
} sb_cupti_call;

/* The `user` of the two adapters. It must outlive the registration:
 *
 *     static sb_foreign_callback mine = {(void (*)(void))my_cupti_callback, &my_state};
 *     sb->register_handler(tool, sb_named("cuda.driver", "cuLaunch*"), sb_call_cupti, &mine, NULL);
 */
typedef struct sb_foreign_callback {
    void (*function)(void);
    void *userdata;
} sb_foreign_callback;

static inline void sb_call_foreign_(const sb_event *event, void *user, int with_userdata) {
    const sb_foreign_callback *callback = (const sb_foreign_callback *)user;
    const sb_cupti_data *native = (const sb_cupti_data *)event->native;
    const void *cbdata;
    sb_cupti_call own;
    if (!(event->flags & SB_CUPTI)) return;
    cbdata = native->cbdata;
    if (event->site != SB_INSTANT) {
        own = *(const sb_cupti_call *)cbdata;
        own.correlation_data = event->slot;
        cbdata = &own;
    }
    if (with_userdata)
        ((void (*)(void *, uint32_t, uint32_t, const void *))callback->function)(
            callback->userdata, native->domain, event->callback, cbdata);
    else
        ((void (*)(uint32_t, uint32_t, const void *))callback->function)(
            native->domain, event->callback, cbdata);
}

/* Calls a CUpti_CallbackFunc: (userdata, domain, cbid, cbdata). */
static inline void sb_call_cupti(const sb_event *event, void *user) {
    sb_call_foreign_(event, user, 1);
}

/* Calls Kineto's kind: (domain, cbid, cbdata). */
static inline void sb_call_kineto(const sb_event *event, void *user) {
    sb_call_foreign_(event, user, 0);
}

#endif
