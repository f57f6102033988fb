"""This module emits the spans of `torch.op`, for those of RecordFunction's calls that do work.

RecordFunction also reports operators that only pass the work on to others, and those that a kernel
calls. Leaving both out gives each piece of work once.
"""

cimport cython
from cpython.ref cimport Py_INCREF, Py_XDECREF
from libc.stdint cimport uint8_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport strcmp, strncpy

from ...platform.machine cimport (
    load_pointer, pthread_atfork, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t,
    pthread_mutex_unlock, store_pointer,
)
from ...platform.memory cimport compare_keys, tree_get, tsearch
from ..shared.calls cimport address_of, import_table, is_heard
from .abi cimport SB_BACKWARD_SCOPE, SB_THREAD_OFFSET
from .entry cimport keys, run_python, this_thread
from .values cimport (
    IN_PARTS, NO_VALUES, Tensor, is_new_tensor, is_temporary, keys_among, release, retain,
    visit_tensors,
)


cdef enum:  # tests/sources/pytorch/print_layout.cpp holds these to PyTorch's headers
    OPERATOR_SCOPE = 0
    SCOPE = 96  # offsets in at::RecordFunction
    NEEDS_INPUTS = 97
    NEEDS_OUTPUTS = 98
    HAS_SCHEMA = -8  # from its sequence number
    OUTPUTS = -24  # from its forward thread


cdef struct Lookup:
    uint64_t key
    const char *name
    const char *overload
    const Operator *found


cdef struct Stretches:
    PyObject *found
    bint is_partial


ctypedef const char *(*Name)(const char *function) noexcept nogil
ctypedef uint8_t (*InParallel)() noexcept nogil
ctypedef int (*CountExceptions)() noexcept nogil

cdef Name name_of
cdef InParallel in_parallel
cdef CountExceptions count_exceptions
cdef size_t sequence_offset, forward_thread_offset, string_size
cdef object describe, payload_type
cdef void *observer = NULL  # atomic
cdef const Observer *last_observer = NULL  # which is owed the ends of calls after it has gone
cdef pthread_mutex_t mutex  # protects the tree; nothing nests inside it
cdef void *operators = NULL
cdef dict KINDS = {
    "computes": COMPUTES, "view": VIEW, "allocates": ALLOCATES, "communicates": COMMUNICATES,
}


# ---- What Python sees

cdef void add_stretch(const Tensor *tensor, void *state) noexcept nogil:
    cdef Stretches *stretches = <Stretches *>state
    cdef uintptr_t start = <uintptr_t>tensor.data
    if tensor.memory == IN_PARTS:
        stretches.is_partial = True
    elif tensor.memory != NO_VALUES:
        with gil:
            (<list>stretches.found).append((start, start + tensor.reach))


cdef bint may_be_constructing(const Call *call) noexcept:
    """Return whether a subclass's constructor may be making the tensor.

    The constructor would refuse it if it had a Python object already. A constructor converts only
    tensors that Python has not seen.
    """
    return call.operator.constructs or (
        strcmp(call.operator.name, "aten::_to_copy") == 0 and is_new_tensor(call.arguments.items))


cdef bint is_default(value, default) except -1:
    return type(value) is type(default) and value == default


cdef class OperatorCall(Values):
    """This is the payload of `torch.op`."""

    @property
    def effects(self):
        return <object>self.operator.effects

    @property
    def op(self):
        return self.effects.op

    @property
    def args(self):
        return self.arrange()[0]

    @property
    def kwargs(self):
        return self.arrange()[1]

    def stop_with(self, error):
        """Have the program's call raise the error, once the operator has run.

        If the operator fails, its own error goes before any but an exit or an interrupt.
        """
        self.stop = error

    def may_write(self):
        return self.operator.written != 0

    def writes_only_a_temporary(self):
        """Return whether all that it writes is one tensor that Python cannot have seen."""
        return self.operator.written == 1 and self.operator.is_builtin and is_temporary(self.items)

    def written_ranges(self):
        """Return the dense tensors' addresses that it could write, and whether there are others.

        A custom operator's schema is only a claim, so all that it is given counts.
        """
        found = []
        cdef Stretches stretches = Stretches(<PyObject *>found, False)
        cdef size_t at
        for at in range(self.count):
            if not self.operator.is_builtin or written_at(self.operator, self.items, at) != NULL:
                visit_tensors(&self.items[at], 1, add_stretch, &stretches)
        return found, stretches.is_partial

    cdef tuple arrange(self):
        """Return the arguments as Python would pass them, without those left at their defaults."""
        if self.arranged is not None:
            return self.arranged
        args, kwargs, needed = [], {}, 0
        values = self.as_objects(self.spares_new)
        for parameter, value in zip(self.effects.signature, values):
            name, is_keyword, default, members = parameter
            is_given = not is_default(value, default)
            value = members.get(value, value) if type(value) is int else value
            if not is_keyword:
                args.append(value)
                needed = len(args) if is_given else needed
            elif is_given:
                kwargs[name] = value
        self.arranged = tuple(args[:needed]), kwargs
        return self.arranged

    cdef object value(self):
        return {"op": self.op, "args": self.args, "kwargs": self.kwargs}


@cython.final
cdef class Result(Values):
    cdef bint spares_new
    cdef list made

    cdef object value(self):
        if self.made is None:
            self.made = self.as_objects(self.spares_new)
        return tuple(self.made) if self.count > 1 else self.made[0] if self.count else None


cdef OperatorCall payload_of(const Call *call):
    cdef OperatorCall payload = payload_type()
    payload.operator, payload.spares_new = call.operator, may_be_constructing(call)
    payload.keep(call.arguments.items, call.arguments.count)
    return payload


cdef int enter_span(void *argument) except -1:
    cdef Call *call = <Call *>argument
    payload = payload_of(call)
    span = (<object>call.operator.callback).span(payload)
    span.__enter__()
    pair = span, payload
    Py_INCREF(pair)
    call.span = <PyObject *>pair
    return 0


cdef int exit_span(void *argument) except -1:
    cdef Call *call = <Call *>argument
    cdef OperatorCall payload
    cdef Result result
    span, payload = <tuple>call.span
    Py_XDECREF(call.span)
    if call.has_failed:
        error = RuntimeError(f"{payload.op} failed, and only its caller is given the error")
        span.__exit__(RuntimeError, error, None)
    else:
        span.result = result = Result.__new__(Result)
        result.spares_new = payload.spares_new
        result.keep(call.results.items, call.results.count)
        span.__exit__(None, None, None)
    if payload.stop is not None and not (call.has_failed and isinstance(payload.stop, Exception)):
        stop, payload.stop = payload.stop, None
        raise stop
    return 0


# ---- Each operator's facts, which Python works out once

cdef uint64_t bits_at(positions) except? 0:
    return sum([1 << at for at in positions if at < 64])


cdef int learn(void *argument) except -1:
    cdef Lookup *lookup = <Lookup *>argument
    known = effects, callback = describe(lookup.name.decode(), lookup.overload.decode())
    cdef Operator *learnt = <Operator *>calloc(1, sizeof(Operator))
    if learnt == NULL:
        raise MemoryError
    Py_INCREF(known)  # for good
    learnt.key, learnt.effects = lookup.key, <PyObject *>effects
    learnt.callback, learnt.cell = <PyObject *>callback, address_of(callback)
    strncpy(learnt.name, lookup.name, sizeof(learnt.name) - 1)
    learnt.kind = KINDS[effects.kind]
    learnt.is_builtin, learnt.is_composite = effects.is_builtin, effects.is_composite
    learnt.constructs = effects.constructs
    learnt.parameters, learnt.returns = len(effects.parameters), effects.returns
    learnt.written = bits_at(map(effects.parameters.index, effects.written))
    learnt.unread = bits_at(map(effects.parameters.index, effects.unread))
    learnt.own_keys, learnt.autocast_keys = effects.own_keys, effects.autocast_keys
    lock()
    tsearch(learnt, &operators, compare_keys)
    unlock()
    lookup.found = learnt
    return 0


cdef inline uint64_t hashed(uint64_t hash, const char *text) noexcept nogil:
    while text[0]:
        hash = (hash ^ <uint8_t>text[0]) * 0x100000001B3U
        text += 1
    return hash


cdef const Operator *operator_of(const char *schema) noexcept nogil:
    """Return a schema's operator.

    A schema begins with two strings. Its address alone is no key, since it can be freed.
    """
    cdef Lookup lookup
    lookup.name = (<const char **>schema)[0]
    lookup.overload = (<const char **>(schema + string_size))[0]
    lookup.key = hashed(hashed(<uintptr_t>schema, lookup.name), lookup.overload)
    lock()
    lookup.found = <const Operator *>tree_get(&lookup.key, &operators, compare_keys)
    unlock()
    if lookup.found == NULL:
        run_python(learn, &lookup)
    return lookup.found


cdef void lock() noexcept nogil:
    pthread_mutex_lock(&mutex)


cdef void unlock() noexcept nogil:
    pthread_mutex_unlock(&mutex)


# ---- A call

cdef inline uint64_t word_at(const char *at) noexcept nogil:
    return (<const uint64_t *>at)[0]


cdef inline sb_torch_values last_of(const sb_torch_value *items, size_t count,
                                    size_t wanted) noexcept nogil:
    """Return the operator's own values. TorchScript shows its whole stack, with those on top."""
    wanted = min(wanted, count)
    return sb_torch_values(items + count - wanted, wanted)


cdef bint passes_on(const Operator *operator, sb_torch_values given,
                    const Thread *thread) noexcept nogil:
    """Return whether the operator's work will come back as other calls.

    They are those of its parts, or its own again after autocast, a mode, a subclass or a function
    transform has had its turn.
    """
    cdef uint64_t own = keys_among(given.items, given.count)
    cdef uint64_t on = (own | thread.keys[0]) & ~thread.keys[1]
    return (
        operator.is_composite and not own & operator.own_keys
        or own & keys.wrappers
        or on & (keys.python | keys.transforms)
        or own & operator.autocast_keys & thread.keys[1]  # which are excluded by default
    )


cdef Call *begin_call(const char *function) noexcept nogil:
    """Return NULL for a call that is not reported."""
    cdef Thread *thread = this_thread()
    cdef const Observer *watching = <const Observer *>load_pointer(&observer)
    cdef const char *numbered = function + sequence_offset
    cdef Node node = Node(word_at(function + <int>SB_THREAD_OFFSET), word_at(numbered))
    if thread == NULL or thread.inside:
        return NULL
    if function[<int>SCOPE] == SB_BACKWARD_SCOPE and watching != NULL:
        node.thread = word_at(function + forward_thread_offset)
        watching.run_node(thread, node)
    # A kernel's helper threads are inside its operator too. The compiler's tensors have no values.
    if function[<int>SCOPE] != OPERATOR_SCOPE or in_parallel() or thread.keys[0] & keys.meta:
        return NULL
    if node.sequence >= 0 and watching != NULL:
        watching.make_node(node)
    if not numbered[<int>HAS_SCHEMA]:
        if watching != NULL:
            watching.enter_label(name_of(function))
        return NULL
    if not (function[<int>NEEDS_INPUTS] and function[<int>NEEDS_OUTPUTS]):
        return NULL  # it began as we came
    cdef const Operator *called = operator_of(
        <const char *>word_at(numbered + <int>HAS_SCHEMA - string_size))
    if called == NULL:
        return NULL
    cdef sb_torch_values given = (<const sb_torch_values *>(numbered + 8))[0]
    given = last_of(given.items, given.count, called.parameters)
    return NULL if passes_on(called, given, thread) else report(called, given, thread, watching)


cdef Call *report(const Operator *operator, sb_torch_values given, Thread *thread,
                  const Observer *watching) noexcept nogil:
    """Begin to report a call, and keep its arguments, since PyTorch's are gone before it runs."""
    cdef bint has_span = is_heard(operator.cell)
    cdef bint is_observed = watching != NULL and operator.kind != VIEW
    cdef size_t at, count = given.count if has_span or is_observed else 0
    cdef Call *call = <Call *>calloc(1, sizeof(Call) + count * sizeof(sb_torch_value))
    if call == NULL:
        return NULL
    cdef sb_torch_value *kept = <sb_torch_value *>(call + 1)
    for at in range(count):
        kept[at] = given.items[at]
        retain(&kept[at])
    call.operator, call.thread, call.arguments = operator, thread, sb_torch_values(kept, count)
    call.exceptions, call.is_observed = count_exceptions(), is_observed
    thread.inside += 1
    if has_span:
        run_python(enter_span, call)
    if is_observed:
        watching.begin(call)
    return call


cdef void end_call(Call *call, const char *function) noexcept nogil:
    """End a call. Without `function`, it counts as failed."""
    cdef const sb_torch_value **ends
    cdef size_t at
    call.has_failed = function == NULL or count_exceptions() > call.exceptions
    if not call.has_failed:
        ends = <const sb_torch_value **>(function + forward_thread_offset + <int>OUTPUTS)
        call.results = last_of(ends[0], ends[1] - ends[0], call.operator.returns)
    if call.is_observed:
        last_observer.end(call)
    if call.span != NULL:
        run_python(exit_span, call)
    call.thread.inside -= 1
    for at in range(call.arguments.count):
        release(&call.arguments.items[at])
    free(call)


cdef void set_observer(const Observer *new) noexcept nogil:
    """Set the process's one observer, or remove it with NULL."""
    global last_observer
    if new != NULL:
        last_observer = new
    store_pointer(&observer, <void *>new)


def configure(layout, symbols):
    global name_of, in_parallel, count_exceptions, sequence_offset, forward_thread_offset
    global string_size
    name_of = <Name><uintptr_t>symbols["name"]
    in_parallel = <InParallel><uintptr_t>symbols["in_parallel"]
    count_exceptions = <CountExceptions><uintptr_t>symbols["count_exceptions"]
    sequence_offset, forward_thread_offset = layout.sequence, layout.forward_thread
    string_size = layout.string


def install(describer, payload):
    """Set the module up. `describer` gives `Effects` and a callback for a name and an overload."""
    global describe, payload_type
    import_table()
    describe, payload_type = describer, payload


pthread_mutex_init(&mutex, NULL)
pthread_atfork(lock, unlock, unlock)
