"""`device.completed` comes from the profiling times of a command's event."""

from libc.stdint cimport int64_t, uint32_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, strlen
from switchboard_api cimport SB_DEVICE_COMPLETED, sb_active, sb_callback, sb_origin

from ...platform.machine cimport add64, load32, load64, now, store64
from ...platform.threads cimport after_seconds, is_zero, poll
from ..shared.calls cimport sb
from . cimport cl
from .state cimport (
    CL_QUEUE_PROFILING_ENABLE, CL_QUEUE_PROPERTIES, ask, first_argument, forward_for_status,
    if_connected, returned_status, state,
)


cdef enum:
    CL_COMPLETE = 0
    CL_EVENT_COMMAND_EXECUTION_STATUS = 0x11D3
    CL_PROFILING_COMMAND_QUEUED = 0x1280
    CL_PROFILING_COMMAND_START = 0x1282
    CL_PROFILING_COMMAND_END = 0x1283


cdef struct Command:  # followed by its kernel's name
    sb_device_completed facts
    uint64_t correlation, enqueued_at
    void **runtime


cdef struct Shift:
    uint64_t queue, shift  # atomic


ctypedef int32_t (*Count)(void *event) noexcept nogil
ctypedef void (*Notify)(void *event, int32_t status, void *user) noexcept nogil
ctypedef int32_t (*SetCallback)(void *event, int32_t status, Notify, void *user) noexcept nogil

cdef Shift shifts[61]
cdef uint64_t outstanding = 0, untimed = 0  # atomic


cdef inline sb_callback *cell() noexcept nogil:
    return if_connected(state.device[<int>SB_DEVICE_COMPLETED])


cdef bint completions_wanted() noexcept nogil:
    return sb_active(cell())


cdef uint64_t time_of(Command *command, void *event, uint32_t what) noexcept nogil:
    return ask(command.runtime, cl.SB_clGetEventProfilingInfo, <uint64_t>event, what)


cdef uint64_t clock_shift(const Command *command, uint64_t queued, uint64_t end) noexcept nogil:
    """Return what to add to the device's clock to get ours.

    The command was queued after `enqueued_at`, and has ended by now. Within those bounds a queue
    keeps its last shift, so that its commands do not overlap.
    """
    cdef Shift *last = &shifts[(command.facts.stream >> 4) % 61]
    cdef int64_t shift = <int64_t>(command.enqueued_at - queued)
    if load64(&last.queue) == command.facts.stream:
        shift = max(shift, min(<int64_t>load64(&last.shift), <int64_t>(now() - end)))
    store64(&last.queue, command.facts.stream)
    store64(&last.shift, shift)
    return shift


cdef void on_complete(void *event, int32_t status, void *user) noexcept nogil:
    cdef Command *command = <Command *>user
    cdef sb_origin origin = sb_origin(command.correlation, NULL, 0)
    cdef uint64_t start = 0, end = 0, shift
    if status == CL_COMPLETE and not load32(&state.inert):
        start = time_of(command, event, CL_PROFILING_COMMAND_START)
        end = time_of(command, event, CL_PROFILING_COMMAND_END)
        if not end:
            add64(&untimed, 1)
    if end and completions_wanted():
        shift = clock_shift(command, time_of(command, event, CL_PROFILING_COMMAND_QUEUED), end)
        command.facts.start_ns = start + shift
        command.facts.end_ns = end + shift
        sb.emit_from(state.device[<int>SB_DEVICE_COMPLETED], &command.facts, &origin)
    finish(command, event)


cdef void finish(Command *command, void *event) noexcept nogil:
    (<Count>command.runtime[<int>cl.SB_clReleaseEvent])(event)
    free(command)
    add64(&outstanding, -1)


cdef int32_t forward_command(sb_cl_call *call) noexcept nogil:
    if call.id == cl.SB_clEnqueueMapBuffer:
        return forward_for_status(call, &(<cl.MapBuffer *>call.args).errcode_ret)
    if call.id == cl.SB_clEnqueueMapImage:
        return forward_for_status(call, &(<cl.MapImage *>call.args).errcode_ret)
    call.forward(call)
    return returned_status(call)


cdef bint has_profiling(sb_cl_call *call) noexcept nogil:
    return CL_QUEUE_PROFILING_ENABLE & ask(
        call.runtime, cl.SB_clGetCommandQueueInfo, first_argument(call), CL_QUEUE_PROPERTIES
    )


cdef int32_t forward_and_time(sb_cl_call *call, const sb_device_completed *facts,
                              uint64_t correlation) noexcept nogil:
    """Make a call that enqueues, and return its status.

    A command that will have no times is counted at once, so that a tool need not wait to be told.
    """
    cdef const char *kernel = facts.kernel
    cdef size_t name_size = strlen(kernel) + 1 if kernel != NULL else 0
    cdef Command *command = NULL
    cdef int32_t status
    if not completions_wanted():
        return forward_command(call)
    if has_profiling(call):
        command = <Command *>malloc(sizeof(Command) + name_size)
    if command == NULL:
        status = forward_command(call)
        add64(&untimed, status == 0)
        return status
    command.facts = facts[0]
    if kernel != NULL:
        command.facts.kernel = <const char *>memcpy(command + 1, kernel, name_size)
    command.correlation = correlation
    command.runtime = call.runtime

    cdef void ***argument = <void ***>(<char *>call.args + state.event_offsets[call.id])
    cdef void **given = argument[0]
    cdef void *event = NULL
    if given == NULL:
        argument[0] = &event
    command.enqueued_at = now()
    status = forward_command(call)
    argument[0] = given
    if status != 0:
        free(command)
        return status
    if given != NULL:
        event = given[0]
        (<Count>call.runtime[<int>cl.SB_clRetainEvent])(event)
    add64(&outstanding, 1)
    # Oclgrind never calls back for a command that has ended, as a blocking one has by now.
    status = <int32_t>ask(
        call.runtime, cl.SB_clGetEventInfo, <uint64_t>event, CL_EVENT_COMMAND_EXECUTION_STATUS
    )
    if status <= CL_COMPLETE:
        on_complete(event, status, command)
    elif (<SetCallback>call.runtime[<int>cl.SB_clSetEventCallback])(
        event, CL_COMPLETE, on_complete, command
    ):
        add64(&untimed, 1)
        finish(command, event)
    return 0


def count_untimed():
    """Return how many commands have ended without times."""
    return load64(&untimed)


def wait_for_all(double seconds):
    with nogil:
        poll(is_zero, &outstanding, after_seconds(seconds))
    return is_zero(&outstanding)
