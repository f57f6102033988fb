"""Every OpenCL call in the process passes through the layer's hook, which is here."""

from libc.stdint cimport int32_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport free
from switchboard_api cimport sb_callback, sb_span, sb_span_clear, sb_span_is_open

from ...platform.machine cimport (
    load32, load64, load_pointer, pthread_atfork, store32, store_pointer,
)
from ..shared.calls cimport address_of, import_table, sb
from .additions cimport hide_additions
from .builds cimport follow_build
from .cl cimport (
    SB_MAX_EXTENSIONS, SB_MAX_LOADERS, SB_clGetPlatformIDs, SB_clGetPlatformInfo, sb_cl_call,
    sb_layer,
)
from .objects cimport track
from .operations cimport operate
from .outputs cimport ask_for_count, exit_call
from .state cimport (
    CL_PLATFORM_VERSION, DEVICE_CALLBACKS, RESOURCE_CALLBACKS, RUNTIME_CALLBACKS, ask_many,
    if_connected, state,
)


ctypedef int32_t (*GetPlatforms)(uint32_t, uint64_t *, uint32_t *) noexcept nogil

cdef sb_layer *layer = NULL


cdef void hook(sb_cl_call *call) noexcept nogil:
    cdef sb_span span
    cdef uint32_t room = 0
    sb_span_clear(&span)
    sb.enter(if_connected(state.functions[call.id]), call.args, &span)
    cdef bint is_heard = sb_span_is_open(&span)
    cdef uint32_t *count = ask_for_count(call, &room) if is_heard else NULL
    if not (operate(call) or track(call) or hide_additions(call) or follow_build(call)):
        call.forward(call)
    if is_heard:
        exit_call(call, &span, count, count == &room)


cdef int fill(sb_callback **cells, int count, domain) except -1:
    cdef int id
    for id in range(count):
        cells[id] = address_of(domain[id])
    return 0


def use_layer(uintptr_t address):
    """Use the layer whose sb_opencl_layer is at that address."""
    global layer
    layer = <sb_layer *>address


def install(runtime, resource, device, event_offsets):
    """Install the hook. `event_offsets` has where each enqueueing function keeps its `event`."""
    cdef int id
    import_table()
    for id in range(RUNTIME_CALLBACKS):
        state.event_offsets[id] = event_offsets[id]
    fill(state.functions, RUNTIME_CALLBACKS, runtime)
    fill(state.resources, RESOURCE_CALLBACKS, resource)
    fill(state.device, DEVICE_CALLBACKS, device)
    store_pointer(&layer.hook, <void *>hook)


def set_connected(bint connected):
    store32(&state.connected, connected)


def is_inert():
    return load32(&state.inert) != 0


def loaders():
    """Return an address inside each loader that has taken the layer."""
    cdef uint32_t count = min(load32(&layer.loaders), <uint32_t>SB_MAX_LOADERS), i
    return [<uintptr_t>load_pointer(<void **>&layer.loader[i].code) for i in range(count)]


def count_refused_loaders():
    """Return how many loaders came after the layer had run out of entry points."""
    return max(<int>load32(&layer.loaders) - <int>SB_MAX_LOADERS, 0)


def extension_calls():
    """Return the name of each extension function that the program has, and its calls so far."""
    cdef const char *name
    cdef int i
    found = []
    for i in range(SB_MAX_EXTENSIONS):
        name = <const char *>load_pointer(<void **>&layer.extension[i].name)
        if name != NULL:
            found.append((name.decode(errors="replace"), load64(&layer.extension[i].calls)))
    return found


def has_uncounted_extensions():
    return load32(&layer.has_more_extensions) != 0


def table_below(uint32_t loader):
    """Return the address of the table below the layer.

    Calls through it raise no events, and it serves any loader's handles.
    """
    return <uintptr_t>layer.loader[loader].runtime


def platform_version(uint32_t loader):
    """Return the runtime's status, and the version of the loader's first platform or None."""
    cdef void **runtime = <void **>layer.loader[loader].runtime
    cdef uint64_t platform = 0
    cdef int32_t status = (<GetPlatforms>runtime[<int>SB_clGetPlatformIDs])(1, &platform, NULL)
    cdef char *text = NULL
    if status == 0:
        text = <char *>ask_many(runtime, SB_clGetPlatformInfo, platform, CL_PLATFORM_VERSION)
    try:
        return status, text.decode(errors="replace") if text != NULL else None
    finally:
        free(text)


cdef void after_fork_in_child() noexcept nogil:
    """Become inert, since the runtime's threads are gone, and one may have held our mutex."""
    if layer != NULL and layer.loaders:
        layer.hook = NULL
        state.connected = False
        state.inert = True


pthread_atfork(NULL, NULL, after_fork_in_child)
