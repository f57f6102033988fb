// Prints, from PyTorch's own headers, the numbers that the source's table must have for it.
// Compile with -fno-access-control.
#include <ATen/core/VariableHooksInterface.h>
#include <ATen/core/function_schema.h>
#include <ATen/record_function.h>
#include <c10/core/Allocator.h>
#include <c10/core/impl/LocalDispatchKeySet.h>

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

// What values.pyx, calls.pyx and entry.pyx do.
constexpr size_t sizes = offsetof(TensorImpl, sizes_and_strides_);
static_assert(int(IValue::Tag::Double) == 3 && int(IValue::Tag::Int) == 5);
static_assert(sizeof(c10::intrusive_ptr_target) == 16 && offsetof(TensorImpl, storage_) == 16);
static_assert(offsetof(TensorImpl, pyobj_slot_.pyobj_) == sizes - 8);
static_assert(offsetof(TensorImpl, storage_offset_) == sizes + 88);
static_assert(offsetof(TensorImpl, numel_) == sizes + 96);
static_assert(offsetof(TensorImpl, data_type_) == sizes + 104);
static_assert(offsetof(TensorImpl, key_set_) == sizes + 112);
static_assert(offsetof(c10::StorageImpl, data_ptr_.ptr_.data_) == 16);
static_assert(offsetof(c10::StorageImpl, size_bytes_) == 48);
static_assert(int(c10::ScalarType::UInt64) == 29);
static_assert(int(at::RecordScope::FUNCTION) == 0);
static_assert(offsetof(RecordFunction, step_callbacks_.needs_inputs_) == 97);
static_assert(offsetof(RecordFunction, step_callbacks_.needs_outputs_) == 98);
static_assert(offsetof(RecordFunctionCallback, needs_outputs_) == 35);
static_assert(offsetof(RecordFunction, fn_) + sizeof(std::string) + 8 ==
              offsetof(RecordFunction, sequence_nr_));
static_assert(offsetof(RecordFunction, outputs_) + 24 == offsetof(RecordFunction, fwd_thread_id_));
static_assert(offsetof(c10::FunctionSchema, name_.name) == 0);
static_assert(offsetof(c10::FunctionSchema, name_.overload_name) == sizeof(std::string));
static_assert(offsetof(c10::impl::PODLocalDispatchKeySet, excluded_) == 8);
static_assert(sizeof(c10::Warning) <= 128 && sizeof(c10::SourceLocation) == 24);

template <typename Method> size_t slot_of(Method method) {
    size_t offset;
    std::memcpy(&offset, &method, sizeof offset);
    return offset / sizeof(void *);
}

// Only newer versions tell a Python object when it is the last owner.
template <typename Counted> bool releases_object_at(size_t slot) {
    if constexpr (requires { &Counted::decref_pyobject; })
        return slot_of(&Counted::decref_pyobject) == slot;
    return true;
}

int main() {
    alignas(TensorImpl) unsigned char bytes[sizeof(TensorImpl)] = {};
    TensorImpl *tensor = reinterpret_cast<TensorImpl *>(bytes);
    tensor->sizes_strides_policy_ = int(TensorImpl::SizesStridesPolicy::CustomSizes);
    size_t policy = 0;
    while (!bytes[policy]) ++policy;
    tensor->is_non_overlapping_and_dense_ = true;
    if (bytes[sizes + 109] != 0x40) return 1;
    tensor->is_wrapped_number_ = true;
    if (bytes[sizes + 109] != 0xC0 || !releases_object_at<c10::intrusive_ptr_target>(4)) return 1;
    unsigned counted = 1 << int(IValue::Tag::Tensor);
    for (unsigned tag = 0; tag < IValue::kNumTags; ++tag)
        counted |= IValue::isIntrusivePtrConstexpr(IValue::Tag(tag)) << tag;
    std::printf("%zu %zu %zu %d %u %zu %zu %zu %d ", offsetof(RecordFunction, sequence_nr_),
                offsetof(RecordFunction, fwd_thread_id_), sizeof(std::string),
                int(IValue::Tag::GenericList), counted, sizes, offsetof(TensorImpl, data_type_),
                policy, bytes[policy]);
    std::printf("%zu %zu %zu %zu\n", slot_of(&c10::Allocator::allocate),
                slot_of(&c10::Allocator::raw_deleter),
                slot_of(&c10::intrusive_ptr_target::release_resources),
                slot_of(&at::impl::VariableHooksInterface::variable_data));
}
