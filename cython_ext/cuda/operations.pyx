"""Driver calls as the `device` domain's operations.

Every runtime call that launches, copies, allocates or waits makes a driver call that does, so
listening to the driver alone gives each operation once. A recipe, worked out from the tables by
sources/cuda/_recipes.py, says where a function keeps each operand.
"""

from libc.stdint cimport int16_t, int32_t, uint8_t, uint64_t
from libc.stdlib cimport malloc
from libc.string cimport memcpy, memset
from switchboard_api cimport (
    SB_DEVICE_ALLOC, SB_DEVICE_CONTEXT_CREATED, SB_DEVICE_CONTEXT_DESTROYED, SB_DEVICE_COPY,
    SB_DEVICE_FREE, SB_DEVICE_LAUNCH, SB_DEVICE_MODULE_LOADED, SB_DEVICE_MODULE_UNLOADED,
    SB_DEVICE_SYNC, sb_device_context, sb_device_module,
)

from ..callback cimport Callback
from ..device.underway cimport Underway, show
from ..dispatch cimport would_reach_anyone
from ..express cimport emit, enter_foreign, leave
from ..machine cimport add64, thread_pointer
from ..structs cimport Cell, Foreign
from .declarations cimport (
    SB_CONTEXT_CREATED, SB_CONTEXT_DESTROYING, SB_MODULE_LOADED, SB_MODULE_UNLOADING,
)
from .ledger cimport ALLOCATIONS, EVENTS, STREAMS, demangled, look_up, strike_out, write_down


cpdef enum Role:
    LAUNCH, GRAPH_LAUNCH, COPY, ALLOC, FREE, SYNC, BEGIN_CAPTURE, END_CAPTURE, RECORD, WAIT


cpdef enum Slot:
    X, Y, Z  # a grid, or the factors of a size
    BLOCK_X, BLOCK_Y, BLOCK_Z, SHARED, STREAM
    SUBJECT  # a function, a graph, an address or an event
    SIZES, COUNT  # a batch
    SOURCE_TYPE, SOURCE_HOST, SOURCE_DEVICE, SOURCE_ARRAY
    TARGET_TYPE, TARGET_HOST, TARGET_DEVICE, TARGET_ARRAY


cpdef enum Trait:
    PER_THREAD = 1  # stream 0 is the calling thread's own
    BLOCKING = 2
    UNIFIED = 4


cdef enum:
    SLOTS = 19
    CU_STREAM_PER_THREAD = 2
    CU_MEMORYTYPE_HOST = 1
    CU_MEMORYTYPE_ARRAY = 3
    CU_MEMORYTYPE_UNIFIED = 4


cdef struct Operand:
    int16_t via  # the offset of a pointer to follow first, or -1
    int16_t offset
    uint8_t size  # 0 if the function has no such operand
    bint output


cdef struct Recipe:
    Role role
    int traits
    Operand operands[SLOTS]


cdef const char *RUNTIME = "cuda"
cdef Recipe *recipes[MAX_IDS]
cdef Cell *cells[9]
cdef list callbacks = []


def install(device):
    cdef int id
    callbacks[:] = [device[id] for id in range(9)]
    for id in range(9):
        cells[id] = (<Callback?>callbacks[id]).cell


def set_recipe(uint32_t id, Role role, int traits, dict operands):
    """Operands are (via, offset, size, output), by slot."""
    if id >= MAX_IDS:
        raise ValueError(f"callback id {id} is too high for a recipe")
    if recipes[id] == NULL:
        recipes[id] = <Recipe *>malloc(sizeof(Recipe))
    cdef Recipe *recipe = recipes[id]
    if recipe == NULL:
        raise MemoryError
    memset(recipe, 0, sizeof(Recipe))
    recipe.role = role
    recipe.traits = traits
    for slot, (via, offset, size, output) in operands.items():
        recipe.operands[<int>slot] = Operand(via, offset, size, output)
    is_operation[id] = True


cdef inline bint has(const Recipe *recipe, int slot) noexcept nogil:
    return recipe.operands[slot].size != 0


cdef uint64_t read(const Recipe *recipe, const sb_cupti_call *call, int slot,
                   uint64_t otherwise) noexcept nogil:
    cdef const Operand *operand = &recipe.operands[slot]
    cdef const char *base = call.params
    cdef uint64_t value = 0
    if operand.size == 0:
        return otherwise
    if base != NULL and operand.via >= 0:
        base = (<const char **>(base + operand.via))[0]
    if base == NULL or operand.output and not succeeded(call):
        return 0
    memcpy(&value, base + operand.offset, operand.size)
    return value


cdef inline bint succeeded(const sb_cupti_call *call) noexcept nogil:
    return call.site == 1 and call.result != NULL and (<const int32_t *>call.result)[0] == 0


cdef uint64_t stream_of(const Recipe *recipe, const sb_cupti_call *call) noexcept nogil:
    cdef uint64_t stream = read(recipe, call, STREAM, 0)
    return <uint64_t>CU_STREAM_PER_THREAD if stream == 0 and recipe.traits & PER_THREAD else stream


cdef inline uint64_t stream_key(uint64_t stream) noexcept nogil:
    return thread_pointer() if stream == CU_STREAM_PER_THREAD else stream


cdef inline bint is_capturing(uint64_t stream) noexcept nogil:
    return look_up(STREAMS, stream_key(stream)) != 0


cdef uint64_t size_of(const Recipe *recipe, const sb_cupti_call *call) noexcept nogil:
    cdef const size_t *sizes = <const size_t *>read(recipe, call, SIZES, 0)
    cdef uint64_t total = 0, i
    if sizes == NULL:
        return read(recipe, call, X, 0) * read(recipe, call, Y, 1) * read(recipe, call, Z, 1)
    for i in range(read(recipe, call, COUNT, 0)):
        total += sizes[i]
    return total


cdef void describe_launch(const Recipe *recipe, const sb_cupti_call *call,
                          sb_device_launch *launch) noexcept nogil:
    cdef int i
    launch.graph = recipe.role == GRAPH_LAUNCH
    launch.kernel = "<graph>"
    if not launch.graph:
        launch.kernel = demangled(call.symbol)
        for i in range(3):
            launch.grid[i] = read(recipe, call, X + i, 1)
            launch.block[i] = read(recipe, call, BLOCK_X + i, 1)
        launch.auto_block = not has(recipe, BLOCK_X)
    launch.shared = read(recipe, call, SHARED, 0)
    launch.stream = stream_of(recipe, call)
    launch.function = read(recipe, call, SUBJECT, 0)
    launch.captured = is_capturing(launch.stream)
    launch.index = add64(&cells[<int>SB_DEVICE_LAUNCH].domain.board.launches, 1)


cdef int memory_type(const Recipe *recipe, const sb_cupti_call *call, int first) noexcept nogil:
    """Of one end of a copy, whose slots are its type, and a host, a device and an array address."""
    if has(recipe, first):
        return read(recipe, call, first, 0)
    if has(recipe, first + 1):
        return CU_MEMORYTYPE_HOST
    return CU_MEMORYTYPE_ARRAY if has(recipe, first + 3) else 0


cdef uint64_t end_of_copy(const Recipe *recipe, const sb_cupti_call *call, int first,
                          int type) noexcept nogil:
    cdef int which = 1 if type == CU_MEMORYTYPE_HOST else 3 if type == CU_MEMORYTYPE_ARRAY else 2
    return read(recipe, call, first + which, 0)


cdef void describe_copy(const Recipe *recipe, const sb_cupti_call *call,
                        sb_device_copy *copy) noexcept nogil:
    cdef int source = memory_type(recipe, call, SOURCE_TYPE)
    cdef int target = memory_type(recipe, call, TARGET_TYPE)
    copy.bytes = size_of(recipe, call)
    copy.source = end_of_copy(recipe, call, SOURCE_TYPE, source)
    copy.destination = end_of_copy(recipe, call, TARGET_TYPE, target)
    copy.stream = stream_of(recipe, call)
    copy.unified = recipe.traits & UNIFIED != 0 or CU_MEMORYTYPE_UNIFIED in (source, target)
    copy.from_device = not copy.unified and source != CU_MEMORYTYPE_HOST
    copy.to_device = not copy.unified and target != CU_MEMORYTYPE_HOST
    copy.blocking = recipe.traits & BLOCKING != 0
    copy.captured = is_capturing(copy.stream)


cdef Cell *cell_for(Role role) noexcept nogil:
    if role == LAUNCH or role == GRAPH_LAUNCH:
        return cells[<int>SB_DEVICE_LAUNCH]
    if role == COPY:
        return cells[<int>SB_DEVICE_COPY]
    if role == ALLOC:
        return cells[<int>SB_DEVICE_ALLOC]
    if role == FREE:
        return cells[<int>SB_DEVICE_FREE]
    return cells[<int>SB_DEVICE_SYNC] if role == SYNC else NULL


cdef inline Underway underway_of(uint32_t id, const sb_cupti_call *call) noexcept nogil:
    cdef const char *symbol = call.symbol if recipes[id].role == LAUNCH else NULL
    return Underway(id, <void *>call.params, NULL, symbol, 0)


cdef void begin(uint32_t id, const sb_cupti_call *call, Operation *operation) noexcept nogil:
    cdef const Recipe *recipe = recipes[id]
    cdef Cell *cell = cell_for(recipe.role)
    cdef Payload *payload = &operation.payload
    cdef Foreign foreign = Foreign(call.correlation, NULL, 0)
    cdef uint64_t address = 0, size = 0
    if recipe.role == FREE:  # now: at the exit, another thread may have been given the address
        address = read(recipe, call, SUBJECT, 0)
        if address == 0:
            return  # cudaFree(0) frees nothing: it is how programs start CUDA
        size = look_up(ALLOCATIONS, address)
        write_down(ALLOCATIONS, address, 0)
    if not would_reach_anyone(cell):
        return
    memset(payload, 0, sizeof(Payload))
    payload.launch.runtime = RUNTIME  # the first field of them all
    if recipe.role == LAUNCH or recipe.role == GRAPH_LAUNCH:
        describe_launch(recipe, call, &payload.launch)
    elif recipe.role == COPY:
        describe_copy(recipe, call, &payload.copy)
    elif recipe.role == SYNC:
        payload.sync.stream = stream_of(recipe, call)
    else:
        payload.memory.address = address
        payload.memory.bytes = size_of(recipe, call) if recipe.role == ALLOC else size
        payload.memory.context = <uint64_t>call.context
    cdef Underway underway = underway_of(id, call)
    cdef void *outer = show(&underway)
    enter_foreign(cell, payload, &operation.span, &foreign)
    show(outer)


cdef void follow_capture(const Recipe *recipe, const sb_cupti_call *call) noexcept nogil:
    """A stream joins a capture by waiting for an event that was recorded in it."""
    cdef uint64_t stream = stream_key(stream_of(recipe, call))
    cdef uint64_t event = read(recipe, call, SUBJECT, 0), origin
    if recipe.role == END_CAPTURE:  # also if it fails, which ends the capture too
        if stream:
            strike_out(STREAMS, stream)
            strike_out(EVENTS, stream)
    elif not succeeded(call):
        return
    elif recipe.role == BEGIN_CAPTURE:
        write_down(STREAMS, stream, stream)
    elif recipe.role == RECORD:
        write_down(EVENTS, event, look_up(STREAMS, stream))
    else:
        origin = look_up(EVENTS, event)
        if origin and not look_up(STREAMS, stream):
            write_down(STREAMS, stream, origin)


cdef void end(uint32_t id, const sb_cupti_call *call, Operation *operation) noexcept nogil:
    """`operation` is NULL if nobody heard the enter."""
    cdef const Recipe *recipe = recipes[id]
    if recipe.role >= BEGIN_CAPTURE:
        follow_capture(recipe, call)
    elif recipe.role == ALLOC and succeeded(call):
        write_down(ALLOCATIONS, read(recipe, call, SUBJECT, 0), size_of(recipe, call))
        if operation != NULL:
            operation.payload.memory.address = read(recipe, call, SUBJECT, 0)
            operation.payload.memory.bytes = size_of(recipe, call)
    cdef Underway underway = underway_of(id, call)
    cdef void *outer
    if operation != NULL:
        outer = show(&underway)
        leave(&operation.span, call.result)
        show(outer)


cdef void report_resource(uint32_t id, const sb_cuda_resource *resource) noexcept nogil:
    cdef sb_device_context context = [RUNTIME, resource.context]
    cdef sb_device_module module = [RUNTIME, resource.module, resource.context]
    if id == SB_CONTEXT_CREATED:
        emit(cells[<int>SB_DEVICE_CONTEXT_CREATED], &context)
    elif id == SB_CONTEXT_DESTROYING:
        emit(cells[<int>SB_DEVICE_CONTEXT_DESTROYED], &context)
    elif id == SB_MODULE_LOADED:
        emit(cells[<int>SB_DEVICE_MODULE_LOADED], &module)
    elif id == SB_MODULE_UNLOADING:
        emit(cells[<int>SB_DEVICE_MODULE_UNLOADED], &module)
