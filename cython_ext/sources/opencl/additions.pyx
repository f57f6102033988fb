"""This module adds profiling and events to a program's queues, and hides that from the program.

A queue to which we have added profiling is annotated, with the list that it was made from. That
lasts until the handle is given out again, since the queue's events may outlive it.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy

from ...platform.machine cimport (
    add64, load64, pthread_mutex_init, pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock,
)
from ...platform.memory cimport compare_keys, tdelete, tree_get, tsearch
from . cimport cl
from .annotations cimport Bytes, annotate, append_annotation, forget, is_annotated
from .state cimport (
    CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES, GetInfo, ask, first_argument, returned_handle,
    returned_status,
)


cdef enum:
    CL_PROFILING_INFO_NOT_AVAILABLE = -7
    CL_INVALID_VALUE = -30
    CL_QUEUE_PROPERTIES_ARRAY = 0x1098
    CL_EVENT_COMMAND_QUEUE = 0x11D0
    CL_EVENT_COMMAND_TYPE = 0x11D1
    MAX_PROPERTIES = 64


cdef struct StandIn:  # an event that a tool gave the program
    uint64_t event
    uint64_t original  # the command's own event, which may be the same
    uint64_t queue  # where the program put the command
    bint has_times
    int references  # the program's


ctypedef int32_t (*Release)(uint64_t event) noexcept nogil

cdef pthread_mutex_t mutex  # protects the tree; nothing nests inside it
cdef void *stand_ins = NULL
cdef uint64_t stand_in_count = 0  # atomic


cdef void create_with_list(sb_cl_call *call, cl.CreateQueueWithProperties *args) noexcept nogil:
    cdef const uint64_t *given = args.properties
    cdef uint64_t properties[MAX_PROPERTIES + 3]
    cdef uint64_t flags = 0
    cdef size_t at = 0, kept = 0
    while given != NULL and given[at] and at < MAX_PROPERTIES:
        if given[at] == CL_QUEUE_PROPERTIES:
            flags |= given[at + 1]
        else:
            properties[kept], properties[kept + 1] = given[at], given[at + 1]
            kept += 2
        at += 2
    cdef bint adds = at < MAX_PROPERTIES and not flags & CL_QUEUE_PROFILING_ENABLE
    properties[kept], properties[kept + 2] = CL_QUEUE_PROPERTIES, 0
    properties[kept + 1] = flags | CL_QUEUE_PROFILING_ENABLE
    if adds:
        args.properties = properties
    forward_creation(call, adds, given, (at + 1) * sizeof(uint64_t) if given != NULL else 0)
    args.properties = given


cdef void forward_creation(sb_cl_call *call, bint adds, const void *given,
                           size_t size) noexcept nogil:
    call.forward(call)
    if adds and returned_handle(call):
        annotate(returned_handle(call), given if size else <const void *>"", size)
    else:
        forget(returned_handle(call))


cdef void create_queue(sb_cl_call *call, bint with_profiling) noexcept nogil:
    """Create the queue, with profiling if that is wanted, since it cannot be turned on later."""
    cdef cl.CreateCommandQueue *args = <cl.CreateCommandQueue *>call.args
    cdef uint64_t given = args.properties
    if not with_profiling:
        forward_creation(call, False, NULL, 0)
    elif call.id == cl.SB_clCreateCommandQueue:
        args.properties |= CL_QUEUE_PROFILING_ENABLE
        forward_creation(call, args.properties != given, NULL, 0)
        args.properties = given
    else:
        create_with_list(call, <cl.CreateQueueWithProperties *>call.args)


cdef void answer(sb_cl_call *call, const void *value, size_t size) noexcept nogil:
    """Answer the call with that value, as a clGet...Info function does."""
    cdef cl.Question *question = <cl.Question *>call.args
    cdef bint fits = question.param_value == NULL or question.param_value_size >= size
    (<int32_t *>call.result)[0] = 0 if fits else CL_INVALID_VALUE
    if fits and question.param_value != NULL:
        memcpy(question.param_value, value, size)
    if fits and question.param_value_size_ret != NULL:
        question.param_value_size_ret[0] = size


cdef void describe_queue(sb_cl_call *call) noexcept nogil:
    cdef cl.Question *question = <cl.Question *>call.args
    cdef uint64_t queue = first_argument(call), flags
    cdef Bytes given = Bytes(NULL, 0)
    cdef size_t size = 0
    if question.param_name == CL_QUEUE_PROPERTIES and is_annotated(queue):
        flags = ask(call.runtime, call.id, queue, CL_QUEUE_PROPERTIES) & ~CL_QUEUE_PROFILING_ENABLE
        answer(call, &flags, sizeof(flags))
    elif (
        question.param_name == CL_QUEUE_PROPERTIES_ARRAY and append_annotation(queue, &given)
        # A runtime before OpenCL 3.0 refuses the question.
        and not (<GetInfo>call.runtime[call.id])(<void *>queue, question.param_name, 0, NULL, &size)
    ):
        answer(call, given.start, given.size)
    else:
        call.forward(call)
    free(given.start)


cdef void set_queue_property(sb_cl_call *call) noexcept nogil:
    cdef cl.SetQueueProperty *args = <cl.SetQueueProperty *>call.args
    call.forward(call)
    if returned_status(call) == 0 and is_annotated(first_argument(call)):
        if args.old_properties != NULL:
            args.old_properties[0] &= ~CL_QUEUE_PROFILING_ENABLE
        if args.properties & CL_QUEUE_PROFILING_ENABLE:  # now it is the program's own choice
            forget(first_argument(call))


cdef bint find_stand_in(uint64_t event, int references, StandIn *copy) noexcept nogil:
    """Copy an event's stand-in, and return whether it has one.

    `references` is added to its count, and one that has none left is forgotten.
    """
    if not load64(&stand_in_count):
        return False
    pthread_mutex_lock(&mutex)
    cdef StandIn *found = <StandIn *>tree_get(&event, &stand_ins, compare_keys)
    cdef bint is_found = found != NULL
    if is_found:
        found.references += references
        copy[0] = found[0]
        if not found.references:
            tdelete(found, &stand_ins, compare_keys)
            free(found)
            add64(&stand_in_count, -1)
    pthread_mutex_unlock(&mutex)
    return is_found


cdef void forward_about(sb_cl_call *call, uint64_t event) noexcept nogil:
    cdef uint64_t given = first_argument(call)
    (<uint64_t *>call.args)[0] = event
    call.forward(call)
    (<uint64_t *>call.args)[0] = given


cdef void describe_event(sb_cl_call *call) noexcept nogil:
    cdef uint32_t asked = (<cl.Question *>call.args).param_name
    cdef StandIn found
    if not find_stand_in(first_argument(call), 0, &found):
        call.forward(call)
    elif asked == CL_EVENT_COMMAND_QUEUE:
        answer(call, &found.queue, sizeof(found.queue))
    else:
        forward_about(call, found.original if asked == CL_EVENT_COMMAND_TYPE else found.event)


cdef void time_event(sb_cl_call *call) noexcept nogil:
    cdef uint64_t event = first_argument(call)
    cdef StandIn found = StandIn(event, event, 0, True, 0)
    if not find_stand_in(event, 0, &found):
        found.queue = ask(call.runtime, cl.SB_clGetEventInfo, event, CL_EVENT_COMMAND_QUEUE)
    if found.has_times and not is_annotated(found.queue):
        forward_about(call, found.original)
    else:
        (<int32_t *>call.result)[0] = CL_PROFILING_INFO_NOT_AVAILABLE


cdef bint hide_additions(sb_cl_call *call) noexcept nogil:
    """Make the call if it could show our additions, and return whether it could."""
    cdef StandIn found
    if call.id == cl.SB_clGetCommandQueueInfo:
        describe_queue(call)
    elif call.id == cl.SB_clSetCommandQueueProperty:
        set_queue_property(call)
    elif call.id == cl.SB_clGetEventInfo:
        describe_event(call)
    elif call.id == cl.SB_clGetEventProfilingInfo:
        time_event(call)
    elif call.id == cl.SB_clRetainEvent:
        find_stand_in(first_argument(call), 1, &found)
        call.forward(call)
    elif call.id == cl.SB_clReleaseEvent:
        if find_stand_in(first_argument(call), -1, &found) and not found.references:
            if found.original != found.event:
                (<Release>call.runtime[call.id])(found.original)
        call.forward(call)
    else:
        return False
    return True


def stand_in(uint64_t event, uint64_t original, uint64_t queue, bint has_times):
    """Note that the program will get `event`, and take over the reference to another `original`."""
    cdef StandIn *new = <StandIn *>malloc(sizeof(StandIn))
    cdef StandIn earlier
    if new == NULL:
        raise MemoryError
    new[0] = StandIn(event, original, queue, has_times, 1)
    if find_stand_in(original, -1, &earlier):  # another tool's
        new.queue, new.has_times = earlier.queue, earlier.has_times
    pthread_mutex_lock(&mutex)
    if tsearch(new, &stand_ins, compare_keys) == NULL:
        free(new)
    add64(&stand_in_count, 1)
    pthread_mutex_unlock(&mutex)


pthread_mutex_init(&mutex, NULL)
