/* An operator library that uses all of switchboard_ops.h, and counts what it must get back. */
#define _POSIX_C_SOURCE 200809L
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <switchboard_ops.h>
#include <time.h>

#define OP(name)                                                                                  \
    static sbo_value name(__attribute__((unused)) sbo_scope *scope,                               \
                          __attribute__((unused)) const sbo_value *args,                          \
                          __attribute__((unused)) size_t count)

static atomic_long buffers, instances; /* that are alive */
static const sbo_dtype float32 = {SBO_CODE_FLOAT, 32, 1};

OP(live) {
    sbo_value counts[] = {sbo_int(buffers), sbo_int(instances)};
    return sbo_tuple(scope, counts, 2);
}

/* ---- Values ---- */

OP(echo) { return args[0]; }

OP(arguments) {
    sbo_value parts[] = {sbo_tuple(scope, args, count), sbo_list(scope, NULL, scope->keyword_count)};
    for (size_t i = 0; i < scope->keyword_count; i++)
        parts[1].list.items[i] = sbo_str(scope, scope->keywords[i]);
    return sbo_tuple(scope, parts, 2);
}

/* Reads each field and makes a new value of it, where echo only hands the tags back. */
static sbo_value rebuilt(sbo_scope *scope, sbo_value value) {
    switch (value.type) {
    case SBO_NONE: return sbo_none();
    case SBO_BOOL: return sbo_bool((int)value.integer);
    case SBO_INT: return sbo_int(value.integer);
    case SBO_FLOAT: return sbo_float(value.real);
    case SBO_STR: return sbo_str_sized(scope, value.str.data, value.str.size);
    case SBO_DTYPE: return sbo_dtype_value(value.dtype);
    case SBO_TENSOR: return sbo_view(scope, value.tensor, 0, value);
    case SBO_INSTANCE: return value;
    }
    sbo_value made = (value.type == SBO_LIST ? sbo_list : sbo_tuple)(scope, NULL, value.list.count);
    for (size_t i = 0; i < value.list.count; i++)
        made.list.items[i] = rebuilt(scope, value.list.items[i]);
    return made;
}

OP(rebuild) { return rebuilt(scope, args[0]); }
OP(length) { return sbo_int((int64_t)args[0].list.count); }
OP(nones) { return sbo_list(scope, NULL, (size_t)args[0].integer); }
OP(fail) { return sbo_fail(scope, (uint32_t)args[0].integer, "%s", args[1].str.data); }

OP(nested) {
    sbo_value value = sbo_none();
    for (int64_t i = 0; i < args[0].integer; i++) value = sbo_list(scope, &value, 1);
    return value;
}

OP(dtype_numbers) {
    sbo_dtype dtype = args[0].dtype;
    sbo_value numbers[] = {sbo_int(dtype.code), sbo_int(dtype.bits), sbo_int(dtype.lanes)};
    return sbo_tuple(scope, numbers, 3);
}

/* ---- Tensors ---- */

static int64_t elements(const sbo_tensor *tensor) {
    int64_t product = 1;
    for (int axis = 0; axis < tensor->ndim; axis++) product *= tensor->shape[axis];
    return product;
}

static float *element(const sbo_tensor *tensor, int64_t index) {
    float *at = tensor->data;
    for (int axis = tensor->ndim - 1; axis >= 0; index /= tensor->shape[axis--])
        at += index % tensor->shape[axis] * tensor->strides[axis];
    return at;
}

OP(scale) {
    const sbo_tensor *x = args[0].tensor;
    if (!sbo_dtype_is(x->dtype, SBO_CODE_FLOAT, 32))
        return sbo_fail(scope, SBO_TYPE_ERROR, "argument 'x' must be float32");
    sbo_value y = sbo_new_tensor(scope, x->dtype, x->ndim, x->shape);
    for (int64_t i = 0; !sbo_failed(y) && i < elements(x); i++)
        *element(y.tensor, i) = *element(x, i) * (float)args[1].real;
    return y;
}

OP(fill) {
    for (int64_t i = 0; i < elements(args[0].tensor); i++)
        *element(args[0].tensor, i) = (float)args[1].real;
    return sbo_none();
}

OP(address) { return sbo_int((int64_t)(intptr_t)args[0].tensor->data); }
OP(is_read_only) { return sbo_bool(args[0].flags & SBO_READ_ONLY); }

OP(zeros) {
    int64_t shape[100];
    for (size_t i = 0; i < args[0].list.count; i++) shape[i] = args[0].list.items[i].integer;
    return sbo_new_tensor(scope, args[1].dtype, (int32_t)args[0].list.count, shape);
}

OP(flip) {
    sbo_tensor view = *args[0].tensor;
    int64_t stride = -view.strides[0];
    view.data = element(args[0].tensor, view.shape[0] - 1);
    view.strides = &stride;
    return sbo_view(scope, &view, 0, args[0]);
}

/* A contiguous vector, less some bytes at its start, as another type. */
OP(reinterpret) {
    sbo_tensor view = *args[0].tensor;
    int64_t size = (view.shape[0] * view.dtype.bits - 8 * args[2].integer) / args[1].dtype.bits;
    view.data = (char *)view.data + args[2].integer;
    view.dtype = args[1].dtype;
    view.shape = &size;
    return sbo_view(scope, &view, 0, args[0]);
}

static void free_buffer(void *buffer) {
    buffers--;
    free(buffer);
}

/* 1, 2, 3 in memory of our own, described as if there were `size` elements. */
static sbo_value own_tensor(sbo_scope *scope, int64_t size, uint32_t flags, int32_t device) {
    float *buffer = malloc(4 * sizeof(float));
    for (int i = 0; i < 4; i++) buffer[i] = (float)i;
    sbo_tensor tensor = {buffer, device, 0, 1, float32, &size, NULL, sizeof(float)};
    buffers++;
    return sbo_wrap_tensor(scope, &tensor, flags, free_buffer, buffer);
}

OP(own) {
    return own_tensor(scope, 3, args[1].integer ? SBO_READ_ONLY : 0, (int32_t)args[2].integer);
}

/* ---- Classes ---- */

typedef struct {
    atomic_long value;
    float cells[4];
    sbo_scope *kept;
    sbo_value content;
} state;

static void destroy(void *it) {
    sbo_close(((state *)it)->kept);
    free(it);
    instances--;
}

static const sbo_class counter_class = {"demo::Counter", destroy}, box_class = {"demo::Box", destroy},
                       stray_class = {"demo::Stray", destroy}, broken_class = {"demo::Broken", NULL},
                       sealed_class = {"demo::Sealed", NULL};

static sbo_value instance(sbo_scope *scope, const sbo_class *cls, int64_t value) {
    state *it = calloc(1, sizeof *it);
    it->value = value;
    instances++;
    return sbo_new_instance(scope, cls, it);
}

#define SELF ((state *)args[0].instance.state)
OP(counter_new) { return instance(scope, &counter_class, args[0].integer); }
OP(counter_zero) { return instance(scope, &counter_class, 0); }
OP(counter_add) { return sbo_int(SELF->value += args[1].integer); }
OP(counter_plus) {
    state *other = sbo_state(args[1], &counter_class);
    return instance(scope, &counter_class, SELF->value + other->value);
}
OP(counter_cells) {
    int64_t size = 4;
    sbo_tensor cells = {SELF->cells, SBO_CPU, 0, 1, float32, &size, NULL, 0};
    return sbo_view(scope, &cells, 0, args[0]);
}
OP(is_counter) { return sbo_bool(sbo_state(args[0], &counter_class) != NULL); }

OP(box_new) {
    sbo_value box = instance(scope, &box_class, 0);
    state *it = box.instance.state;
    it->kept = sbo_open(scope);
    it->content = sbo_copy(it->kept, args[0]);
    return sbo_failed(it->content) ? sbo_copy(scope, it->content) : box;
}
OP(box_get) { return SELF->content; }
OP(box_take) {
    sbo_value content = sbo_copy(scope, SELF->content);
    sbo_close(SELF->kept);
    SELF->kept = NULL;
    SELF->content = sbo_none();
    return content;
}

/* ---- Mistakes, each made after something that must be freed ---- */

OP(mistake) {
    sbo_value items[] = {own_tensor(scope, 3, 0, SBO_CPU), instance(scope, &counter_class, 0),
                         sbo_none(), own_tensor(scope, 3, 0, SBO_CPU),
                         instance(scope, &counter_class, 0)};
    sbo_value list = sbo_list(scope, items, 5), *bad = &list.list.items[2];
    sbo_tensor *changed = (sbo_tensor *)items[3].tensor;
    const char *twice[] = {"a", "a"};
#define IS(name) (strcmp(args[0].str.data, name) == 0)
    if (IS("failure")) return sbo_fail(scope, SBO_RUNTIME_ERROR, "it broke");
    if (IS("failure in a list")) *bad = sbo_fail(scope, SBO_RUNTIME_ERROR, "it broke");
    if (IS("tag")) bad->type = 99;
    if (IS("not UTF-8")) *bad = sbo_str(scope, "a\xff");
    if (IS("null str")) *bad = sbo_str(scope, NULL);
    if (IS("cycle")) *bad = list;
    if (IS("stray class")) *bad = instance(scope, &stray_class, 0);
    if (IS("no class")) *bad = sbo_new_instance(scope, NULL, NULL);
    if (IS("negative size")) *bad = own_tensor(scope, -1, 0, SBO_CPU);
    if (IS("no device")) *bad = own_tensor(scope, 3, 0, 0);
    if (IS("no base")) *bad = sbo_view(scope, changed, 0, sbo_int(1));
    if (IS("by hand")) *bad = items[0], bad->tensor = changed;
    if (IS("null name")) *bad = sbo_call(scope, NULL, NULL, 0);
    if (IS("keyword twice")) *bad = sbo_call_with(scope, "demo::arguments", NULL, items, 2, twice, 2);
    if (IS("keyword too many")) *bad = sbo_call_with(scope, "demo::echo", NULL, items, 1, twice, 2);
    if (IS("bad argument")) {
        bad->type = 99;
        return sbo_call(scope, "demo::echo", &list, 1);
    }
    if (IS("failed argument")) {
        *bad = sbo_fail(scope, SBO_RUNTIME_ERROR, "it broke");
        return sbo_call(scope, "demo::echo", bad, 1);
    }
    if (IS("closes its call")) sbo_close(scope);
    return IS("nothing returned") ? sbo_none() : list;
}

/* ---- Calling ---- */

OP(call) {
    return sbo_call_with(scope, args[0].str.data, NULL, args + 1, count - 1, scope->keywords,
                         scope->keyword_count);
}

OP(call_key) { return sbo_call_with(scope, args[0].str.data, args[1].str.data, NULL, 0, NULL, 0); }

OP(attempt) {
    sbo_value result = call(scope, args, count);
    if (!sbo_failed(result)) return result;
    sbo_value parts[] = {sbo_int(result.flags), sbo_str(scope, result.str.data)};
    return sbo_tuple(scope, parts, 2);
}

OP(pass_own) {
    sbo_value made[] = {own_tensor(scope, 3, 0, SBO_CPU), instance(scope, &counter_class, 7)};
    sbo_value both = sbo_list(scope, made, 2);
    return sbo_call(scope, args[0].str.data, &both, 1);
}

OP(descend) {
    sbo_value rest = sbo_int(args[0].integer - 1);
    return args[0].integer ? sbo_call(scope, "demo::descend", &rest, 1) : sbo_str(scope, "bottom");
}

/* Gives the most buffers that were ever alive. */
OP(loop) {
    long most = 0;
    for (int64_t i = 0; i < args[0].integer; i++) {
        sbo_scope *round = sbo_open(scope);
        sbo_value result = sbo_call(round, "demo::own", NULL, 0);
        if (sbo_failed(result)) result = sbo_copy(scope, result);
        if (buffers > most) most = buffers;
        sbo_close(round);
        if (sbo_failed(result)) return result;
    }
    return sbo_int(most);
}

typedef struct {
    pthread_t thread;
    sbo_scope *scope;
    const char *name;
    sbo_value argument, result;
} job;

static void *work(void *pointer) {
    job *it = pointer;
    it->result = sbo_call(it->scope, it->name, &it->argument, 1);
    return NULL;
}

/* Four threads pass the same new tensor to an operator. */
OP(in_threads) {
    job jobs[4];
    sbo_value shared = own_tensor(scope, 3, 0, SBO_CPU), results = sbo_list(scope, NULL, 4);
    for (int i = 0; i < 4; i++) {
        jobs[i] = (job){.scope = sbo_open(scope), .name = args[0].str.data, .argument = shared};
        pthread_create(&jobs[i].thread, NULL, work, &jobs[i]);
    }
    for (int i = 0; i < 4; i++) {
        pthread_join(jobs[i].thread, NULL);
        results.list.items[i] = sbo_copy(scope, jobs[i].result);
        sbo_close(jobs[i].scope);
    }
    return results;
}

static sbo_scope *remembered;
OP(remember) {
    sbo_close(remembered);
    remembered = sbo_open(scope);
    return sbo_none();
}
OP(call_remembered) { return sbo_copy(scope, sbo_call(remembered, args[0].str.data, NULL, 0)); }

/* Sets flags[0], and says whether somebody set flags[1] within that many milliseconds. */
OP(rendezvous) {
    _Atomic int32_t *flags = args[0].tensor->data;
    struct timespec millisecond = {0, 1000000};
    flags[0] = 1;
    for (int64_t i = 0; i < args[1].integer && !flags[1]; i++) nanosleep(&millisecond, NULL);
    return sbo_bool(flags[1]);
}

/* The test gives the address of a function of CPython's, which this library does not link. */
OP(ask) { return sbo_bool(((void *(*)(void))(intptr_t)args[0].integer)() != NULL); }

OP(on_cpu) { return sbo_str(scope, "CPU"); }
OP(on_cuda) { return sbo_str(scope, "CUDA"); }

SBO_LIBRARY(library) {
    static const struct {
        const char *schema;
        sbo_function function;
    } operators[] = {
        {"demo::live", live},
        {"demo::echo(Any value)", echo},
        {"demo::arguments", arguments},
        {"demo::bound(int a, float b=2, *, str c='c', int[]? d=None)", arguments},
        {"demo::rebuild(Any value)", rebuild},
        {"demo::length", length},
        {"demo::nones(int count)", nones},
        {"demo::nested(int levels)", nested},
        {"demo::fail(int kind, str message)", fail},
        {"demo::dtype_numbers(dtype dtype)", dtype_numbers},
        {"demo::fill(Tensor(a!) x, float value) -> ()", fill},
        {"demo::address(Tensor x) -> int", address},
        {"demo::is_read_only(Tensor x) -> bool", is_read_only},
        {"demo::zeros(int[] shape, dtype dtype=float32) -> Tensor", zeros},
        {"demo::flip(Tensor x) -> Tensor", flip},
        {"demo::reinterpret(Tensor x, dtype dtype, int skip=0) -> Tensor", reinterpret},
        {"demo::write_some(Tensor![] all, (Tensor, Tensor!?) pair, *, Tensor!? out)", arguments},
        {"demo::write_and_fail(int kind, str message, Tensor! x)", fail},
        {"demo::own(Any like=None, bool read_only=False, int device=1) -> Tensor", own},
        {"demo::is_counter(Any value) -> bool", is_counter},
        {"demo::mistake(str name, Any kept=None)", mistake},
        {"demo::wrong_result(Any value) -> int", echo},
        {"demo::call", call},
        {"demo::call_key(str name, str key)", call_key},
        {"demo::attempt", attempt},
        {"demo::pass_own(str name, Any like=None)", pass_own},
        {"demo::descend(int levels)", descend},
        {"demo::loop(int rounds)", loop},
        {"demo::in_threads(str name, Any like=None)", in_threads},
        {"demo::remember()", remember},
        {"demo::call_remembered(str name)", call_remembered},
        {"demo::rendezvous(Tensor! flags, int milliseconds)", rendezvous},
        {"demo::ask(int function)", ask},
    };
    for (size_t i = 0; i < sizeof operators / sizeof *operators; i++)
        sbo_impl(library, operators[i].schema, NULL, operators[i].function, 0);
    sbo_impl(library, "demo::ask_with_gil(int function)", NULL, ask, SBO_KEEP_GIL);
    sbo_impl(library, "demo::call_with_gil", NULL, call, SBO_KEEP_GIL);
    sbo_define(library, "demo::scale(Tensor x, float factor=2.0) -> Tensor");
    sbo_impl(library, "demo::scale", "CPU", scale, 0);
    sbo_impl(library, "demo::where", "CUDA", on_cuda, 0);
    sbo_impl(library, "demo::where", "CPU", on_cpu, 0);

    sbo_define_class(library, &counter_class, "(int start=0)", counter_new, 0);
    sbo_method(library, &counter_class, "add(int amount=1) -> int", counter_add, 0);
    sbo_method(library, &counter_class, "plus(demo::Counter other) -> demo::Counter", counter_plus, 0);
    sbo_method(library, &counter_class, "cells() -> Tensor", counter_cells, 0);
    sbo_method(library, &counter_class, "write(Tensor x, Tensor! out)", arguments, 0);
    sbo_method(library, &counter_class, "arguments", arguments, 0);
    sbo_method(library, &counter_class, "zero() -> demo::Counter", counter_zero, SBO_STATIC);
    sbo_define_class(library, &box_class, "(Any content)", box_new, SBO_KEEP_GIL);
    sbo_method(library, &box_class, "get()", box_get, 0);
    sbo_method(library, &box_class, "take()", box_take, 0);
    sbo_define_class(library, &broken_class, NULL, counter_zero, 0);
    sbo_define_class(library, &sealed_class, NULL, NULL, 0);
}
