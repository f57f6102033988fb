/* Python, linked with a sanitizer's runtime. Unlike LD_PRELOAD, this reaches every child that is
 * started as sys.executable, whatever its environment, and leaves compilers and shells alone.
 */
#include <Python.h>

/* CPython leaves memory behind at exit, and some tests send themselves fatal signals. */
#define ADDRESS_OPTIONS                                                                           \
    "detect_leaks=0:verify_asan_link_order=0:allocator_may_return_null=1:handle_segv=0:"          \
    "handle_sigbus=0:abort_on_error=1:quarantine_size_mb=32:malloc_context_size=8"

const char *__asan_default_options(void) { return ADDRESS_OPTIONS; }
const char *__ubsan_default_options(void) { return "print_stacktrace=1:abort_on_error=1"; }
/* ThreadSanitizer's own report of a crash can hang. */
const char *__tsan_default_options(void) {
    return "halt_on_error=1:abort_on_error=1:handle_segv=0:handle_sigbus=0";
}

int main(int argc, char **argv) {
    setenv("PYTHONMALLOC", "malloc", 0); /* or the sanitizer would not see objects come and go */
    setenv("ASAN_OPTIONS", ADDRESS_OPTIONS, 0); /* for C programs that open our injection shims */
    return Py_BytesMain(argc, argv);
}
