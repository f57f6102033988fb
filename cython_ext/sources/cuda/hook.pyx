"""This module has the one callback that CUPTI knows, and turns its calls into events."""

from libc.stdint cimport int32_t, uint32_t, uint64_t
from libc.stdio cimport snprintf
from libc.stdlib cimport calloc
from libc.string cimport memcpy, memset
from posix.unistd cimport usleep
from switchboard_api cimport (
    SB_CUPTI, sb_active, sb_callback, sb_declaration, sb_origin, sb_span, sb_span_clear,
    sb_span_is_open,
)

from ...platform.machine cimport (
    add64, compiler_barrier, fence, load32, load64, load_pointer, membarrier, pthread_atfork,
    pthread_getspecific, pthread_key_create, pthread_key_t, pthread_setspecific, replace32,
    replace_pointer, store32, store_pointer, unlikely,
)
from ...platform.threads cimport after_seconds, poll
from ..shared.calls cimport address_of, import_table, sb
from . cimport contexts, cupti, operations
from .declarations cimport (
    SB_DRIVER, SB_FIRST_GRAPH_ID, SB_LAST_GRAPH_ID, SB_MODULE_LOADED, SB_MODULE_PROFILED,
    SB_RESOURCE, SB_RUNTIME, SB_STATE, SB_STREAM_ATTRIBUTE_CHANGED, SB_STREAM_CREATED,
    SB_STREAM_DESTROYING, sb_cuda_resource, sb_cupti_call, sb_cupti_data, sb_cupti_graph,
    sb_cupti_module, sb_cupti_resource,
)
from .operations cimport Operation


cdef enum:
    DOMAINS = 7
    CACHED_IDS = 2048
    MAX_WORDS = 32  # of a function's arguments


cdef struct Outputs:
    uint32_t size  # of the arguments
    uint32_t words  # a bit for each that points to an output


cdef struct OpenCall:
    uint32_t state  # atomic: FREE, CLAIMED, or the generation that it was opened in plus OPEN
    uint32_t is_ending  # atomic: its thread has it, or is about to find out whether
    uint32_t generation
    uint64_t key  # the domain, the id and CUPTI's correlation id
    sb_span span
    Operation operation


cdef sb_callback *domains[DOMAINS]  # one callback of each, by CUPTI's number
cdef sb_callback *cells[DOMAINS][CACHED_IDS]  # atomic
cdef Outputs outputs[2][CACHED_IDS]  # of the runtime's functions, and of the driver's
cdef uint32_t connected = 0  # atomic
cdef uint32_t inert = 0  # atomic
cdef bint must_fence = True


def install(dict by_number):
    global must_fence
    import_table()
    must_fence = not membarrier()
    memset(cells, 0, sizeof(cells))
    for number, domain in by_number.items():
        domains[<int>number] = address_of(next(iter(domain)))


def set_outputs(uint32_t number, uint32_t id, uint32_t size, uint32_t words):
    if id >= CACHED_IDS or size > 8 * MAX_WORDS:
        raise ValueError(f"function {id} has too high an id, or too many arguments")
    outputs[number & 1][id] = Outputs(size, words)


def resume_in_child():
    store32(&inert, 0)


def set_connected(bint on):
    """Turn events on or off. While they are off, spans that are open still get their exits."""
    store32(&connected, on)


cdef sb_callback *find_cell(uint32_t number, uint32_t id, const char *name) noexcept nogil:
    """Return the callback of one of CUPTI's ids.

    An id newer than our tables is added, so that globs cover it, though without arguments.
    """
    cdef char numbered[24]
    cdef sb_declaration declared = sb_declaration(name, id, NULL)
    cdef sb_callback *cell = sb.find_or_add(domains[number], &declared)
    if cell == NULL:  # it has no name, or one that is taken
        snprintf(numbered, sizeof(numbered), "id_%u", id)
        declared.name = numbered
        cell = sb.find_or_add(domains[number], &declared)
    if id < CACHED_IDS:
        store_pointer(<void **>&cells[number][id], cell)
    return cell


cdef inline sb_callback *cell_of(uint32_t number, uint32_t id, const char *name) noexcept nogil:
    cdef void *cell = load_pointer(<void **>&cells[number][id]) if id < CACHED_IDS else NULL
    return <sb_callback *>cell if cell != NULL else find_cell(number, id, name)


cdef void exit_failed(Outputs declared, const sb_cupti_call *call, sb_span *span,
                      const sb_origin *origin) noexcept nogil:
    """End the span of a call that has failed, whose outputs may therefore hold anything.

    Handlers get a copy of the arguments whose outputs point to `unwritten`. Null pointers would
    crash a C handler that reads an output without looking at the status.
    """
    cdef const void *copy[MAX_WORDS]
    cdef int at
    memcpy(copy, call.params, declared.size)
    for at in range(MAX_WORDS):
        if declared.words >> at & 1 and copy[at] != NULL:
            copy[at] = sb.unwritten
    sb.exit_from(span, copy, call.result, origin)


cdef inline bint has_unwritten_outputs(uint32_t number, uint32_t id,
                                       const sb_cupti_call *call) noexcept nogil:
    return (
        call.result != NULL and unlikely((<const int32_t *>call.result)[0] != 0)
        and id < CACHED_IDS and outputs[number & 1][id].words and call.params != NULL
    )


cdef inline void on_call(uint32_t number, uint32_t id, const sb_cupti_call *call) noexcept nogil:
    cdef sb_cupti_data native = sb_cupti_data(number, call)
    cdef sb_origin origin = sb_origin(call.correlation, &native, SB_CUPTI)
    cdef uint64_t key = <uint64_t>(id << 1 | number & 1) << 32 | call.correlation
    cdef bint is_operation = (
        number == SB_DRIVER and id < operations.MAX_IDS and operations.is_operation[id]
    )
    cdef OpenCall *open_call
    cdef sb_callback *cell
    if call.site != 0:
        open_call = claim_call(key)
        if is_operation:
            operations.end(id, call, &open_call.operation if open_call != NULL else NULL)
        if open_call != NULL:
            if has_unwritten_outputs(number, id, call):
                exit_failed(outputs[number & 1][id], call, &open_call.span, &origin)
            else:  # with the arguments again, since the enter's copy may be gone
                sb.exit_from(&open_call.span, call.params, call.result, &origin)
            release_call(open_call)
        if unlikely(load32(&cupti.teardown) != cupti.NOT_ASKED):
            cupti.finalize_at_exit()
    elif load32(&connected):
        cell = cell_of(number, id, call.function_name)
        open_call = push_call(key) if is_operation or sb_active(cell) else NULL
        if open_call != NULL:
            sb.enter_from(cell, call.params, &open_call.span, &origin)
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
    cdef sb_origin origin = sb_origin(0, &native, SB_CUPTI)
    cdef sb_callback *cell = cell_of(number, id, NULL)
    cdef sb_cuda_resource resource
    if number == SB_RESOURCE:
        memset(&resource, 0, sizeof(resource))
        if cbdata != NULL:
            flatten(id, <const sb_cupti_resource *>cbdata, &resource)
        cbdata = &resource
    sb.emit_from(cell, cbdata, &origin)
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


# ---- Each thread's spans between CUPTI's enter and exit callbacks.
#
# An exit never comes if the subscription ends first. So an open call belongs to whoever claims it:
# its thread at the exit, or `abandon_calls`. CUPTI's correlationData is not used, because at an
# exit whose enter was not delivered it holds anything.

cdef enum:
    MAX_DEPTH = 16  # a runtime call, its driver call, and those of any callback inside them

cdef enum:
    FREE, CLAIMED, OPEN
    GENERATION = 4


cdef struct Stack:  # never freed: a later thread takes it over
    uint32_t depth
    uint32_t in_use  # atomic
    Stack *next
    OpenCall calls[MAX_DEPTH]


cdef pthread_key_t key_of_stack
cdef void *stacks = NULL  # atomic; grows at the front
cdef uint32_t generation = 0  # atomic
cdef uint64_t overflows = 0  # atomic


cdef Stack *new_stack() noexcept nogil:
    """Give this thread a stack. Our own waiting thread gets none, so its calls are no events."""
    if contexts.is_waiting_thread():
        return NULL
    cdef Stack *stack = <Stack *>load_pointer(&stacks)
    while stack != NULL and not replace32(&stack.in_use, 0, 1):
        stack = stack.next
    if stack == NULL:
        stack = <Stack *>calloc(1, sizeof(Stack))
        if stack == NULL:
            return NULL
        stack.in_use = 1
        while True:
            stack.next = <Stack *>load_pointer(&stacks)
            if replace_pointer(&stacks, stack.next, stack):
                break
    pthread_setspecific(key_of_stack, stack)
    return stack


cdef inline void order_with_abandoning() noexcept nogil:
    """Pairs with the barrier in `abandon_calls`. Without it both could take a call, or neither."""
    compiler_barrier()
    if unlikely(must_fence):
        fence()


cdef void abandon_if(OpenCall *call, uint32_t state) noexcept nogil:
    if state & OPEN and not load32(&call.is_ending) and replace32(&call.state, state, CLAIMED):
        sb.abandon(&call.operation.span)
        sb.abandon(&call.span)
        store32(&call.state, FREE)


cdef void abandon(OpenCall *call) noexcept nogil:
    """Abandon a call of this thread's own."""
    abandon_if(call, load32(&call.state))


cdef void abandon_stack(Stack *stack) noexcept nogil:
    cdef int i
    for i in range(MAX_DEPTH):
        abandon(&stack.calls[i])


cdef inline OpenCall *push_call(uint64_t key) noexcept nogil:
    """Claim room for an enter, and return it, or NULL if there is none."""
    cdef Stack *stack = <Stack *>pthread_getspecific(key_of_stack)
    if stack == NULL:
        stack = new_stack()
        if stack == NULL:
            return NULL
    while stack.depth and load32(&stack.calls[stack.depth - 1].state) == FREE:
        stack.depth -= 1
    if stack.depth == MAX_DEPTH:
        abandon_stack(stack)  # they cannot all be in progress: their exits were lost
        add64(&overflows, 1)
        return NULL
    cdef OpenCall *call = &stack.calls[stack.depth]
    stack.depth += 1
    store32(&call.state, CLAIMED)
    call.generation = load32(&generation)
    call.key = key
    sb_span_clear(&call.span)
    sb_span_clear(&call.operation.span)
    return call


cdef inline void publish_call(OpenCall *call) noexcept nogil:
    if not sb_span_is_open(&call.span) and not sb_span_is_open(&call.operation.span):
        release_call(call)
        return
    store32(&call.state, call.generation + OPEN)
    order_with_abandoning()
    if unlikely(load32(&generation) != call.generation):
        abandon(call)


cdef inline bint claim(OpenCall *call) noexcept nogil:
    """Take a call for its exit, and return whether it was still open.

    No other thread takes a call of the current generation, so that needs no atomic exchange.
    """
    cdef uint32_t state = call.generation + OPEN
    if load32(&call.state) != state:
        return False
    store32(&call.is_ending, 1)
    order_with_abandoning()
    if load32(&generation) == call.generation or replace32(&call.state, state, CLAIMED):
        return True
    store32(&call.is_ending, 0)
    return False


cdef inline OpenCall *claim_call(uint64_t key) noexcept nogil:
    """Return the call that is ending, or NULL. Any that began inside it have lost their exits."""
    cdef Stack *stack = <Stack *>pthread_getspecific(key_of_stack)
    cdef uint32_t at = stack.depth if stack != NULL else 0, inner
    while at:
        at -= 1
        if stack.calls[at].key == key and claim(&stack.calls[at]):
            for inner in range(at + 1, stack.depth):
                abandon(&stack.calls[inner])
            return &stack.calls[at]
    return NULL


cdef inline void release_call(OpenCall *call) noexcept nogil:
    store32(&call.state, FREE)
    store32(&call.is_ending, 0)


cdef void thread_exits(void *stack) noexcept nogil:
    abandon_stack(<Stack *>stack)
    store32(&(<Stack *>stack).in_use, 0)


cdef bint no_call_in_progress(const void *_) noexcept nogil:
    cdef Stack *stack = <Stack *>load_pointer(&stacks)
    cdef int i
    while stack != NULL:
        for i in range(MAX_DEPTH):
            if load32(&stack.calls[i].state) != FREE:
                return False
        stack = stack.next
    return True


def count_overflows():
    """Return how often a call has found its thread's stack full."""
    return load64(&overflows)


def wait_for_exits(double seconds):
    with nogil:
        poll(no_call_in_progress, NULL, after_seconds(seconds))


def abandon_calls():
    """Abandon every open call, since the subscription has ended and no exit will come."""
    cdef Stack *stack
    cdef uint32_t state
    cdef int i
    with nogil:
        store32(&generation, generation + GENERATION)
        fence()
        if not (must_fence or membarrier()):
            usleep(20000)  # a seccomp filter has arrived. No store stays unseen for so long.
        stack = <Stack *>load_pointer(&stacks)
        while stack != NULL:
            for i in range(MAX_DEPTH):
                state = load32(&stack.calls[i].state)
                if state != generation + OPEN:
                    abandon_if(&stack.calls[i], state)
            stack = stack.next


if pthread_key_create(&key_of_stack, thread_exits) != 0:
    raise ImportError("the cuda source needs a pthread key, and this process has none left")
