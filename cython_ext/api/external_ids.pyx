"""Each task has a stack of external ids, with which a tool labels the device's work.

A thread keeps those of all its tasks in one list, newest first.
"""

from cpython.ref cimport Py_INCREF, PyObject
from libc.stdint cimport uint32_t
from libc.stdlib cimport free, malloc
from switchboard_api cimport SB_INVALID, SB_OK

from ..core.interpreter cimport defer_decref, release_deferred
from ..core.tasks cimport Running, current_greenlet, current_task, running
from ..platform.machine cimport (
    load32, pthread_getspecific, pthread_key_create, pthread_key_t, pthread_setspecific, store32,
)
from ..platform.status cimport fail, out_of_memory

from _weakref import ref


cdef extern from "platform/tasks.h" nogil:
    bint is_dead_reference "sb_is_dead_reference"(PyObject *)


cdef struct Entry:
    uint64_t id, task
    void *context
    PyObject *owner  # NULL, or a weak reference to the task, whose number a later one may get
    Entry *below


cdef pthread_key_t key
cdef uint32_t is_used = 0  # atomic; until it is, a launch need not look for its thread's list


cdef inline Entry *newest() noexcept nogil:
    return <Entry *>pthread_getspecific(key)


cdef inline bint is_abandoned(const Entry *entry) noexcept nogil:
    return entry.owner != NULL and is_dead_reference(entry.owner)


cdef Entry *newest_of(uint64_t task) noexcept nogil:
    cdef Entry *entry = newest()
    while entry != NULL and (entry.task != task or is_abandoned(entry)):
        entry = entry.below
    return entry


cdef void dispose(Entry *entry) noexcept nogil:
    if entry.owner != NULL:
        defer_decref(entry.owner)
    free(entry)


cdef void remove(const Entry *popped) noexcept nogil:
    """Remove that entry, which may be NULL, and those that ended tasks have left behind."""
    cdef Entry *first = newest()
    cdef Entry **link = &first
    cdef Entry *entry
    while link[0] != NULL:
        entry = link[0]
        if entry == popped or is_abandoned(entry):
            link[0] = entry.below
            dispose(entry)
        else:
            link = &entry.below
    pthread_setspecific(key, first)


cdef int push(uint64_t id) noexcept nogil:
    if id == 0:
        return fail(SB_INVALID, "an external id cannot be 0, which stands for none")
    cdef Entry *entry = <Entry *>malloc(sizeof(Entry))
    if entry == NULL:
        return out_of_memory()
    cdef Running now = running()
    entry[0] = Entry(id, now.task, now.context, NULL, newest())
    if pthread_setspecific(key, entry) != 0:
        free(entry)
        return out_of_memory()
    store32(&is_used, 1)
    return SB_OK


cdef uint64_t pop() noexcept nogil:
    cdef Running now = running()
    cdef Entry *entry = newest_of(now.task)
    if entry == NULL and now.is_coroutine and now.context != NULL:
        # While a cancellation is thrown into an asynchronous generator, CPython leaves the frames
        # that await it off the stack. Only the context then shows whose code is running.
        entry = newest()
        while entry != NULL and (entry.context != now.context or entry.task == 0):
            entry = entry.below
    cdef uint64_t id = entry.id if entry != NULL else 0
    remove(entry)
    return id


cdef uint64_t top() noexcept nogil:
    """Return the id in force.

    A task without an id of its own has the one that was pushed outside any task.
    """
    if not load32(&is_used) or newest() == NULL:
        return 0
    cdef Entry *entry = newest_of(current_task())
    if entry == NULL:
        entry = newest_of(0)
    return entry.id if entry != NULL else 0


cdef void thread_exits(void *first) noexcept nogil:
    cdef Entry *entry = <Entry *>first
    cdef Entry *below
    while entry != NULL:
        below = entry.below
        dispose(entry)
        entry = below


def push_id(uint64_t id):
    cdef Running now = running()
    owner = <object><PyObject *>now.task if now.is_coroutine else None
    if owner is None and now.task:
        owner = current_greenlet()
    reference = ref(owner) if owner is not None else None
    if reference is not None:
        remove(NULL)
        release_deferred()
    if push(id) != SB_OK:
        raise MemoryError
    if reference is not None:
        Py_INCREF(reference)
        newest().owner = <PyObject *>reference


def pop_id():
    return pop()


if pthread_key_create(&key, thread_exits) != 0:
    raise ImportError("external ids need a pthread key, and this process has none left")
