/* The library named in OPENCL_LAYERS. It links no libpython, and until a board installs its hook
 * it passes every call through, as it must in a child process that inherits the variable.
 *
 * A process may hold several loaders (pyopencl brings its own) that all open this one library.
 * A call does not say which of them made it, so each gets its own set of entry points.
 */
#define _GNU_SOURCE
#include "layer.h"

#include <dlfcn.h>
#include <string.h>
#include <switchboard_source.h>

#define EXPORTED __attribute__((visibility("default")))

enum { CL_SUCCESS = 0, CL_OUT_OF_RESOURCES = -5, CL_INVALID_VALUE = -30 };
enum { CL_LAYER_API_VERSION = 0x4240, CL_LAYER_NAME = 0x4241, CL_LAYER_API_VERSION_100 = 100 };

EXPORTED sb_layer sb_opencl_layer;

#include "extensions.h"

static int has_started; /* atomic */

/* Not in clInitLayer, where attaching could not call the loader. A thread that comes meanwhile
 * asks too, so that it can be made to wait. */
__attribute__((cold)) static void start(void) {
    static __thread int is_starting; /* attaching calls the runtime */
    if (is_starting) return;
    is_starting = 1;
    sb_runtime_starts("opencl");
    __atomic_store_n(&has_started, 1, __ATOMIC_RELEASE);
}

__attribute__((noinline)) static void route(int loader, uint32_t id, void *args, void *result,
                                            void (*forward)(sb_cl_call *)) {
    sb_cl_call call = {id, sb_opencl_layer.loader[loader].runtime, args, result, forward};
    if (!__atomic_load_n(&has_started, __ATOMIC_ACQUIRE)) start();
    void *hook = __atomic_load_n(&sb_opencl_layer.hook, __ATOMIC_ACQUIRE);
    (hook ? (void (*)(sb_cl_call *))hook : forward)(&call);
    if (id == SB_clGetExtensionFunctionAddress ||
        id == SB_clGetExtensionFunctionAddressForPlatform) {
        const char *name = ((const char **)args)[id != SB_clGetExtensionFunctionAddress];
        *(void **)result = counting_stub(loader, name, *(void **)result);
    }
}

#define UNWRAP(...) __VA_ARGS__
#define RETURNS_VALUE(type) type
#define RETURNS_NOTHING(type) void
#define KEEP_VALUE(type) *(type *)call->result =
#define KEEP_NOTHING(type)
#define GIVE_VALUE return result
#define GIVE_NOTHING

#define FUNCTION(name, type, kind, parameters, names, members)                                    \
    static void forward_##name(sb_cl_call *call) {                                                \
        const sb_##name##_args *a = call->args;                                                   \
        (void)a;                                                                                  \
        KEEP_##kind(type)((RETURNS_##kind(type)(*) parameters)call->runtime[SB_##name]) members;  \
    }
#include "functions.h"
#undef FUNCTION

#define ENTRY(loader, name, type, kind, parameters, names)                                        \
    static RETURNS_##kind(type) name##_##loader parameters {                                      \
        sb_##name##_args packed = {UNWRAP names};                                                 \
        type result = 0;                                                                          \
        route(loader, SB_##name, &packed, &result, forward_##name);                               \
        GIVE_##kind;                                                                              \
    }
#define EACH_LOADER(F, ...)                                                                       \
    F(0, __VA_ARGS__) F(1, __VA_ARGS__) F(2, __VA_ARGS__) F(3, __VA_ARGS__)                       \
    F(4, __VA_ARGS__) F(5, __VA_ARGS__) F(6, __VA_ARGS__) F(7, __VA_ARGS__)

#define FUNCTION(name, type, kind, parameters, names, members)                                    \
    EACH_LOADER(ENTRY, name, type, kind, parameters, names)
#include "functions.h"
#undef FUNCTION

#define SLOT(loader, name) [loader][SB_##name] = (void *)name##_##loader,
#define FUNCTION(name, ...) EACH_LOADER(SLOT, name)
static void *tables[SB_MAX_LOADERS][SB_OPENCL_FUNCTIONS] = {
#include "functions.h"
};
#undef FUNCTION

EXPORTED int32_t clGetLayerInfo(uint32_t what, size_t room, void *value, size_t *size_ret) {
    static const uint32_t version = CL_LAYER_API_VERSION_100;
    static const char name[] = "switchboard";
    size_t size = what == CL_LAYER_NAME ? sizeof(name) : sizeof(version);
    if ((what != CL_LAYER_NAME && what != CL_LAYER_API_VERSION) || (value && room < size))
        return CL_INVALID_VALUE;
    if (value) memcpy(value, what == CL_LAYER_NAME ? (const void *)name : &version, size);
    if (size_ret) *size_ret = size;
    return CL_SUCCESS;
}

static int32_t join(const void *code, uint32_t entries, void *const *below, uint32_t *entries_ret,
                    void *const **table_ret) {
    if (!below || !entries_ret || !table_ret) return CL_INVALID_VALUE;
    uint32_t index = __atomic_fetch_add(&sb_opencl_layer.loaders, 1, __ATOMIC_SEQ_CST);
    if (index >= SB_MAX_LOADERS) return CL_OUT_OF_RESOURCES; /* the loader goes on without us */
    sb_loader *loader = &sb_opencl_layer.loader[index];
    if (entries > SB_OPENCL_FUNCTIONS) entries = SB_OPENCL_FUNCTIONS;
    for (uint32_t id = 0; id < entries; id++) {
        loader->runtime[id] = below[id];
        if (!below[id]) tables[index][id] = NULL;
    }
    __atomic_store_n(&loader->code, code, __ATOMIC_RELEASE);
    *entries_ret = entries;
    *table_ret = tables[index];
    return CL_SUCCESS;
}

EXPORTED int32_t clInitLayer(uint32_t entries, void *const *below, uint32_t *entries_ret,
                             void *const **table_ret) {
    return join(__builtin_return_address(0), entries, below, entries_ret, table_ret);
}

/* Newer loaders silently reject a layer that lacks this. */
EXPORTED int32_t clInitLayerWithProperties(uint32_t entries, void *const *below,
                                           uint32_t *entries_ret, void *const **table_ret,
                                           const uint64_t *properties) {
    (void)properties;
    return join(__builtin_return_address(0), entries, below, entries_ret, table_ret);
}

EXPORTED int32_t clDeinitLayer(void) { return CL_SUCCESS; }
