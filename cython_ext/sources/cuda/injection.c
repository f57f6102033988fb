/* The library named in CUDA_INJECTION64_PATH, which the driver opens as it initializes. */
#include <switchboard_source.h>

__attribute__((visibility("default"))) int InitializeInjection(void) {
    sb_runtime_starts("cuda");
    return 1;
}
