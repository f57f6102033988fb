# Calling one Python handler. Everything here needs the GIL, except where it says nogil.
cimport cython
from cpython.ref cimport Py_XDECREF, PyObject
from libc.stdint cimport uint64_t
from switchboard_api cimport SB_EXIT, SB_PYOBJECT, SB_STAMPED

from ..platform.machine cimport likely, unlikely
from .event cimport EMITTERS, OBJECTS, TASK_UNASKED, Event, Label
from .lock cimport Frame, Reader
from .structs cimport STACK, Binding, Call, Queue


cdef extern from "Python.h":
    """
    /* PyObject_Vectorcall for one argument, without the checks that it wraps around a function. */
    static inline PyObject *sb_call(PyObject *callable, PyObject *argument) {
        PyObject *stack[2] = {NULL, argument};
        size_t count = 1 | PY_VECTORCALL_ARGUMENTS_OFFSET;
        if (PyFunction_Check(callable))
            return ((PyFunctionObject *)callable)->vectorcall(callable, stack + 1, count, NULL);
        return PyObject_Vectorcall(callable, stack + 1, count, NULL);
    }
    """
    PyObject *call_with "sb_call"(PyObject *callable, PyObject *argument)
    Py_ssize_t references "Py_REFCNT"(PyObject *)


@cython.final
cdef class Target:
    cdef object handler  # what Registration.user borrows; for C, what keeps the function alive
    cdef object registration  # the public handle
    cdef set owner
    cdef uint64_t subscriber
    cdef dict slots  # of a queued handler's open spans
    cdef Queue *queue  # whose thread made them
    cdef object failures, batcher


cdef void release_slots(Target target) noexcept
cdef void dispose_target(void *target) noexcept
cdef void adopt_targets(set targets) noexcept

cdef bint new_event(Binding *binding, Call *call, Reader *reader) noexcept
cdef void attach_stack(Binding *binding, Call *call, bint python_emitter) noexcept
cdef void note_failure(Binding *binding, Call *call, error, bint python_emitter) noexcept
cdef void check_result(PyObject *result, Binding *binding, Call *call, bint python_emitter) noexcept
cdef void after_unusual_call(Binding *binding, Call *call) noexcept
cdef void call_from_native(Binding *binding, uint64_t serial, Call *call,
                           Frame *frame) noexcept nogil
cdef void finish_native(Call *call) noexcept nogil


cdef inline bint take_event(Binding *binding, Call *call, Reader *reader,
                            bint python_emitter) noexcept:
    """Fill in this thread's spare event, whose optional fields are None."""
    if unlikely(reader.spare_event == NULL or call.cell.label == NULL):
        if not new_event(binding, call, reader):
            return False
    cdef PyObject *event = reader.spare_event
    reader.spare_event = NULL
    call.python_event = event
    if <PyObject *>(<Event>event).label != call.cell.label:
        (<Event>event).label = <Label>call.cell.label
    (<Event>event)._site = call.event.site
    (<Event>event)._time_ns = 0
    (<Event>event)._task = TASK_UNASKED
    (<Event>event).thread = reader.thread
    if unlikely(call.event.flags & SB_STAMPED):
        (<Event>event)._time_ns = call.stamp.time_ns
        (<Event>event)._task = call.stamp.task
        (<Event>event).thread = call.stamp.thread
    (<Event>event).correlation = call.event.correlation
    if python_emitter or call.event.flags & SB_PYOBJECT:
        (<Event>event).holding = OBJECTS
        (<Event>event)._data = <object>call.event.data
        if call.event.site == SB_EXIT:
            (<Event>event)._result = <object>call.event.result
            (<Event>event).error = <object>call.error
    else:
        (<Event>event).holding = EMITTERS
        (<Event>event).native_data = call.event.data
        (<Event>event).native_result = call.event.result
    return True


cdef inline void put_event_back(Call *call, Reader *reader, bint python_emitter) noexcept:
    cdef PyObject *event = call.python_event
    if event == NULL:
        return
    call.python_event = NULL
    (<Event>event)._data = None
    if call.event.site == SB_EXIT:
        (<Event>event)._result = None
        (<Event>event).error = None
    if not python_emitter:
        if (<Event>event).memory is not None:
            (<Event>event).memory.expire()
            (<Event>event).memory = None
        (<Event>event).holding = OBJECTS
    if likely(reader.spare_event == NULL):
        reader.spare_event = event
    else:
        Py_XDECREF(event)


cdef inline void call_python(Binding *binding, Call *call, Reader *reader,
                             bint python_emitter) noexcept:
    """Call a Python handler. Handlers share one event until one of them keeps it."""
    if call.python_event == NULL and not take_event(binding, call, reader, python_emitter):
        return
    cdef PyObject *event = call.python_event
    if call.event.site == SB_EXIT and call.event.slot[0]:
        (<Event>event).slot = <object><PyObject *>call.event.slot[0]
        Py_XDECREF(<PyObject *>call.event.slot[0])
        call.event.slot[0] = 0
    if unlikely(binding.flags & STACK):
        attach_stack(binding, call, python_emitter)
    cdef PyObject *result = call_with(<PyObject *>binding.user, event)
    if likely(result == <PyObject *>None):
        Py_XDECREF(result)
    else:
        check_result(result, binding, call, python_emitter)
    if unlikely(references(event) != 1 or (<Event>event).slot is not None
                or binding.flags & STACK):
        after_unusual_call(binding, call)
