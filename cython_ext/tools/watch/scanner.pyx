"""The scanner tests what each operator returns and writes for the NaN finder, without the GIL.

Python is shown only the calls that it has to judge: those with a bad value, those that write
memory which it is following, and those whose tensors cannot be read from here.
"""

cimport cython
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdint cimport int64_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strcmp, strncmp

from ...platform.machine cimport add64, load32, load64, store32
from ...sources.libtorch.calls cimport (
    ALLOCATES, COMMUNICATES, COMPUTES, Call, Node, Observer, OperatorCall, payload_of,
    set_observer, written_at,
)
from ...sources.libtorch.entry cimport Thread, run_python, this_thread
from ...sources.libtorch.values cimport (
    NO_VALUES, ON_DEVICE, ON_HOST, Tensor, Values, Visit, is_nonfinite_number, read_tensor,
    sample_of, visit_tensors,
)
from .floats cimport IEEE, NO_FLOATS, find_bounds, floats_of, is_finite
from .places cimport has_frames, key_of, make_node, place_here, place_of
from .storages cimport (
    Untested, compare_sample, is_held, is_known, note_filled, note_untested, sweep,
)


cdef extern from "<sys/prctl.h>" nogil:
    enum:
        PR_GET_NAME
    int prctl(int option, ...)


cdef struct Copy:  # of a tensor that is about to be overwritten. Its bytes follow.
    Copy *next
    const char *identity
    size_t size  # 0 if only its bounds are kept
    int64_t bounds[2]


cdef struct Verdict:
    bint needs_python
    const char *tested  # the latest tensor, since an operator often returns the one that it wrote


cdef struct Copying:
    Call *call
    size_t room


ctypedef int (*CurrentPass)() noexcept nogil

cdef Observer observer
cdef CurrentPass current_pass
cdef object emit
cdef uint64_t operators = 0  # atomic, as are these settings
cdef uint32_t shows_all = False, saves = False, is_native = True, awaits_compiler = False
cdef size_t max_copied = 0


@cython.final
cdef class Scanned:
    """This is a call that Python has to judge."""

    cdef readonly OperatorCall call
    cdef readonly Values results
    cdef readonly dict copies
    """This has each overwritten tensor's earlier bytes, or its bounds' bits, by its identity."""
    cdef readonly uint64_t finite
    """This has a bit for each argument of a custom operator that was finite as it began."""
    cdef readonly dict notes
    """Each finder keeps here what it needs from the call's beginning to its end."""


cdef Scanned scanned_of(Call *call):
    if call.notes != NULL:
        return <Scanned>call.notes
    cdef Scanned scanned = Scanned.__new__(Scanned)
    scanned.call, scanned.copies, scanned.notes = payload_of(call), {}, {}
    Py_INCREF(scanned)
    call.notes = <PyObject *>scanned
    return scanned


cdef int show_beginning(void *call) except -1:
    emit("collective" if (<Call *>call).operator.kind == COMMUNICATES else "before",
         scanned_of(<Call *>call))
    return 0


cdef int show_end(void *argument) except -1:
    cdef Call *call = <Call *>argument
    cdef Copy *copy = <Copy *>call.copies
    cdef Scanned scanned = scanned_of(call)
    Py_XDECREF(call.notes)
    if not call.has_failed and call.operator.kind == COMPUTES:
        scanned.finite, scanned.results = call.finite, Values.__new__(Values)
        scanned.results.keep(call.results.items, call.results.count)
        while copy != NULL:
            scanned.copies[<uintptr_t>copy.identity] = (
                bytearray((<const char *>(copy + 1))[:copy.size]) if copy.size
                else (copy.bounds[0], copy.bounds[1]))
            copy = copy.next
        emit("after", scanned)
    if scanned.call.stop is not None and not call.has_failed:
        stop, scanned.call.stop = scanned.call.stop, None
        raise stop
    return 0


cdef int show_compiler(void *_) except -1:
    emit("compiled", None)
    return 0


# ---- What is done with each tensor

cdef inline bint is_readable(const Tensor *tensor) noexcept nogil:
    return tensor.memory == ON_HOST and floats_of(tensor) == IEEE and load32(&is_native)


cdef inline bint has_floats(const Tensor *tensor) noexcept nogil:
    return tensor.memory != NO_VALUES and floats_of(tensor) != NO_FLOATS


cdef void check_readable(const Tensor *tensor, void *verdict) noexcept nogil:
    if has_floats(tensor) and not is_readable(tensor):
        (<Verdict *>verdict).needs_python = True


cdef void check_unheld(const Tensor *tensor, void *verdict) noexcept nogil:
    check_readable(tensor, verdict)
    if has_floats(tensor) and is_held(tensor.storage):
        (<Verdict *>verdict).needs_python = True


cdef void check_finite(const Tensor *tensor, void *state) noexcept nogil:
    cdef Verdict *verdict = <Verdict *>state
    if has_floats(tensor) and not verdict.needs_python and tensor.identity != verdict.tested:
        verdict.needs_python = not (is_readable(tensor) and is_finite(tensor))
        verdict.tested = tensor.identity


cdef void mark_filled(const Tensor *tensor, void *_) noexcept nogil:
    if tensor.memory == ON_HOST or tensor.memory == ON_DEVICE:
        note_filled(tensor.storage, tensor.is_whole)


cdef void mark_untested(const Tensor *tensor, void *state) noexcept nogil:
    cdef const Call *call = <const Call *>state
    if not has_floats(tensor) or tensor.memory != ON_HOST and tensor.memory != ON_DEVICE:
        return
    cdef bint is_new = call.operator.kind == ALLOCATES, is_backward = current_pass() != -1
    cdef bint is_untouched = is_new and call.size == 0
    if is_new and call.operator.written and (tensor.reach <= call.size or is_held(tensor.storage)):
        return  # it has been resized, and has not grown or is being followed
    note_untested(tensor.storage, Untested(
        call.operator, load64(&operators),
        place_of(call.thread.node) if is_backward else place_here(), is_backward, is_untouched,
        False, sample_of(tensor.storage) if is_untouched and tensor.memory == ON_HOST else 0,
    ))


cdef void measure(const Tensor *tensor, void *call) noexcept nogil:
    if tensor.memory == ON_HOST or tensor.memory == ON_DEVICE:
        (<Call *>call).size = tensor.reach


cdef void check_sample(const Tensor *tensor, void *_) noexcept nogil:
    if tensor.memory == ON_HOST:
        compare_sample(tensor.storage)


cdef void keep_copy(const Tensor *tensor, void *state) noexcept nogil:
    cdef Copying *copying = <Copying *>state
    if not is_readable(tensor):
        return
    cdef size_t size = tensor.reach if tensor.reach <= copying.room else 0
    cdef Copy *copy = <Copy *>malloc(sizeof(Copy) + size)
    if copy == NULL:
        return
    copy.next, copy.identity, copy.size = <Copy *>copying.call.copies, tensor.identity, size
    copying.call.copies = copy
    copying.room -= size
    if size:
        memcpy(copy + 1, tensor.data, size)
    else:
        find_bounds(tensor, copy.bounds)


# ---- What is done with each call

cdef void visit_written(const Call *call, Visit visit, void *state) noexcept nogil:
    cdef size_t at
    for at in range(call.arguments.count):
        if written_at(call.operator, call.arguments.items, at) != NULL:
            visit_tensors(&call.arguments.items[at], 1, visit, state)


cdef bint is_finite_at(const Call *call, size_t at) noexcept nogil:
    cdef Verdict verdict = Verdict(False, NULL)
    visit_tensors(&call.arguments.items[at], 1, check_finite, &verdict)
    return not verdict.needs_python


cdef bint is_part_of_collective(Thread *thread) noexcept nogil:
    """Return whether gloo itself calls the operator. A program's callbacks share its threads."""
    cdef char name[16]
    if not thread.is_named:
        thread.is_named = True
        thread.is_gloos = prctl(PR_GET_NAME, name) == 0 and strncmp(name, "pt_gloo", 7) == 0
    return thread.is_gloos and not has_frames()


cdef void begin_collective(Call *call) noexcept nogil:
    """Mark what a collective receives as untested, since that arrives at any time from now on."""
    cdef Verdict verdict = Verdict(load32(&shows_all), NULL)
    visit_tensors(call.arguments.items, call.arguments.count, check_unheld, &verdict)
    if verdict.needs_python:
        run_python(show_beginning, call)
    visit_written(call, mark_untested, call)


cdef void begin(Call *call) noexcept nogil:
    """Preserve what the operator is about to overwrite."""
    cdef Verdict verdict = Verdict(False, NULL)
    cdef Copying copying = Copying(call, <size_t>-1 if load32(&saves) else max_copied)
    cdef uint64_t unread = 0 if load32(&saves) else call.operator.unread
    cdef size_t at
    call.thread.collectives += call.operator.kind == COMMUNICATES
    if call.thread.regions or is_part_of_collective(call.thread):
        call.is_observed = False
    elif call.operator.kind == COMMUNICATES:
        begin_collective(call)
    elif call.operator.kind == ALLOCATES:
        visit_written(call, measure, call)
        if call.operator.written and load32(&shows_all):  # earlier calls must be judged first
            run_python(show_beginning, call)
    elif call.operator.written or not call.operator.is_builtin:
        visit_written(call, check_sample, NULL)
        visit_tensors(call.arguments.items, call.arguments.count, check_readable, &verdict)
        if verdict.needs_python or load32(&shows_all):
            run_python(show_beginning, call)
            return
        for at in range(min(call.arguments.count, 64)):
            if (call.operator.written & ~unread) >> at & 1:
                visit_tensors(&call.arguments.items[at], 1, keep_copy, &copying)
            elif not call.operator.is_builtin and is_finite_at(call, at):
                call.finite |= <uint64_t>1 << at


cdef bint needs_python(const Call *call) noexcept nogil:
    cdef const char *name = &call.operator.name[0]
    cdef Verdict verdict = Verdict(load32(&shows_all) or call.notes != NULL, NULL)
    cdef size_t at
    visit_tensors(call.results.items, call.results.count, check_finite, &verdict)
    visit_written(call, check_finite, &verdict)
    visit_written(call, check_unheld, &verdict)
    if verdict.needs_python or strncmp(name, "aten::_amp_", 11) == 0:  # a GradScaler's
        return True
    for at in range(min(call.arguments.count, 64) if call.finite else 0):
        if call.finite >> at & 1 and not is_finite_at(call, at):
            return True
    if call.results.count == 1 and is_nonfinite_number(call.results.items):
        return True
    return strcmp(name, "aten::ones_like") == 0 and not is_finite_at(call, 0)  # perhaps a loss


cdef void end(Call *call) noexcept nogil:
    cdef bint is_shown = call.notes != NULL
    cdef Copy *copy
    add64(&operators, 1)
    if not call.has_failed and call.operator.kind == ALLOCATES:
        visit_tensors(call.results.items, call.results.count, mark_untested, call)
    elif not call.has_failed and call.operator.kind == COMPUTES:
        is_shown = needs_python(call)
        if not is_shown:
            visit_written(call, mark_filled, NULL)
            visit_tensors(call.results.items, call.results.count, mark_filled, NULL)
    if is_shown:
        run_python(show_end, call)
    while call.copies != NULL:
        copy = <Copy *>call.copies
        call.copies = copy.next
        free(copy)


cdef void run_node(Thread *thread, Node node) noexcept nogil:
    if node.thread:
        thread.node = key_of(node) if node.sequence >= 0 else 0


cdef void enter_label(const char *name) noexcept nogil:
    if load32(&awaits_compiler) and strncmp(name, "Torch-Compiled Region", 21) == 0:
        run_python(show_compiler, NULL)


# ---- For Python

@cython.final
cdef class Region:
    """A region is a block of compiled code. It is judged as a whole, so its operators are not."""

    cdef Thread *thread
    cdef uint32_t collectives
    cdef readonly bint is_nested, has_communicated

    def __cinit__(self):
        self.thread = this_thread()
        if self.thread == NULL:
            raise MemoryError
        self.is_nested = self.thread.inside or self.thread.regions

    def __enter__(self):
        self.collectives = self.thread.collectives
        self.thread.regions += 1

    def __exit__(self, _kind, _error, _traceback):
        self.thread.regions -= 1
        self.has_communicated = self.thread.collectives != self.collectives
        add64(&operators, 1)


def is_plainly_finite(tensor):
    """Return whether a dense tensor is finite. False says only that it needs a closer look."""
    cdef Tensor read
    cdef Verdict verdict = Verdict(False, NULL)
    read_tensor(<const char *><uintptr_t>tensor._cdata, &read)
    check_finite(&read, &verdict)
    return not verdict.needs_python


def may_be_marked(tensor):
    """Return whether a dense tensor's storage is held by Python, or is untested."""
    cdef Tensor read
    read_tensor(<const char *><uintptr_t>tensor._cdata, &read)
    return is_known(read.storage)


def count_operators():
    return load64(&operators)


def place_of_node(int earlier):
    """Return the place of the node that this thread is running, or of one so much earlier."""
    cdef Thread *thread = this_thread()
    return place_of(thread.node - earlier) if thread != NULL and thread.node else 0


def show_all(bint on):
    store32(&shows_all, on)


def await_compiler(bint on):
    store32(&awaits_compiler, on)


def start(bint saves_calls, bint on_host, size_t most_copied):
    """Start to scan. Without `on_host`, even the host's tensors are left to Python."""
    global max_copied
    max_copied = most_copied
    store32(&saves, saves_calls)
    store32(&is_native, on_host)
    set_observer(&observer)


def stop():
    set_observer(NULL)
    sweep(True)


def install(emitter, uintptr_t graph_task_id):
    global emit, current_pass
    emit, current_pass = emitter, <CurrentPass>graph_task_id


observer.begin, observer.end, observer.enter_label = begin, end, enter_label
observer.make_node, observer.run_node = make_node, run_node
