/* What the injection library and the Cython side share. It exports one, as sb_nvtx_injection. */
#include "switchboard_nvtx.h"

enum {
    SB_NVTX_DO_MARK, SB_NVTX_DO_PUSH, SB_NVTX_DO_POP, SB_NVTX_DO_START, SB_NVTX_DO_END,
    SB_NVTX_DO_NAME_THREAD, /* the id is the thread's, and the message its name */
    SB_NVTX_DO_CROWDED      /* many more strings have been registered */
};

/* A start returns the range's id, and an end gets it. Equal domains are the same pointer. */
typedef uint64_t (*sb_nvtx_hook)(int action, const sb_nvtx_data *data, uint64_t id);

typedef struct {
    void *hook;       /* atomic: NULL, or an sb_nvtx_hook */
    uint64_t domains; /* atomic: how often one has been created, to see that calls get here */
    void (*release)(const char *text); /* undoes one registration of that string */
} sb_nvtx_injection_t;
