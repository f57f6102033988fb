/* Counting the calls of extension functions, for layer.c.
 *
 * A program gets such a function's address from the vendor, so its calls bypass the loader and all
 * layers. We give it a stub that counts and passes the call on, and so can say what was missed.
 * OpenCL's functions take only integers and pointers, so a stub need not know the signature.
 */
typedef uintptr_t word;
#define WORDS(W)                                                                                  \
    W(0), W(1), W(2), W(3), W(4), W(5), W(6), W(7), W(8), W(9), W(10), W(11), W(12), W(13),       \
    W(14), W(15), W(16), W(17), W(18), W(19)
#define PARAMETER(n) word a##n
#define ARGUMENT(n) a##n

__attribute__((noinline)) static word count_and_call(int index, WORDS(PARAMETER)) {
    sb_extension *extension = &sb_opencl_layer.extension[index];
    __atomic_fetch_add(&extension->calls, 1, __ATOMIC_RELAXED);
    return ((word(*)(WORDS(PARAMETER)))extension->function)(WORDS(ARGUMENT));
}

#define EIGHT(F, n) F(n##0) F(n##1) F(n##2) F(n##3) F(n##4) F(n##5) F(n##6) F(n##7)
#define SIXTY_FOUR(F, n)                                                                          \
    EIGHT(F, n##0) EIGHT(F, n##1) EIGHT(F, n##2) EIGHT(F, n##3)                                   \
    EIGHT(F, n##4) EIGHT(F, n##5) EIGHT(F, n##6) EIGHT(F, n##7)
#define EACH_STUB(F) SIXTY_FOUR(F, 00) SIXTY_FOUR(F, 01) /* numbered in octal */

#define STUB(n)                                                                                   \
    static word stub_##n(WORDS(PARAMETER)) { return count_and_call(n, WORDS(ARGUMENT)); }
EACH_STUB(STUB)
#define STUB_ADDRESS(n) (void *)stub_##n,
static void *const stubs[SB_MAX_EXTENSIONS] = {EACH_STUB(STUB_ADDRESS)};

/* A loader answers for some extensions with entry points of its own, which do reach the layer. */
static int is_in_library_of(const void *address, const void *other) {
    Dl_info first, second;
    return dladdr(address, &first) && dladdr(other, &second) && first.dli_fbase == second.dli_fbase;
}

static void *counting_stub(int loader, const char *name, void *function) {
    if (!name || !function || is_in_library_of(function, sb_opencl_layer.loader[loader].code))
        return function;
    for (int index = 0; index < SB_MAX_EXTENSIONS; index++) {
        sb_extension *extension = &sb_opencl_layer.extension[index];
        void *found = NULL;
        if (__atomic_compare_exchange_n(&extension->function, &found, function, 0, __ATOMIC_ACQ_REL,
                                        __ATOMIC_ACQUIRE))
            __atomic_store_n(&extension->name, strdup(name), __ATOMIC_RELEASE);
        if (!found || found == function) return stubs[index];
    }
    __atomic_store_n(&sb_opencl_layer.has_more_extensions, 1, __ATOMIC_RELAXED);
    return function;
}
