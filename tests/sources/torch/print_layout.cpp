// Prints, from PyTorch's own headers, the numbers that the source's table must have for it.
// Compile with -fno-access-control.
#include <ATen/record_function.h>
#include <c10/core/Allocator.h>

#include <cstdio>
#include <cstring>

using at::RecordFunction;
using at::RecordFunctionCallback;
using c10::IValue;
using c10::TensorImpl;

// What abi.h takes to be the same in every version.
static_assert(sizeof(RecordFunctionCallback) == 40);
static_assert(std::is_trivially_copyable_v<RecordFunctionCallback>);
static_assert(offsetof(RecordFunctionCallback, scopes_) == 24);
static_assert(offsetof(RecordFunctionCallback, needs_inputs_) == 34);
static_assert(int(at::RecordScope::BACKWARD_FUNCTION) == 1);
static_assert(int(at::RecordScope::USER_SCOPE) == 7);
static_assert(offsetof(RecordFunction, step_callbacks_.thread_id_) == 88);
static_assert(offsetof(RecordFunction, step_callbacks_.scope_) == 96);
static_assert(offsetof(RecordFunction, inputs_) == offsetof(RecordFunction, sequence_nr_) + 8);
static_assert(sizeof(IValue) == 16 && offsetof(IValue, tag) == 8);
static_assert(int(IValue::Tag::Tensor) == 1);
static_assert(offsetof(c10::detail::ListImpl, list) == 16);
static_assert(offsetof(c10::impl::SizesAndStrides, inlineStorage_) == 8);
static_assert(C10_SIZES_AND_STRIDES_MAX_INLINE_SIZE == 5);
static_assert(sizeof(caffe2::TypeMeta) == 2);
static_assert(sizeof(c10::DataPtr) == 32 && offsetof(c10::DataPtr, device_) == 24);

template <typename Method> size_t slot_of(Method method) {
    size_t offset;
    std::memcpy(&offset, &method, sizeof offset);
    return offset / sizeof(void *);
}

int main() {
    alignas(TensorImpl) unsigned char tensor[sizeof(TensorImpl)] = {};
    reinterpret_cast<TensorImpl *>(tensor)->sizes_strides_policy_ =
        int(TensorImpl::SizesStridesPolicy::CustomSizes);
    size_t policy = 0;
    while (!tensor[policy]) ++policy;
    std::printf("%zu %zu %d %zu %zu %zu %d %zu %zu\n", offsetof(RecordFunction, sequence_nr_),
                offsetof(RecordFunction, fwd_thread_id_), int(IValue::Tag::GenericList),
                offsetof(TensorImpl, sizes_and_strides_), offsetof(TensorImpl, data_type_), policy,
                tensor[policy], slot_of(&c10::Allocator::allocate),
                slot_of(&c10::Allocator::raw_deleter));
}
