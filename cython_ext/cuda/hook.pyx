"""The one callback that CUPTI knows."""

from libc.stdint cimport uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.string cimport memset
from switchboard_api cimport SB_CUPTI, SB_OK, sb_active, sb_callback, sb_declaration

from .. cimport dispatch
from ..boards cimport add_callback
from ..callback cimport Callback
from ..express cimport enter_foreign, leave_foreign
from ..lock cimport UNPINNED, Frame, Reader, close_frame, find_frame, this_reader
from ..machine cimport load32, load_pointer, pthread_atfork, store32, store_pointer, unlikely
from ..structs cimport Cell, Domain, Foreign
from ..table cimport lookup
from . cimport cupti, operations
from .calls cimport OpenCall, claim_call, publish_call, push_call, release_call
from .declarations cimport (
    SB_DRIVER, SB_FIRST_GRAPH_ID, SB_LAST_GRAPH_ID, SB_MODULE_LOADED, SB_MODULE_PROFILED,
    SB_RESOURCE, SB_RUNTIME, SB_STATE, SB_STREAM_ATTRIBUTE_CHANGED, SB_STREAM_CREATED,
    SB_STREAM_DESTROYING, sb_cuda_resource, sb_cupti_call, sb_cupti_data, sb_cupti_graph,
    sb_cupti_module, sb_cupti_resource,
)


cdef enum:
    DOMAINS = 7
    CACHED_IDS = 2048

cdef Domain *domains[DOMAINS]  # by CUPTI's number
cdef Cell *cells[DOMAINS][CACHED_IDS]  # atomic
cdef list callbacks = []  # one for each domain, to keep it
cdef uint32_t connected = 0  # atomic
cdef uint32_t inert = 0  # atomic


def install(dict by_number):
    memset(cells, 0, sizeof(cells))
    for number, domain in by_number.items():
        callbacks.append(next(iter(domain)))
        domains[<int>number] = (<Callback?>callbacks[-1]).cell.domain


def set_connected(bint on):
    """Off, no span begins, but those that are open still get their exits."""
    store32(&connected, on)


cdef void add_newer_id(Domain *domain, uint32_t id, const char *name) noexcept nogil:
    """Globs and ALL then cover it like any other, though without its arguments."""
    cdef char numbered[24]
    cdef sb_declaration declared = sb_declaration(name, id, NULL)
    cdef Reader *reader = this_reader()
    cdef Frame *frame = find_frame(reader) if reader != NULL else NULL
    if frame == NULL:
        return
    store_pointer(&frame.pinned, <void *>UNPINNED)  # as a handler, which never waits for the GIL
    if name == NULL or add_callback(domain.board, domain.name, &declared) != SB_OK:
        snprintf(numbered, sizeof(numbered), "id_%u", id)
        declared.name = numbered
        add_callback(domain.board, domain.name, &declared)
    close_frame(frame)


cdef Cell *find_cell(uint32_t number, uint32_t id, const char *name) noexcept nogil:
    cdef Domain *domain = domains[number]
    cdef Cell *cell = lookup(domain.board, domain.id, id)
    if cell == NULL:
        add_newer_id(domain, id, name)
        cell = lookup(domain.board, domain.id, id)
    if id < CACHED_IDS:
        store_pointer(<void **>&cells[number][id], cell)
    return cell


cdef inline Cell *cell_of(uint32_t number, uint32_t id, const char *name) noexcept nogil:
    cdef void *cell = load_pointer(<void **>&cells[number][id]) if id < CACHED_IDS else NULL
    return <Cell *>cell if cell != NULL else find_cell(number, id, name)


cdef inline void on_call(uint32_t number, uint32_t id, const sb_cupti_call *call) noexcept nogil:
    cdef sb_cupti_data native = sb_cupti_data(number, call)
    cdef Foreign foreign = Foreign(call.correlation, &native, SB_CUPTI)
    cdef uint64_t key = <uint64_t>(id << 1 | number & 1) << 32 | call.correlation
    cdef bint is_operation = (
        number == SB_DRIVER and id < operations.MAX_IDS and operations.is_operation[id]
    )
    cdef OpenCall *open_call
    cdef Cell *cell
    if call.site != 0:
        open_call = claim_call(key)
        if is_operation:
            operations.end(id, call, &open_call.operation if open_call != NULL else NULL)
        if open_call != NULL:
            open_call.span.data = call.params  # the enter's copy may be gone
            leave_foreign(&open_call.span, call.result, &foreign)
            release_call(open_call)
        if unlikely(load32(&cupti.teardown) == cupti.PENDING):
            cupti.finalize_at_exit()
    elif load32(&connected):
        cell = cell_of(number, id, call.function_name)
        open_call = push_call(key) if is_operation or sb_active(<sb_callback *>cell) else NULL
        if open_call != NULL:
            enter_foreign(cell, call.params, &open_call.span, &foreign)
            if is_operation:
                operations.begin(id, call, &open_call.operation)
            publish_call(open_call)


cdef void flatten(uint32_t id, const sb_cupti_resource *data,
                  sb_cuda_resource *flat) noexcept nogil:
    cdef const sb_cupti_module *module = <const sb_cupti_module *>data.descriptor
    cdef const sb_cupti_graph *graph = <const sb_cupti_graph *>data.descriptor
    flat.context = data.context
    if id in (SB_STREAM_CREATED, SB_STREAM_DESTROYING):
        flat.stream = data.stream
    if id < SB_MODULE_LOADED or data.descriptor == NULL:
        return
    flat.descriptor = <uint64_t>data.descriptor
    if id <= SB_MODULE_PROFILED:
        flat.module = module.id
        flat.cubin = module.cubin
        flat.cubin_bytes = module.cubin_bytes
    elif id == SB_STREAM_ATTRIBUTE_CHANGED:
        flat.stream = (<const uint64_t *>data.descriptor)[0]
    elif SB_FIRST_GRAPH_ID <= id <= SB_LAST_GRAPH_ID:
        flat.graph = graph.graph
        flat.original_graph = graph.original_graph
        flat.node = graph.node
        flat.original_node = graph.original_node
        flat.node_type = graph.node_type
        flat.dependency = graph.dependency
        flat.graph_exec = graph.graph_exec


cdef void on_instant(uint32_t number, uint32_t id, const void *cbdata) noexcept nogil:
    cdef sb_cupti_data native = sb_cupti_data(number, cbdata)
    cdef Foreign foreign = Foreign(0, &native, SB_CUPTI)
    cdef Cell *cell = cell_of(number, id, NULL)
    cdef sb_cuda_resource resource
    if number == SB_RESOURCE:
        memset(&resource, 0, sizeof(resource))
        if cbdata != NULL:
            flatten(id, <const sb_cupti_resource *>cbdata, &resource)
        cbdata = &resource
    if sb_active(<sb_callback *>cell):
        dispatch.emit(cell, cbdata, &foreign)
    if number == SB_RESOURCE:
        operations.report_resource(id, &resource)


cdef void on_callback(void *_, uint32_t number, uint32_t id, const void *cbdata) noexcept nogil:
    if unlikely(number > SB_STATE or domains[number] == NULL or load32(&inert)):
        return
    if number == SB_DRIVER or number == SB_RUNTIME:
        on_call(number, id, <const sb_cupti_call *>cbdata)
    elif load32(&connected):
        on_instant(number, id, cbdata)


cdef void after_fork_in_child() noexcept nogil:
    global inert
    inert = domains[<int>SB_DRIVER] != NULL


cupti.callback = on_callback
pthread_atfork(NULL, NULL, after_fork_in_child)
