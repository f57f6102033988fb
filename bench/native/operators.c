/* What bench/test_ops.py calls through switchboard.ops. */
#include <switchboard_ops.h>

static sbo_value nothing(sbo_scope *scope, const sbo_value *args, size_t count) {
    return sbo_none();
}

static sbo_value add(sbo_scope *scope, const sbo_value *args, size_t count) {
    return sbo_int(args[0].integer + args[1].integer);
}

static void declare(sbo_library *library, const char *key, uint32_t flags) {
    sbo_impl(library, "bench::nothing", key, nothing, flags);
    sbo_impl(library, "bench::checked() -> None", key, nothing, flags);
    sbo_impl(library, "bench::add(int a, int b) -> int", key, add, flags);
    sbo_impl(library, "bench::take(Tensor x) -> None", key, nothing, flags);
}

SBO_LIBRARY(library) {
    declare(library, "released", 0);
    declare(library, "kept", SBO_KEEP_GIL);
}
