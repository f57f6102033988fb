/* What we use of PyTorch's C++, as C sees it. tests/sources/pytorch holds this to PyTorch's headers. */
#ifndef SB_LIBTORCH_ABI_H
#define SB_LIBTORCH_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { SB_BACKWARD_SCOPE = 1, SB_USER_SCOPE = 7, SB_SCOPES = 10 };
enum { SB_THREAD_OFFSET = 88, SB_TENSOR_TAG = 1, SB_INLINE_SIZES = 5 };

typedef struct { /* at::RecordFunctionCallback */
    void *start, *end;
    double probability;
    uint8_t scopes[SB_SCOPES];
    uint8_t needs_inputs, needs_outputs, needs_ids;
} sb_torch_callback;

typedef struct { /* c10::IValue */
    const char *payload;
    uint32_t tag;
} sb_torch_value;

typedef struct { /* c10::ArrayRef<IValue> */
    const sb_torch_value *items;
    size_t count;
} sb_torch_values;

typedef struct { /* c10::detail::ListImpl */
    void *counted[2];
    const sb_torch_value *begin, *end;
} sb_torch_list;

typedef struct { /* c10::impl::SizesAndStrides */
    size_t count;
    union { const int64_t *outside; int64_t inside[SB_INLINE_SIZES]; };
} sb_torch_sizes;

typedef struct { /* c10::DataPtr. It is too large for registers, so C returns it as C++ does. */
    void *data;
    void (*deleter)(void *);
    void *context;
    uint64_t device;
} sb_torch_data;

/* A start callback returns a std::unique_ptr, which C++ does through a hidden pointer. x86-64
 * passes that as a first argument. AArch64 has x8 for it, which C can use only for larger results.
 * So PyTorch is given sb_torch_start, which calls `start(result, function)` on both.
 */
#define SB_START_CALLBACK(start)                                                                  \
    __attribute__((used, visibility("hidden"))) void *sb_torch_started(void **result,             \
                                                                       const char *function) {    \
        *result = start(function);                                                                \
        return result;                                                                            \
    }                                                                                             \
    SB_START_ENTRY

#if defined(__aarch64__)
#define SB_START_ENTRY                                                                            \
    __asm__(".pushsection .text\n.p2align 2\n.globl sb_torch_start\n.hidden sb_torch_start\n"     \
            ".type sb_torch_start, %function\nsb_torch_start:\n"                                  \
            "hint 34\n" /* bti c */                                                               \
            "mov x1, x0\nmov x0, x8\nb sb_torch_started\n.popsection");                           \
    __attribute__((visibility("hidden"))) void sb_torch_start(void);
#else
#define SB_START_ENTRY
#define sb_torch_start sb_torch_started
#endif

#endif
