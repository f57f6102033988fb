"""This is the one RecordFunction callback, which serves both sources.

It emits the spans of `libtorch` itself, without the GIL, and leaves those of `torch` to `calls`.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t, uint8_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memset, strncpy
from switchboard_api cimport (
    SB_BOOL, SB_UINT64, sb_active, sb_callback, sb_field, sb_layout, sb_origin, sb_span,
    sb_span_clear, sb_span_correlation, sb_span_is_open,
)

from ...platform.machine cimport likely, load32, store32, unlikely
from ..shared.calls cimport address_of, import_table, sb
from .abi cimport (
    SB_BACKWARD_SCOPE, SB_SCOPES, SB_THREAD_OFFSET, SB_USER_SCOPE, sb_torch_callback,
    sb_torch_values,
)
from .calls cimport Call, begin_call, end_call
from .failures cimport Ticket, release_ticket, report_if_failed, take_ticket
from .operators cimport callback_named, use_domain
from .shapes cimport MAX_SHAPES, describe_tensors


cdef extern from "switchboard_libtorch.h" nogil:
    ctypedef struct sb_libtorch_op_data:
        uint64_t node
        uint8_t backward


cdef extern from * nogil:
    """
    #include "sources/libtorch/abi.h"
    static void *sb_on_start(const char *function);
    SB_START_CALLBACK(sb_on_start)
    """
    void start_callback "sb_torch_start"()


cdef enum:
    SEQUENCE_BITS = 40
    STACK_REACH = 1 << 16  # bytes, from a callback's frame to the inputs in its caller's


ctypedef uint64_t (*Add)(sb_torch_callback) noexcept nogil
ctypedef void (*Remove)(uint64_t handle) noexcept nogil
ctypedef const char *(*Name)(const char *function) noexcept nogil
ctypedef uint8_t (*IsAsync)(const char *function) noexcept nogil
ctypedef const void *(*CaughtException)() noexcept nogil


cdef struct Context:  # an at::ObserverContext
    void **methods
    sb_libtorch_op_data operator_data
    const char *message
    sb_span span
    Call *call
    Ticket *ticket
    bint is_collective


cdef struct Observed:  # by `observe`
    bint is_wanted
    int64_t sequence
    uint64_t thread, forward_thread
    char name[64]
    char shapes[MAX_SHAPES]


cdef Add add_global, add_local
cdef Remove remove
cdef Name name_of
cdef IsAsync is_async
cdef CaughtException caught_exception
cdef size_t sequence_offset, forward_thread_offset
cdef sb_callback *ranges = NULL
cdef sb_callback *collectives = NULL
cdef sb_callback *inputs = NULL
cdef uint64_t handle = 0, inputs_handle = 0, calls_handle = 0
cdef uint32_t wants_spans = False, wants_calls = False  # atomic
cdef bint wants_operators = False, has_operators = False
cdef cython.pymutex changing
cdef Observed observed
cdef void *context_methods[2]
cdef sb_field operator_fields[2]
cdef sb_layout operator_layout


cdef inline uint64_t word_at(const char *function, size_t offset) noexcept nogil:
    return (<const uint64_t *>(function + offset))[0]


cdef inline const sb_torch_values *inputs_of(const char *function) noexcept nogil:
    """Return the call's inputs, which are empty unless some callback needs them."""
    return <const sb_torch_values *>(function + sequence_offset + 8)


cdef bint is_collective(const char *function, const char *name) noexcept nogil:
    """Return whether it is a process group's work: asynchronous, and named as `gloo:all_reduce`."""
    while c"a" <= name[0] <= c"z":
        name += 1
    return name[0] == c":" and is_async(function)


cdef void emit_inputs(const char *function, uint64_t correlation) noexcept nogil:
    cdef char text[MAX_SHAPES]
    cdef const char *data = text
    cdef sb_origin origin = sb_origin(correlation, NULL, 0)
    if describe_tensors(inputs_of(function), text):
        sb.emit_from(inputs, &data, &origin)


cdef void take_note(const char *function) noexcept nogil:
    """Note the call's fields, but follow no pointer that a wrong layout would have made up."""
    cdef const sb_torch_values *given = inputs_of(function)
    observed.is_wanted = False
    observed.sequence = word_at(function, sequence_offset)
    observed.thread = word_at(function, SB_THREAD_OFFSET)
    observed.forward_thread = word_at(function, forward_thread_offset)
    strncpy(observed.name, name_of(function), sizeof(observed.name) - 1)
    if given.count == 1 and <uintptr_t>given.items - <uintptr_t>&given < STACK_REACH:
        describe_tensors(given, observed.shapes)


cdef inline Context *new_context() noexcept nogil:
    cdef Context *context = <Context *>malloc(sizeof(Context))
    if context != NULL:
        context.methods, context.call, context.ticket = context_methods, NULL, NULL
        context.is_collective = False
        sb_span_clear(&context.span)
    return context


cdef inline Context *enter_span(const char *function) noexcept nogil:
    cdef uint8_t scope = function[SB_THREAD_OFFSET + 8]
    cdef const char *name = name_of(function)
    cdef sb_callback *callback
    if likely(scope != SB_USER_SCOPE):
        callback = callback_named(name)
    else:
        callback = collectives if is_collective(function, name) else ranges
    cdef bint is_work = callback == collectives
    cdef Context *context = new_context() if sb_active(callback) or unlikely(is_work) else NULL
    cdef uint64_t sequence = word_at(function, sequence_offset) + 1, thread, correlation = 0
    if context != NULL:
        context.message, context.is_collective = name, is_work
        if unlikely(is_work):
            context.ticket = take_ticket(name)
        context.operator_data.backward = scope == SB_BACKWARD_SCOPE
        thread = word_at(function, forward_thread_offset if scope == SB_BACKWARD_SCOPE
                         else <size_t>SB_THREAD_OFFSET)
        context.operator_data.node = thread << SEQUENCE_BITS | sequence if sequence else 0
        sb.enter(callback, <void *>&context.message if scope == SB_USER_SCOPE
                 else <void *>&context.operator_data, &context.span)
        correlation = sb_span_correlation(&context.span)
    if unlikely(sb_active(inputs)) and callback != ranges:
        emit_inputs(function, correlation)
    return context


cdef void *on_start "sb_on_start"(const char *function) noexcept nogil:
    """Begin the call's spans.

    An operator's span in `libtorch` lies inside its span in `torch`, and so leaves out the time of
    that one's handlers.
    """
    if unlikely(observed.is_wanted):
        take_note(function)
    cdef Call *call = begin_call(function) if unlikely(load32(&wants_calls)) else NULL
    cdef Context *context = enter_span(function) if likely(load32(&wants_spans)) else NULL
    if unlikely(call != NULL):
        context = context if context != NULL else new_context()
        if context != NULL:
            context.call = call
        else:
            end_call(call, NULL)
    return context


cdef void on_end(const char *function, Context *context) noexcept nogil:
    cdef int32_t has_failed
    if context == NULL:
        return
    if unlikely(context.is_collective):
        has_failed = report_if_failed(context.ticket, caught_exception() != NULL)
    if likely(sb_span_is_open(&context.span)):
        sb.exit(&context.span, &has_failed if unlikely(context.is_collective) else NULL)
    if unlikely(context.call != NULL):
        end_call(context.call, function)


cdef void destroy(Context *context) noexcept nogil:
    if sb_span_is_open(&context.span):
        sb.abandon(&context.span)
    if unlikely(context.ticket != NULL):
        release_ticket(context.ticket)


cdef void delete(Context *context) noexcept nogil:
    destroy(context)
    free(context)


cdef sb_torch_callback new_callback(bint needs_inputs) noexcept:
    cdef sb_torch_callback callback
    memset(&callback, 0, sizeof(callback))
    callback.start, callback.end = <void *>start_callback, <void *>on_end
    callback.probability = 1
    memset(callback.scopes, True, SB_SCOPES)
    callback.needs_inputs = needs_inputs
    return callback


def configure(layout, functions):
    global add_global, add_local, remove, name_of, is_async, sequence_offset, forward_thread_offset
    global caught_exception
    caught_exception = <CaughtException><uintptr_t>functions["caught_exception"]
    add_global = <Add><uintptr_t>functions["add_global"]
    add_local = <Add><uintptr_t>functions["add_local"]
    remove = <Remove><uintptr_t>functions["remove"]
    name_of = <Name><uintptr_t>functions["name"]
    is_async = <IsAsync><uintptr_t>functions["is_async"]
    sequence_offset, forward_thread_offset = layout.sequence, layout.forward_thread


def observe(call):
    """Return what we read of the first operator that `call` runs. Use this before `install`."""
    memset(&observed, 0, sizeof(observed))
    observed.is_wanted = True
    cdef uint64_t own = add_local(new_callback(True))
    try:
        call()
    finally:
        remove(own)
        observed.is_wanted = False
    return (<bytes>observed.name, <bytes>observed.shapes, observed.sequence, observed.thread,
            observed.forward_thread)


def install(others, range_callback, collective_callback, inputs_callback):
    global ranges, collectives, inputs
    import_table()
    use_domain(address_of(others), &operator_layout)
    collectives, inputs = address_of(collective_callback), address_of(inputs_callback)
    ranges = address_of(range_callback)


cdef uint64_t keep_added(uint64_t added, bint is_wanted, sb_torch_callback callback) noexcept:
    if added and not is_wanted:
        remove(added)
    return (added or add_global(callback)) if is_wanted else 0


cdef uint64_t keep_asking(uint64_t added, bint is_wanted, bint for_outputs) noexcept:
    """Keep an idle callback that asks for inputs or outputs, since all get what one needs."""
    cdef sb_torch_callback asking = new_callback(True)
    asking.start = asking.end = NULL
    asking.needs_outputs = for_outputs
    if for_outputs:  # only operators have any, and scope 0 is theirs
        memset(&asking.scopes[1], False, SB_SCOPES - 1)
    return keep_added(added, is_wanted, asking)


cdef void keep_listening() noexcept:
    """Replace the callback if its scopes must change. One for ranges costs operators nothing."""
    global handle, has_operators
    cdef sb_torch_callback callback = new_callback(False)
    cdef bint with_operators = wants_operators or wants_calls
    if not with_operators:
        memset(callback.scopes, False, SB_SCOPES)
        callback.scopes[<int>SB_USER_SCOPE] = True
    if with_operators != has_operators:
        handle, has_operators = keep_added(handle, False, callback), with_operators
    handle = keep_added(handle, wants_spans or wants_calls, callback)


def listen(bint on, bint to_operators, bint to_inputs):
    """Set what `libtorch` hears.

    PyTorch locks its list of callbacks, and a call in progress keeps those that it began with.
    """
    global inputs_handle, wants_operators
    with changing:
        store32(&wants_spans, on)
        inputs_handle = keep_asking(inputs_handle, to_inputs, False)
        wants_operators = to_operators
        keep_listening()


def listen_to_calls(bint on):
    global calls_handle
    with changing:
        store32(&wants_calls, on)
        calls_handle = keep_asking(calls_handle, on, True)
        keep_listening()


context_methods[:] = [<void *>destroy, <void *>delete]
operator_fields[0].name, operator_fields[0].type = "node", SB_UINT64
operator_fields[1].name, operator_fields[1].type, operator_fields[1].offset = "backward", SB_BOOL, 8
operator_layout = sb_layout(sizeof(sb_libtorch_op_data), 2, &operator_fields[0], NULL)
