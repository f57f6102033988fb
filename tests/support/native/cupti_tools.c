/* Callbacks as their authors wrote them for CUPTI and for Kineto. */
#include <cupti.h>
#include <stdatomic.h>
#include <switchboard_cuda.h>

/* user: enters, exits that got their own correlationData back, the grids' sum, other events. */
void on_cupti(void *user, CUpti_CallbackDomain domain, CUpti_CallbackId id, const void *data) {
    const CUpti_CallbackData *call = data;
    atomic_long *counts = user;
    if (domain != CUPTI_CB_DOMAIN_DRIVER_API) {
        counts[3] += domain == CUPTI_CB_DOMAIN_RESOURCE && ((const CUpti_ResourceData *)data)->context;
    } else if (call->callbackSite == CUPTI_API_ENTER) {
        counts[0]++;
        *call->correlationData = (uintptr_t)user + call->correlationId;
        if (id == CUPTI_DRIVER_TRACE_CBID_cuLaunchKernel)
            counts[2] += ((const cuLaunchKernel_params *)call->functionParams)->gridDimX;
    } else {
        counts[1] += *call->correlationData == (uintptr_t)user + call->correlationId;
    }
}

atomic_long kineto_counts[4];

void on_kineto(CUpti_CallbackDomain domain, CUpti_CallbackId id, const CUpti_CallbackData *data) {
    on_cupti(kineto_counts, domain, id, data);
}

/* With the GIL. Gives the subscriber, or 0. */
sb_subscriber register_from_c(void *counts) {
    static sb_foreign_callback mine;
    const sb_api *sb = sb_import();
    sb_subscriber tool;
    mine = (sb_foreign_callback){(void (*)(void))on_cupti, counts};
    if (sb->attach(sb->default_board(), "cuda") || sb->subscriber(sb->default_board(), "C", &tool) ||
        sb->register_handler(tool, sb_named("cuda.driver", "cuLaunch*"), sb_call_cupti, &mine, NULL))
        return 0;
    return tool;
}

/* With the GIL. Collects under an external id, and gives the number dropped, or -1. */
long collect_from_c(void (*launch)(long)) {
    const sb_api *sb = sb_import();
    uint64_t dropped = 99;
    if (sb->push_external_id(0) != SB_INVALID || sb->push_external_id(7) || sb->external_id() != 7) return -1;
    launch(3);
    if (sb->pop_external_id() != 7 || sb->pop_external_id() != 0) return -1;
    if (sb->collect(NULL, 5, NULL) != SB_INVALID || sb->collect(sb->default_board(), 5, &dropped)) return -1;
    return dropped;
}

int close_from_c(sb_subscriber tool) { return sb_import()->close(tool, 5); }
