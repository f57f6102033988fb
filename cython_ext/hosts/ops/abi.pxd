# External declarations: switchboard_ops.h.
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t, uint8_t


cdef extern from "switchboard_ops.h" nogil:
    enum:
        SBO_ABI_VERSION
        SBO_NONE, SBO_BOOL, SBO_INT, SBO_FLOAT, SBO_STR, SBO_DTYPE, SBO_LIST, SBO_TUPLE
        SBO_TENSOR, SBO_INSTANCE, SBO_FAILURE
        SBO_READ_ONLY
        SBO_RUNTIME_ERROR, SBO_TYPE_ERROR, SBO_VALUE_ERROR, SBO_MEMORY_ERROR
        SBO_CPU
        SBO_CODE_COMPLEX
        SBO_KEEP_GIL, SBO_STATIC

    ctypedef struct sbo_dtype:
        uint8_t code, bits
        uint16_t lanes

    ctypedef struct sbo_tensor:
        void *data
        int32_t device_type, device_id
        int32_t ndim
        sbo_dtype dtype
        const int64_t *shape
        const int64_t *strides
        uint64_t byte_offset

    ctypedef void (*sbo_release)(void *) noexcept nogil

    ctypedef struct sbo_class:
        const char *name
        sbo_release destructor

    ctypedef struct sbo_text:
        const char *data
        size_t size

    ctypedef struct sbo_items:
        sbo_value *items
        size_t count

    ctypedef struct sbo_object:
        const sbo_class *cls
        void *state

    ctypedef struct sbo_value:
        uint32_t type, flags
        sbo_text str
        int64_t integer
        double real
        sbo_dtype dtype
        sbo_items list
        const sbo_tensor *tensor
        sbo_object instance
        void *owner

    ctypedef struct sbo_scope:
        const sbo_api *api
        const char **keywords
        size_t keyword_count

    ctypedef sbo_value (*sbo_function)(sbo_scope *, const sbo_value *, size_t) noexcept nogil

    ctypedef struct sbo_library:
        const sbo_api *api

    ctypedef struct sbo_api:
        uint32_t version, size
        void (*define)(sbo_library *, const char *) noexcept
        void (*impl)(sbo_library *, const char *, const char *, sbo_function, uint32_t) noexcept
        void (*define_class)(sbo_library *, const sbo_class *, const char *, sbo_function,
                             uint32_t) noexcept
        void (*method)(sbo_library *, const sbo_class *, const char *, sbo_function,
                       uint32_t) noexcept
        void (*refuse)(sbo_library *, const char *) noexcept
        sbo_value (*fail)(sbo_scope *, uint32_t, const char *) noexcept
        sbo_value (*str)(sbo_scope *, const char *, size_t) noexcept
        sbo_value (*sequence)(sbo_scope *, uint32_t, const sbo_value *, size_t) noexcept
        sbo_value (*new_tensor)(sbo_scope *, sbo_dtype, int32_t, const int64_t *) noexcept
        sbo_value (*wrap_tensor)(sbo_scope *, const sbo_tensor *, uint32_t, sbo_release,
                                 void *) noexcept
        sbo_value (*view)(sbo_scope *, const sbo_tensor *, uint32_t, const sbo_value *) noexcept
        sbo_value (*new_instance)(sbo_scope *, const sbo_class *, void *) noexcept
        sbo_value (*call)(sbo_scope *, const char *, const char *, const sbo_value *, size_t,
                          const char *const *, size_t) noexcept
        sbo_value (*copy)(sbo_scope *, const sbo_value *) noexcept
        sbo_scope *(*open)(const sbo_scope *) noexcept
        void (*close)(sbo_scope *) noexcept

    ctypedef struct sbo_manifest:
        uint32_t version, api_size
        void (*init)(sbo_library *) noexcept

    sbo_value sbo_none()
    sbo_value sbo_bool(int)
    sbo_value sbo_int(int64_t)
    sbo_value sbo_float(double)
    sbo_value sbo_dtype_value(sbo_dtype)
    sbo_value sbo_fail(sbo_scope *, uint32_t kind, const char *format, ...)


cdef enum:  # more of DLPack's numbers for sbo_dtype.code
    CODE_FLOAT6_E2M3 = 15
    CODE_FLOAT6_E3M2 = 16
    CODE_FLOAT4 = 17


cdef enum:
    MAX_DEPTH = 64  # of lists and tuples in a value
    MAX_ITEMS = 4194304  # in all the lists and tuples of one call's arguments, or of its result
    MAX_DIMENSIONS = 64
    MAX_CALL_DEPTH = 200  # of calls made from C, on one thread
    TENSOR_ALIGNMENT = 256  # DLPack's
