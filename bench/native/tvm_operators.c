/* The functions of operators.c for apache-tvm-ffi, straight on its C ABI. */
#include <tvm/ffi/c_api.h>

int __tvm_ffi_nothing(void *self, const TVMFFIAny *args, int32_t count, TVMFFIAny *result) {
    return 0;
}

int __tvm_ffi_add(void *self, const TVMFFIAny *args, int32_t count, TVMFFIAny *result) {
    if (count != 2 || args[0].type_index != kTVMFFIInt || args[1].type_index != kTVMFFIInt)
        return -1;
    result->type_index = kTVMFFIInt;
    result->v_int64 = args[0].v_int64 + args[1].v_int64;
    return 0;
}
