"""This module reports how each build, compile and link ends, and remembers a program's units.

A compiled or linked program is annotated with the options and the source of each of its units,
every one ending in a zero. A runtime tells only the options of the last step.
"""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport strlen

from ...platform.machine cimport add64, load32, replace32, store32
from ...platform.threads cimport after_seconds, poll
from . cimport cl
from .annotations cimport Bytes, annotate, append, append_annotation, forget
from .inventory cimport PROGRAM
from .objects cimport built, created, failed
from .state cimport (
    ask_many, first_argument, forward_for_status, returned_handle, returned_status, state,
)


cdef enum:
    CL_BUILD_ERROR = -2
    CL_BUILD_PROGRAM_FAILURE = -11
    CL_COMPILE_PROGRAM_FAILURE = -15
    CL_LINK_PROGRAM_FAILURE = -17
    CL_PROGRAM_DEVICES = 0x1163
    CL_PROGRAM_SOURCE = 0x1164
    CL_PROGRAM_BUILD_STATUS = 0x1181

    UNANNOUNCED = 0
    ANNOUNCING = 1
    ANNOUNCED = 2

ctypedef void (*Notify)(uint64_t program, void *user) noexcept nogil
ctypedef int32_t (*GetBuildInfo)(uint64_t program, uint64_t device, uint32_t, size_t, void *,
                                 size_t *) noexcept nogil


cdef struct Build:
    uint32_t function
    void **runtime
    uint64_t context  # of a link
    Bytes units
    Notify notify
    void *user
    uint32_t stage, has_ended  # atomic
    uint64_t holders  # atomic: the call, and the runtime until it has called back


cdef bint is_announced(const void *build) noexcept nogil:
    return load32(&(<Build *>build).stage) == ANNOUNCED


cdef void announce(Build *build, uint64_t program) noexcept nogil:
    """A link makes its program, which the call and the callback may each be the first to see."""
    if not replace32(&build.stage, UNANNOUNCED, ANNOUNCING):
        poll(is_announced, build, after_seconds(5))
        return
    if build.units.size:
        annotate(program, build.units.start, build.units.size)
    else:
        forget(program)
    if build.function == cl.SB_clLinkProgram:
        created(PROGRAM, program, build.context, 0)
    store32(&build.stage, ANNOUNCED)


cdef void end(Build *build, uint64_t program, bint has_failed) noexcept nogil:
    announce(build, program)
    if not replace32(&build.has_ended, 0, 1):
        return
    if has_failed:
        failed(program)
    elif build.function != cl.SB_clCompileProgram:
        built(program)


cdef void drop_holder(Build *build) noexcept nogil:
    if add64(&build.holders, -1) == 1:
        free(build.units.start)
        free(build)


cdef bint has_an_error(void **runtime, uint64_t program) noexcept nogil:
    cdef uint64_t *devices = <uint64_t *>ask_many(
        runtime, cl.SB_clGetProgramInfo, program, CL_PROGRAM_DEVICES
    )
    cdef int32_t status = 0
    cdef size_t i = 0
    while devices != NULL and devices[i] and status != CL_BUILD_ERROR:
        (<GetBuildInfo>runtime[<int>cl.SB_clGetProgramBuildInfo])(
            program, devices[i], CL_PROGRAM_BUILD_STATUS, sizeof(status), &status, NULL
        )
        i += 1
    free(devices)
    return status == CL_BUILD_ERROR


cdef void on_end(uint64_t program, void *user) noexcept nogil:
    cdef Build *build = <Build *>user
    if program and not load32(&state.inert):
        end(build, program, has_an_error(build.runtime, program))
    build.notify(program, build.user)
    drop_holder(build)


cdef void add_unit(Build *build, uint64_t program, const char *options) noexcept nogil:
    cdef char *source = <char *>ask_many(
        build.runtime, cl.SB_clGetProgramInfo, program, CL_PROGRAM_SOURCE
    )
    add_text(&build.units, options)
    add_text(&build.units, source)
    free(source)


cdef void add_text(Bytes *to, const char *text) noexcept nogil:
    if text == NULL:
        text = ""
    append(to, text, strlen(text) + 1)


cdef void **describe(sb_cl_call *call, Build *build) noexcept nogil:
    """Fill in the build, and return where the callback and then its user data are in the call."""
    cdef cl.CompileProgram *compiling = <cl.CompileProgram *>call.args
    cdef cl.LinkProgram *linking = <cl.LinkProgram *>call.args
    cdef uint32_t i
    build.function, build.runtime, build.context = call.id, call.runtime, first_argument(call)
    if call.id == cl.SB_clBuildProgram:
        return &(<cl.BuildProgram *>call.args).pfn_notify
    if call.id == cl.SB_clCompileProgram:
        add_unit(build, first_argument(call), compiling.options)
        return &compiling.pfn_notify
    for i in range(linking.num_input_programs if linking.input_programs != NULL else 0):
        append_annotation(<uint64_t>linking.input_programs[i], &build.units)
    return &linking.pfn_notify


cdef bint follow_build(sb_cl_call *call) noexcept nogil:
    """Make the call if it is one of the three, and say whether it is."""
    if call.id not in (cl.SB_clBuildProgram, cl.SB_clCompileProgram, cl.SB_clLinkProgram):
        return False
    cdef Build *build = <Build *>calloc(1, sizeof(Build))
    if build == NULL:
        return False
    cdef void **callback = describe(call, build)
    cdef uint64_t program = first_argument(call)
    cdef int32_t status
    build.notify, build.user, build.holders = <Notify>callback[0], callback[1], 1
    if build.notify != NULL:
        callback[0], callback[1], build.holders = <void *>on_end, build, 2
    if call.id == cl.SB_clLinkProgram:
        status = forward_for_status(call, &(<cl.LinkProgram *>call.args).errcode_ret)
        program = returned_handle(call)  # one that failed may be there, for the sake of its log
    else:
        call.forward(call)
        status = returned_status(call)
    callback[0], callback[1] = <void *>build.notify, build.user

    if program and status in (
        CL_BUILD_PROGRAM_FAILURE, CL_COMPILE_PROGRAM_FAILURE, CL_LINK_PROGRAM_FAILURE
    ):
        end(build, program, True)
    elif program and status == 0 and build.notify == NULL:
        end(build, program, False)
    elif program and (status == 0 or call.id == cl.SB_clLinkProgram):
        announce(build, program)
    drop_holder(build)  # after a refusal a runtime may or may not call back, so its hold stays
    return True
