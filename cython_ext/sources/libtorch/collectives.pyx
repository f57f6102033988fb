"""This kernel reports a call of a c10d operator, and then hands it to the kernel that is due.

It runs no Python code: a signal's handler could raise there, and `torch.compile` would see the
frames. It takes the GIL to read the stack, as PyTorch's own flight recorder does at that point.
"""

from cpython.object cimport PyObject
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t, uint8_t, uintptr_t
from libc.string cimport memset
from switchboard_api cimport SB_NOT_KNOWN

from ...platform.machine cimport load64, store64
from .abi cimport sb_torch_list, sb_torch_value, sb_torch_values
from .failures cimport Failure, Ticket, begin_ticket, end_enqueue, is_pair
from .shapes cimport MAX_SHAPES, describe_tensors

from itertools import count


cdef extern from "Python.h" nogil:
    ctypedef struct PyFrameObject
    void *PyEval_GetFrame()
    bint Py_IsInitialized()
    void PyErr_SetInterrupt()


cdef extern from "Python.h":
    object PyFrame_GetCode "(PyObject *)PyFrame_GetCode"(PyFrameObject *frame)
    int PyFrame_GetLasti(PyFrameObject *frame)


cdef enum:
    MAX_KEYS = 256
    MAX_REMEMBERED = 4096  # files, and lines
    SLOTS_OFFSET = 80  # of the std::vector<IValue> in a c10::ivalue::Object


cdef enum:  # what a file is
    OWN, LIBRARY, TORCH, C10D


cdef struct Vector:  # a std::vector<IValue>
    const sb_torch_value *begin
    const sb_torch_value *end


cdef struct Signature:  # an empty std::optional<CppSignature>
    uint64_t value, is_present


ctypedef void (*Boxed)(void *functor, void **operator, uint64_t keys, Vector *stack) noexcept nogil


cdef struct Kernel:  # a c10::KernelFunction, of which all the rest may be zero
    void *functor
    Boxed boxed
    void *rest[6]


ctypedef void *(*GetDispatcher)() noexcept nogil
ctypedef void (*MakeFunction)(void *, Kernel *, Signature, void **schema) noexcept nogil
ctypedef void (*DestroyFunction)(void *) noexcept nogil
ctypedef void (*AddKernel)(void *library, const char *name, void *, int mode) noexcept nogil
ctypedef const Kernel *(*KernelFor)(void *entry, void *dispatcher, uint16_t key) noexcept nogil
ctypedef void (*ReportError)(void *entry, uint16_t key) noexcept nogil

cdef KernelFor kernel_for
cdef ReportError report_error
cdef void *dispatcher
cdef uint64_t backends, meta, later_keys
cdef uint64_t last_choice = 0  # atomic: the key that `first_key` tries first
cdef uint64_t key_bits[MAX_KEYS]
cdef uint32_t list_tag
cdef object library = None, callback = None, module, payload_type
cdef str standard_library
cdef dict operators
cdef dict groups = {}  # by name
cdef dict gaps = {}
cdef dict kinds_of_files = {}, lines = {}
cdef dict texts = {}  # for C, kept for good, since a failure may be reported at any later time


cdef class Group:
    cdef dict ranks  # PyTorch's own, which tells this group from a later one of the same name
    cdef str name
    cdef bytes encoded_name
    cdef tuple members
    cdef object rank
    cdef dict counts  # None for a group that made calls before we listened
    cdef int generation


cdef inline void *wrapped_by(object instance) noexcept:
    """Return the C++ object that an instance of a pybind11 class stands for."""
    return (<void **>(<char *><PyObject *>instance + sizeof(PyObject)))[0]


cdef bytes kept_text(str text):
    return texts.get(text) or texts.setdefault(text, text.encode(errors="replace"))


cdef Group add_group(str name, dict ranks, bint is_counted):
    cdef Group group = Group(), earlier = groups.get(name)
    group.generation = 1 if earlier is None else earlier.generation + 1
    group.name = name if earlier is None else f"{name}/{group.generation}"
    group.encoded_name = kept_text(group.name)
    group.ranks, group.members = ranks, tuple(sorted(ranks, key=ranks.get))
    group.rank = vars(module._world)["_default_pg"].rank()
    group.counts = {} if is_counted else None
    groups[name] = group
    return group


cdef Group group_of(const sb_torch_value *argument):
    cdef const Vector *slots = <const Vector *>(argument.payload + SLOTS_OFFSET)
    cdef Group group
    if slots.end - slots.begin != 1:
        return None
    for instance, ranks in list(module._pg_group_ranks.items()):
        if wrapped_by(instance) == <void *>slots.begin.payload:
            name = str(module._pg_names[instance])
            group = groups.get(name)
            is_known = group is not None and group.ranks is ranks
            return group if is_known else add_group(name, ranks, True)
    return None


cdef int kind_of(str file) except -1:
    kind = kinds_of_files.get(file)
    if kind is None:
        if file.endswith("/distributed_c10d.py"):
            kind = C10D
        elif file.startswith((standard_library, "<frozen ")) or "-packages/" in file:
            kind = TORCH if "/torch/" in file else LIBRARY
        else:
            kind = OWN
        if len(kinds_of_files) < MAX_REMEMBERED:
            kinds_of_files[file] = kind
    return kind


cdef str line_of(frame, code):
    """Return the frame's file and line. They are remembered, since finding a line is slow."""
    key = <uintptr_t><PyObject *>code, PyFrame_GetLasti(<PyFrameObject *>frame)
    cdef tuple known = lines.get(key)
    if known is None:
        known = f"{code.co_filename}:{frame.f_lineno}", code  # which keeps the address taken
        if len(lines) < MAX_REMEMBERED:
            lines[key] = known
    return known[0]


cdef tuple caller():
    """Return the program's innermost line, and whether it called the blocking `send` or `recv`."""
    cdef void *innermost = PyEval_GetFrame()
    cdef bint blocks = False
    cdef int kind
    frame, fallback = <object>innermost if innermost != NULL else None, None
    while frame is not None:
        code = PyFrame_GetCode(<PyFrameObject *>frame)
        kind = kind_of(code.co_filename)
        if kind == C10D:
            blocks |= code.co_name in ("send", "recv")
        elif kind == OWN:
            return line_of(frame, code), blocks
        elif kind == LIBRARY and fallback is None:
            fallback = line_of(frame, code)
        frame = frame.f_back
    return fallback, blocks


cdef str inputs_in(const sb_torch_value *argument):
    cdef char text[MAX_SHAPES]
    cdef sb_torch_values values = sb_torch_values(argument, 1)
    cdef const sb_torch_list *items = <const sb_torch_list *>argument.payload
    if argument.tag == list_tag:
        values = sb_torch_values(items.begin, items.end - items.begin)
    return text.decode() if describe_tensors(&values, text) else ""


cdef void report(const char *name, const Vector *stack, Failure *call) except *:
    """Emit the call, and describe it in `call` for the case that it fails."""
    cdef int size, group_at, inputs_at, peer_at, async_at
    operation, size, group_at, inputs_at, peer_at, async_at = operators[name]
    cdef const sb_torch_value *arguments = stack.end - size
    cdef Group group = group_of(arguments + group_at)
    if group is None:
        gaps["the collectives of a group that torch.distributed has not made"] = None
        return
    cdef int64_t place = <int64_t>arguments[peer_at].payload if peer_at >= 0 else 0
    if not 0 <= place < len(group.members):  # PyTorch is about to refuse the call.
        return
    peer, sequence = group.members[place] if peer_at >= 0 else None, None
    if group.counts is not None:
        series = (operation, peer) if operation in ("send", "recv") else None
        sequence = next(group.counts.setdefault(series, count(1)))
    if (listener := callback) is None:
        return
    encoded = kept_text(operation)
    call[0] = Failure(group.encoded_name, SB_NOT_KNOWN if sequence is None else <uint64_t>sequence,
                      encoded, SB_NOT_KNOWN if peer is None else <uint64_t>peer)
    line, blocks = caller()
    if async_at >= 0:
        blocks = not (<const uint8_t *>&arguments[async_at].payload)[0]
    tensors = inputs_in(arguments + inputs_at) if inputs_at >= 0 else ""
    listener.emit(tuple.__new__(payload_type, (
        group.name, group.members, group.rank, sequence, operation, peer, tensors, line, blocks)))


cdef void report_safely(const char *name, const Vector *stack, Failure *call) noexcept with gil:
    try:
        report(name, stack, call)
    except KeyboardInterrupt:  # It came while a tool's handler ran, and is the program's.
        PyErr_SetInterrupt()
    except BaseException as error:
        gaps[f"a collective, for this error: {error!r}"] = None


cdef inline uint64_t highest_bit(uint64_t bits) noexcept nogil:
    while bits & (bits - 1):
        bits &= bits - 1
    return bits


cdef uint16_t first_key(uint64_t keys) noexcept nogil:
    """Return a set's first dispatch key: a functionality, which may come with a backend."""
    cdef uint64_t functionality = highest_bit(keys & ~backends)
    cdef uint64_t with_backend = functionality | highest_bit(keys & backends)
    cdef uint16_t key = load64(&last_choice), plain = 0
    if functionality and key_bits[key] == with_backend:
        return key
    for key in range(MAX_KEYS if functionality else 0):
        if key_bits[key] == with_backend:
            store64(&last_choice, key)
            return key
        if key_bits[key] == functionality:
            plain = key
    return plain


cdef const char *work_in(const Vector *stack) noexcept nogil:
    """Return the c10d::Work that a send or a receive has left on the stack."""
    cdef const char *result = stack.end[-1].payload
    cdef const Vector *slots = <const Vector *>(result + SLOTS_OFFSET)
    return slots.begin.payload if result != NULL and slots.end - slots.begin == 1 else NULL


cdef void on_call(void *functor, void **operator, uint64_t keys, Vector *stack) noexcept nogil:
    """Report the call and pass it on. This frame must own nothing, since exceptions unwind it.

    A call that raises leaks its ticket, which is a few words.
    """
    cdef void *entry = operator[0]  # It begins with the operator's name, a std::string.
    cdef Failure call = Failure(NULL, 0, NULL, 0)
    if not keys & meta and Py_IsInitialized():
        report_safely((<const char **>entry)[0], stack, &call)
    keys &= later_keys
    cdef const Kernel *due = kernel_for(entry, dispatcher, first_key(keys))
    if due.boxed == NULL:
        report_error(entry, first_key(keys))
    cdef Ticket *ticket = begin_ticket(&call) if call.group != NULL else NULL
    due.boxed(due.functor, operator, keys, stack)
    if ticket != NULL:
        end_enqueue(ticket, work_in(stack) if is_pair(call.operation) else NULL)


def configure(layout, dict keys, uint64_t dense, uint64_t dense_meta, uint64_t own_key):
    global backends, meta, later_keys, list_tag
    backends, meta, later_keys = dense - 1, dense_meta & ~dense, own_key - 1
    list_tag = layout.list_tag
    for bits, key in keys.items():
        key_bits[<uint8_t>key] = bits


def install(new_library, dict symbols, dict wanted, c10d, payload, str stdlib):
    global library, operators, module, payload_type, standard_library
    global dispatcher, kernel_for, report_error
    cdef uint64_t function[64]  # room for a torch::CppFunction
    cdef Kernel kernel
    cdef void *no_schema = NULL
    library, operators, module = new_library, wanted, c10d
    payload_type, standard_library = payload, stdlib
    dispatcher = (<GetDispatcher><uintptr_t>symbols["dispatcher"])()
    kernel_for = <KernelFor><uintptr_t>symbols["kernel_for"]
    report_error = <ReportError><uintptr_t>symbols["report_error"]
    for instance, ranks in module._pg_group_ranks.items():
        add_group(str(module._pg_names[instance]), ranks, False)
    for name in operators:
        memset(&kernel, 0, sizeof(kernel))
        kernel.boxed = on_call
        (<MakeFunction><uintptr_t>symbols["make_function"])(
            function, &kernel, Signature(0, 0), &no_schema)
        (<AddKernel><uintptr_t>symbols["add_kernel"])(wrapped_by(library), name, function, 0)
        (<DestroyFunction><uintptr_t>symbols["destroy_function"])(function)


def is_installed():
    return library is not None


def listen(listener):
    global callback
    callback = listener


def take_gaps():
    taken = list(gaps)
    gaps.clear()
    return taken
