"""This module tells where a thread is, and where autograd's nodes were made, without the GIL.

A place is a number that Python gives out, and 0 is nowhere. Python is asked only about a stack that
has not been seen, so in a training loop only during the first step.
"""

from cpython.ref cimport PyObject

from ...platform.frames cimport sb_frame_walk
from ...platform.machine cimport load64, store64
from ...sources.libtorch.entry cimport hold_interpreter, release_interpreter, run_python


cdef extern from * nogil:
    """
    #include "platform/frames.h"

    /* Of the next frame that sb_next_frame would give. Python 3.14 keeps a tag in the low bits. */
    static inline PyObject *sb_first_variable(void *next) {
        _PyInterpreterFrame *frame = (_PyInterpreterFrame *)next;
        while (sb_is_incomplete(frame)) frame = frame->previous;
        return (PyObject *)(*(uintptr_t *)frame->localsplus & ~(uintptr_t)3);
    }
    """
    void *sb_innermost_frame()
    bint sb_next_frame(sb_frame_walk *)
    uint64_t sb_frame_mark(const sb_frame_walk *)
    PyObject *first_variable "sb_first_variable"(void *next)


cdef enum:
    PLACE_BITS = 24  # of a table's word. The rest is a part of the key's hash.
    STACKS = 1 << 16
    WAYS = 4  # the words in which a stack may be
    NODES = 1 << 18  # the latest, whose places are kept
    SEQUENCE_BITS = 40


cdef uint64_t stacks[STACKS + WAYS]  # atomic
cdef uint64_t nodes[NODES]  # atomic
cdef object learn
cdef bytes module_table = None
cdef const unsigned char *module_lines = NULL  # which tells a frame of `Module.__call__`


cdef inline uint64_t mixed(uint64_t hash, uint64_t word) noexcept nogil:
    hash = (hash ^ word) * 0x9E3779B97F4A7C15U
    return hash ^ hash >> 29


cdef inline uint32_t place_in(uint64_t *at, uint64_t hash) noexcept nogil:
    cdef uint64_t word = load64(at)
    return 0 if (word ^ hash) >> PLACE_BITS else word % (1 << PLACE_BITS)


cdef inline void put(uint64_t *at, uint64_t hash, uint32_t place) noexcept nogil:
    store64(at, hash >> PLACE_BITS << PLACE_BITS | place)


cdef uint64_t hash_of_stack() noexcept nogil:
    """Return a hash of the thread's instructions and running modules, or 0 if it has no frames."""
    cdef sb_frame_walk walk
    cdef uint64_t hash = 0
    if not hold_interpreter():
        return 0
    cdef void *frame = sb_innermost_frame()
    walk.next = frame
    while sb_next_frame(&walk):
        hash = mixed(hash, sb_frame_mark(&walk) + <size_t>walk.lines)
        hash = mixed(hash, <uint64_t>walk.first_line << 32 | <uint32_t>walk.instruction)
        if walk.lines == module_lines:
            hash = mixed(hash, <size_t>first_variable(frame))
        frame = walk.next
    release_interpreter()
    return hash


cdef bint has_frames() noexcept nogil:
    if not hold_interpreter():
        return False
    cdef bint found = sb_innermost_frame() != NULL
    release_interpreter()
    return found


cdef int ask(void *answer) except -1:
    place = learn()
    (<uint32_t *>answer)[0] = place if place < 1 << PLACE_BITS else 0
    return 0


cdef uint32_t place_here() noexcept nogil:
    cdef uint64_t hash = hash_of_stack()
    cdef uint64_t *ways = &stacks[hash % STACKS]
    cdef uint32_t place = 0
    cdef int at, free = hash // STACKS % WAYS
    if hash == 0:
        return 0
    for at in range(WAYS):
        place = place_in(&ways[at], hash)
        if place:
            return place
        if load64(&ways[at]) == 0:
            free = at
    run_python(ask, &place)
    put(&ways[free], hash, place)
    return place


cdef uint64_t key_of(Node node) noexcept nogil:
    return node.thread << SEQUENCE_BITS | node.sequence


cdef inline uint64_t *slot_of(uint64_t key) noexcept nogil:
    return &nodes[(key + mixed(0, key >> SEQUENCE_BITS)) % NODES]


cdef void make_node(Node node) noexcept nogil:
    """Note where a node is made. Of the calls that are told its number, the last has made it."""
    cdef uint64_t key = key_of(node)
    put(slot_of(key), mixed(0, key), place_here())


cdef uint32_t place_of(uint64_t key) noexcept nogil:
    return place_in(slot_of(key), mixed(0, key))


def outermost_module():
    """Return the outermost module that this thread is calling, or None."""
    cdef sb_frame_walk walk
    cdef PyObject *found = <PyObject *>None
    cdef void *frame = sb_innermost_frame()
    walk.next = frame
    while sb_next_frame(&walk):
        if walk.lines == module_lines:
            found = first_variable(frame)
        frame = walk.next
    return <object>found


def forget_stacks():
    """Have Python asked again, since a module's address may now be another's."""
    cdef int at
    for at in range(STACKS + WAYS):
        if load64(&stacks[at]):
            store64(&stacks[at], 0)


def here():
    return place_here()


def configure(module_call, learner):
    """Take the code of `Module.__call__`, and a function that returns its own thread's place."""
    global module_table, module_lines, learn
    module_table, learn = module_call.co_linetable, learner
    module_lines = module_table
