/* Operators and classes for switchboard.ops, in C11 or C++. There is nothing to link, not even
 * libpython: the host hands in a table of functions. The manual is docs/tasks/add-operators.md.
 *
 * Within one SBO_ABI_VERSION nothing here moves or changes its meaning. sbo_api, sbo_scope and
 * sbo_library grow at the end, and enumerations gain members.
 */
#ifndef SWITCHBOARD_OPS_H
#define SWITCHBOARD_OPS_H

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define SBO_ABI_VERSION 1u

/* ---- Values -------------------------------------------------------------------------------- */

enum { /* sbo_value.type */
    SBO_NONE, SBO_BOOL, SBO_INT, SBO_FLOAT, SBO_STR, SBO_DTYPE, SBO_LIST, SBO_TUPLE, SBO_TENSOR,
    SBO_INSTANCE,
    SBO_FAILURE /* never an argument. Returning one, even inside a list, raises it. */
};

enum { SBO_READ_ONLY = 1 }; /* a tensor's flags */

enum { /* a failure's flags */
    SBO_RUNTIME_ERROR, SBO_TYPE_ERROR, SBO_VALUE_ERROR, SBO_MEMORY_ERROR
};

enum { /* sbo_dtype.code: DLPack's numbers, of which there are more */
    SBO_CODE_INT = 0, SBO_CODE_UINT = 1, SBO_CODE_FLOAT = 2, SBO_CODE_BFLOAT = 4,
    SBO_CODE_COMPLEX = 5, SBO_CODE_BOOL = 6
};

enum { SBO_CPU = 1, SBO_CUDA = 2 }; /* sbo_tensor.device_type: likewise */

typedef struct sbo_dtype {
    uint8_t code, bits;
    uint16_t lanes;
} sbo_dtype;

/* Laid out as DLPack's DLTensor. */
typedef struct sbo_tensor {
    void *data;
    int32_t device_type, device_id;
    int32_t ndim;
    sbo_dtype dtype;
    const int64_t *shape;
    const int64_t *strides; /* in elements, and possibly 0 or negative. The host's are never NULL */
    uint64_t byte_offset;   /* of the first element. The host's is 0 on SBO_CPU */
} sbo_tensor;

typedef void (*sbo_release)(void *context);

/* A class is known by the address of this, so make it static. */
typedef struct sbo_class {
    const char *name;
    sbo_release destructor; /* or NULL. Gets the state, once, on any thread */
} sbo_class;

typedef struct sbo_value sbo_value;

typedef struct sbo_text {
    const char *data; /* UTF-8, with a terminator after `size` bytes */
    size_t size;
} sbo_text;

typedef struct sbo_items {
    sbo_value *items;
    size_t count;
} sbo_items;

typedef struct sbo_object {
    const sbo_class *cls; /* both NULL if the class is written in Python */
    void *state;
} sbo_object;

/* Copy it freely. What it points to belongs to a scope. */
struct sbo_value {
    uint32_t type;
    uint32_t flags;
    union {
        sbo_text str; /* SBO_STR, and an SBO_FAILURE's message */
        int64_t integer; /* SBO_INT and SBO_BOOL */
        double real;
        sbo_dtype dtype;
        sbo_items list; /* SBO_LIST and SBO_TUPLE */
        const sbo_tensor *tensor;
        sbo_object instance;
    };
    void *owner; /* private */
};

/* ---- Scopes and the table of functions. Use the wrappers below. ---------------------------- */

typedef struct sbo_api sbo_api;

/* Owns values, and frees them all when it closes. A call's scope owns its arguments, and closes
 * once the host has read the result. One thread at a time may use a scope. */
typedef struct sbo_scope {
    const sbo_api *api;
    /* Without a schema: the names of the call's last `keyword_count` arguments. */
    const char *const *keywords;
    size_t keyword_count;
} sbo_scope;

/* It must return: no C++ exception, longjmp or pthread_exit may leave it. It may leave work queued
 * on CUDA's legacy default stream, which the host orders with the caller's, but on no other. */
typedef sbo_value (*sbo_function)(sbo_scope *scope, const sbo_value *args, size_t count);

/* Valid inside SBO_LIBRARY only. */
typedef struct sbo_library {
    const sbo_api *api;
} sbo_library;

enum {               /* flags of a registration */
    SBO_KEEP_GIL = 1, /* do not release the GIL. For a class: in its constructor and destructor */
    SBO_STATIC = 2    /* of a method */
};

struct sbo_api {
    uint32_t version;
    uint32_t size;

    void (*define)(sbo_library *, const char *schema);
    void (*impl)(sbo_library *, const char *schema, const char *key, sbo_function, uint32_t flags);
    void (*define_class)(sbo_library *, const sbo_class *, const char *parameters, sbo_function,
                         uint32_t flags);
    void (*method)(sbo_library *, const sbo_class *, const char *schema, sbo_function,
                   uint32_t flags);
    void (*refuse)(sbo_library *, const char *reason);

    sbo_value (*fail)(sbo_scope *, uint32_t kind, const char *message);
    sbo_value (*str)(sbo_scope *, const char *data, size_t size);
    sbo_value (*sequence)(sbo_scope *, uint32_t type, const sbo_value *items, size_t count);
    sbo_value (*new_tensor)(sbo_scope *, sbo_dtype, int32_t ndim, const int64_t *shape);
    sbo_value (*wrap_tensor)(sbo_scope *, const sbo_tensor *, uint32_t flags, sbo_release,
                             void *context);
    sbo_value (*view)(sbo_scope *, const sbo_tensor *, uint32_t flags, const sbo_value *base);
    sbo_value (*new_instance)(sbo_scope *, const sbo_class *, void *state);

    sbo_value (*call)(sbo_scope *, const char *name, const char *key, const sbo_value *args,
                      size_t count, const char *const *keywords, size_t keyword_count);
    sbo_value (*copy)(sbo_scope *, const sbo_value *);
    sbo_scope *(*open)(const sbo_scope *);
    void (*close)(sbo_scope *);
};

/* ---- Registering. Mistakes are reported by load_library, which then registers nothing. ----- */

typedef struct sbo_manifest {
    uint32_t version; /* first in every ABI */
    uint32_t api_size;
    void (*init)(sbo_library *);
} sbo_manifest;

#ifdef __cplusplus
#define SBO_EXPORT_ extern "C" __attribute__((visibility("default")))
#else
#define SBO_EXPORT_ extern __attribute__((visibility("default")))
#endif

/* Once in a library: SBO_LIBRARY(library) { sbo_impl(library, ...); }
 * The body runs, with the GIL, for each registry that loads it. */
#define SBO_LIBRARY(library)                                                                      \
    static void sbo_init_(sbo_library *);                                                         \
    SBO_EXPORT_ const sbo_manifest switchboard_ops_manifest;                                      \
    const sbo_manifest switchboard_ops_manifest = {SBO_ABI_VERSION, sizeof(sbo_api), sbo_init_};  \
    static void sbo_init_(sbo_library *library)

/* Wherever a schema is asked for, a bare name will do. */
static inline void sbo_define(sbo_library *library, const char *schema) {
    library->api->define(library, schema);
}

/* A NULL key is "CatchAll". With a schema the function gets every parameter, checked and in
 * order. Without one it must check `count` and each type itself. */
static inline void sbo_impl(sbo_library *library, const char *schema, const char *key,
                            sbo_function function, uint32_t flags) {
    library->api->impl(library, schema, key, function, flags);
}

/* `parameters` is the constructor's, such as "(int start=0)". Either may be NULL. */
static inline void sbo_define_class(sbo_library *library, const sbo_class *cls,
                                    const char *parameters, sbo_function constructor,
                                    uint32_t flags) {
    library->api->define_class(library, cls, parameters, constructor, flags);
}

/* Unless it is SBO_STATIC, args[0] is an instance of the class, which the schema leaves out. */
static inline void sbo_method(sbo_library *library, const sbo_class *cls, const char *schema,
                              sbo_function function, uint32_t flags) {
    library->api->method(library, cls, schema, function, flags);
}

/* Makes load_library fail with that reason. */
static inline void sbo_refuse(sbo_library *library, const char *reason) {
    library->api->refuse(library, reason);
}

/* ---- Making values. None of these needs the GIL. Those with a scope may give a failure. ---- */

static inline sbo_value sbo_none(void) {
    sbo_value value = {SBO_NONE, 0, {{NULL, 0}}, NULL};
    return value;
}

static inline sbo_value sbo_int(int64_t integer) {
    sbo_value value = sbo_none();
    value.type = SBO_INT;
    value.integer = integer;
    return value;
}

static inline sbo_value sbo_bool(int truth) {
    sbo_value value = sbo_int(truth != 0);
    value.type = SBO_BOOL;
    return value;
}

static inline sbo_value sbo_float(double real) {
    sbo_value value = sbo_none();
    value.type = SBO_FLOAT;
    value.real = real;
    return value;
}

static inline sbo_dtype sbo_dtype_of(uint8_t code, uint8_t bits) {
    sbo_dtype dtype = {code, bits, 1};
    return dtype;
}

static inline int sbo_dtype_is(sbo_dtype dtype, uint8_t code, uint8_t bits) {
    return dtype.code == code && dtype.bits == bits && dtype.lanes == 1;
}

static inline sbo_value sbo_dtype_value(sbo_dtype dtype) {
    sbo_value value = sbo_none();
    value.type = SBO_DTYPE;
    value.dtype = dtype;
    return value;
}

/* The host puts the operator's name before the message, which is cut at 1,023 bytes. */
__attribute__((format(printf, 3, 4)))
static inline sbo_value sbo_fail(sbo_scope *scope, uint32_t kind, const char *format, ...) {
    char message[1024];
    va_list values;
    va_start(values, format);
    vsnprintf(message, sizeof message, format, values);
    va_end(values);
    return scope->api->fail(scope, kind, message);
}

static inline int sbo_failed(sbo_value value) { return value.type == SBO_FAILURE; }

/* These copy the text. */
static inline sbo_value sbo_str_sized(sbo_scope *scope, const char *data, size_t size) {
    return scope->api->str(scope, data, size);
}

static inline sbo_value sbo_str(sbo_scope *scope, const char *text) {
    return sbo_str_sized(scope, text, text ? strlen(text) : 1); /* NULL gives a failure */
}

/* These copy the array, but not what its values point to. NULL gives Nones, to be filled in. */
static inline sbo_value sbo_list(sbo_scope *scope, const sbo_value *items, size_t count) {
    return scope->api->sequence(scope, SBO_LIST, items, count);
}

static inline sbo_value sbo_tuple(sbo_scope *scope, const sbo_value *items, size_t count) {
    return scope->api->sequence(scope, SBO_TUPLE, items, count);
}

/* Zeros, in row-major order, on the CPU. */
static inline sbo_value sbo_new_tensor(sbo_scope *scope, sbo_dtype dtype, int32_t ndim,
                                       const int64_t *shape) {
    return scope->api->new_tensor(scope, dtype, ndim, shape);
}

/* Memory of your own. The description is copied, and NULL strides mean row-major. `release`,
 * unless NULL, is called once, on any thread, when nobody needs the memory or if this fails. */
static inline sbo_value sbo_wrap_tensor(sbo_scope *scope, const sbo_tensor *description,
                                        uint32_t flags, sbo_release release, void *context) {
    return scope->api->wrap_tensor(scope, description, flags, release, context);
}

/* Memory of `base`, a tensor or an instance, which Python then keeps alive with the view. A view
 * of a read-only tensor is read-only. */
static inline sbo_value sbo_view(sbo_scope *scope, const sbo_tensor *description, uint32_t flags,
                                 sbo_value base) {
    return scope->api->view(scope, description, flags, &base);
}

/* Takes the state over: the destructor gets it, even if this fails. */
static inline sbo_value sbo_new_instance(sbo_scope *scope, const sbo_class *cls, void *state) {
    return scope->api->new_instance(scope, cls, state);
}

/* NULL unless the value is an instance of that class. */
static inline void *sbo_state(sbo_value value, const sbo_class *cls) {
    return value.type == SBO_INSTANCE && value.instance.cls == cls ? value.instance.state : NULL;
}

/* ---- Calling and keeping. Any thread may; all but sbo_open take the GIL for a moment. ------ */

/* `name` is an operator, a class or "class.method". The result belongs to the scope. */
static inline sbo_value sbo_call(sbo_scope *scope, const char *name, const sbo_value *args,
                                 size_t count) {
    return scope->api->call(scope, name, NULL, args, count, NULL, 0);
}

/* With a dispatch key, unless NULL, and with names for the last `keyword_count` arguments. */
static inline sbo_value sbo_call_with(sbo_scope *scope, const char *name, const char *key,
                                      const sbo_value *args, size_t count,
                                      const char *const *keywords, size_t keyword_count) {
    return scope->api->call(scope, name, key, args, count, keywords, keyword_count);
}

/* The same value, valid for as long as this scope is. Tensors and instances are shared. */
static inline sbo_value sbo_copy(sbo_scope *scope, sbo_value value) {
    return scope->api->copy(scope, &value);
}

/* A scope on the same registry that lasts until sbo_close, or NULL if memory ran out. */
static inline sbo_scope *sbo_open(const sbo_scope *scope) { return scope->api->open(scope); }

/* Does nothing to NULL, or to a call's own scope. */
static inline void sbo_close(sbo_scope *scope) {
    if (scope != NULL) scope->api->close(scope);
}

#ifdef __cplusplus
}
#endif

#endif
