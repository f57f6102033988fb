"""This module turns the driver's calls into the `device` domain's operations.

Every runtime call that launches, copies, allocates or waits makes a driver call that does, so
listening to the driver alone gives each operation once. A signature, worked out from the tables by
sources/cuda/_signatures.py, says where a function keeps each operand.
"""

from libc.stdint cimport int16_t, int32_t, uint64_t, uint8_t
from libc.stdlib cimport malloc
from libc.string cimport memcpy, memset
from switchboard_api cimport (
    SB_DEVICE_ALLOC, SB_DEVICE_CONTEXT_CREATED, SB_DEVICE_CONTEXT_DESTROYED, SB_DEVICE_COPY,
    SB_DEVICE_FILL, SB_DEVICE_FREE, SB_DEVICE_LAUNCH, SB_DEVICE_MODULE_LOADED,
    SB_DEVICE_MODULE_UNLOADED, SB_DEVICE_SYNC, SB_NOT_KNOWN, SB_SYMBOL, sb_callback,
    sb_device_context, sb_device_module, sb_origin,
)

from ...platform.machine cimport load32, thread_pointer, unlikely
from ..shared.calls cimport CurrentCall, address_of, import_table, is_heard, sb, set_current_call
from . cimport activities, contexts, flusher, graph_nodes, stream_heads
from .declarations cimport (
    SB_CONTEXT_CREATED, SB_CONTEXT_DESTROYING, SB_MODULE_LOADED, SB_MODULE_UNLOADING,
    SB_NODE_CREATED,
)
from .maps cimport (
    ALLOCATIONS, BEGINNING, EVENTS, NO_ID, NODES, STREAMS, demangled, is_empty, map_erase, map_get,
    map_put,
)


cpdef enum Role:
    LAUNCH, GRAPH_LAUNCH, COPY, FILL  # work for the device
    ALLOC, FREE, SYNC, BEGIN_CAPTURE, END_CAPTURE, RECORD, WAIT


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
    TWO_BYTES = 8  # the elements of a fill
    FOUR_BYTES = 16


cpdef enum NodeEvent:  # CUPTI's ids
    NODE_DESTROYING = 14
    NODE_CLONED = 20


cdef enum:
    SLOTS = 19
    CELLS = 11
    UNSEEN = 1  # in place of the stream that began a capture, if that was before we listened
    CU_STREAM_PER_THREAD = 2
    CU_MEMORYTYPE_HOST = 1
    CU_MEMORYTYPE_ARRAY = 3
    CU_MEMORYTYPE_UNIFIED = 4


cdef struct Operand:
    int16_t via  # the offset of a pointer to follow first, or -1
    int16_t offset
    uint8_t size  # 0 if the function has no such operand
    bint output


cdef struct Signature:
    Role role
    int traits
    Operand operands[SLOTS]


cdef const char *RUNTIME = "cuda"
cdef Signature *signatures[MAX_IDS]
cdef sb_callback *cells[CELLS]


def install(device):
    cdef int id
    import_table()
    for id in range(CELLS):
        cells[id] = address_of(device[id])


def set_signature(uint32_t id, Role role, int traits, dict operands):
    """Declare a driver function's operation. Each slot's operand is (via, offset, size, output)."""
    if id >= MAX_IDS:
        raise ValueError(f"callback id {id} is too high for a signature")
    if signatures[id] == NULL:
        signatures[id] = <Signature *>malloc(sizeof(Signature))
    cdef Signature *signature = signatures[id]
    if signature == NULL:
        raise MemoryError
    memset(signature, 0, sizeof(Signature))
    signature.role = role
    signature.traits = traits
    for slot, (via, offset, size, output) in operands.items():
        signature.operands[<int>slot] = Operand(via, offset, size, output)
    is_operation[id] = True


cdef inline bint has(const Signature *signature, int slot) noexcept nogil:
    return signature.operands[slot].size != 0


cdef inline const char *operand_at(const Signature *signature, const sb_cupti_call *call,
                                   int slot) noexcept nogil:
    """Return where its value is, or NULL if the call has none, or has not written it."""
    cdef const Operand *operand = &signature.operands[slot]
    cdef const char *base = call.params if operand.size else NULL
    if base != NULL and operand.via >= 0:
        base = (<const char **>(base + operand.via))[0]
    if base == NULL or operand.output and not succeeded(call):
        return NULL
    return base + operand.offset


cdef uint64_t read(const Signature *signature, const sb_cupti_call *call, int slot,
                   uint64_t otherwise) noexcept nogil:
    if not has(signature, slot):
        return otherwise
    cdef const char *at = operand_at(signature, call, slot)
    cdef uint64_t value = 0
    if at != NULL:
        memcpy(&value, at, signature.operands[slot].size)
    return value


cdef inline bint succeeded(const sb_cupti_call *call) noexcept nogil:
    return call.site == 1 and call.result != NULL and (<const int32_t *>call.result)[0] == 0


cdef uint64_t stream_of(const Signature *signature, const sb_cupti_call *call) noexcept nogil:
    cdef uint64_t stream = read(signature, call, STREAM, 0)
    if stream == 0 and signature.traits & PER_THREAD:
        return CU_STREAM_PER_THREAD
    return stream


cdef inline uint64_t stream_key(uint64_t stream) noexcept nogil:
    return thread_pointer() if stream == CU_STREAM_PER_THREAD else stream


cdef inline bint is_capturing(uint64_t stream) noexcept nogil:
    return not is_empty(STREAMS) and map_get(STREAMS, stream_key(stream)) != 0


cdef uint64_t size_of(const Signature *signature, const sb_cupti_call *call) noexcept nogil:
    cdef const size_t *sizes = <const size_t *>read(signature, call, SIZES, 0)
    cdef uint64_t total = 0, i
    if sizes == NULL:
        if operand_at(signature, call, X) == NULL:  # as in a 3D batch, or a pitch before its exit
            return SB_NOT_KNOWN
        total = read(signature, call, X, 0)
        return total * read(signature, call, Y, 1) * read(signature, call, Z, 1)
    for i in range(read(signature, call, COUNT, 0)):
        total += sizes[i]
    return total


cdef void describe_launch(const Signature *signature, const sb_cupti_call *call,
                          sb_device_launch *launch) noexcept nogil:
    cdef int i
    launch.graph = signature.role == GRAPH_LAUNCH
    launch.kernel = "<graph>"
    if not launch.graph:
        launch.kernel = demangled(call.symbol)
        for i in range(3):
            launch.grid[i] = read(signature, call, X + i, 1)
            launch.block[i] = read(signature, call, BLOCK_X + i, 1)
        launch.auto_block = not has(signature, BLOCK_X)
    launch.shared = read(signature, call, SHARED, 0)
    launch.stream = stream_of(signature, call)
    launch.function = read(signature, call, SUBJECT, 0)
    launch.captured = is_capturing(launch.stream)
    launch.context, launch.external_id = <uint64_t>call.context, sb.external_id()
    launch.device = contexts.device_of(launch.context)
    launch.index = sb.next_launch(cells[<int>SB_DEVICE_LAUNCH])


cdef int memory_type(const Signature *signature, const sb_cupti_call *call,
                     int first) noexcept nogil:
    """Return the memory type of one end of a copy.

    From `first` on, that end's slots are its type, and a host, a device and an array address.
    """
    if has(signature, first):
        return read(signature, call, first, 0)
    if has(signature, first + 1):
        return CU_MEMORYTYPE_HOST
    return CU_MEMORYTYPE_ARRAY if has(signature, first + 3) else 0


cdef uint64_t end_of_copy(const Signature *signature, const sb_cupti_call *call, int first,
                          int type) noexcept nogil:
    cdef int which = 1 if type == CU_MEMORYTYPE_HOST else 3 if type == CU_MEMORYTYPE_ARRAY else 2
    return read(signature, call, first + which, 0)


cdef void describe_copy(const Signature *signature, const sb_cupti_call *call,
                        sb_device_copy *copy) noexcept nogil:
    cdef int source = memory_type(signature, call, SOURCE_TYPE)
    cdef int target = memory_type(signature, call, TARGET_TYPE)
    copy.bytes = size_of(signature, call)
    copy.source = end_of_copy(signature, call, SOURCE_TYPE, source)
    copy.destination = end_of_copy(signature, call, TARGET_TYPE, target)
    copy.stream = stream_of(signature, call)
    copy.unified = signature.traits & UNIFIED != 0 or CU_MEMORYTYPE_UNIFIED in (source, target)
    copy.from_device = not copy.unified and source != CU_MEMORYTYPE_HOST
    copy.to_device = not copy.unified and target != CU_MEMORYTYPE_HOST
    copy.blocking = signature.traits & BLOCKING != 0
    copy.captured = is_capturing(copy.stream)
    copy.context, copy.external_id = <uint64_t>call.context, sb.external_id()
    copy.device = contexts.device_of(copy.context)


cdef void describe_fill(const Signature *signature, const sb_cupti_call *call,
                        sb_device_fill *fill) noexcept nogil:
    cdef int traits = signature.traits
    fill.bytes = size_of(signature, call)
    if fill.bytes != SB_NOT_KNOWN:
        fill.bytes *= 4 if traits & FOUR_BYTES else 2 if traits & TWO_BYTES else 1
    fill.destination = read(signature, call, TARGET_DEVICE, 0)
    fill.stream = stream_of(signature, call)
    fill.captured = is_capturing(fill.stream)
    fill.context, fill.external_id = <uint64_t>call.context, sb.external_id()
    fill.device = contexts.device_of(fill.context)


cdef sb_callback *cell_for(Role role) noexcept nogil:
    if role == LAUNCH or role == GRAPH_LAUNCH:
        return cells[<int>SB_DEVICE_LAUNCH]
    if role == COPY:
        return cells[<int>SB_DEVICE_COPY]
    if role == FILL:
        return cells[<int>SB_DEVICE_FILL]
    if role == ALLOC:
        return cells[<int>SB_DEVICE_ALLOC]
    if role == FREE:
        return cells[<int>SB_DEVICE_FREE]
    return cells[<int>SB_DEVICE_SYNC] if role == SYNC else NULL


cdef inline CurrentCall current_call_of(uint32_t id, const sb_cupti_call *call) noexcept nogil:
    cdef const char *symbol = call.symbol if signatures[id].role == LAUNCH else NULL
    return CurrentCall(id, <void *>call.params, NULL, symbol, 0)


cdef void begin(uint32_t id, const sb_cupti_call *call, Operation *operation) noexcept nogil:
    cdef const Signature *signature = signatures[id]
    cdef sb_callback *cell = cell_for(signature.role)
    cdef Payload *payload = &operation.payload
    cdef sb_origin origin = sb_origin(call.correlation, NULL, 0)
    cdef uint64_t address = 0, size = 0
    if signature.role <= FILL:
        if load32(&activities.enabled):  # for its record
            contexts.device_of(<uint64_t>call.context)
            activities.remember_external_id(call.correlation, sb.external_id())
            flusher.note_work()
        if unlikely(not is_empty(NODES)):
            map_put(NODES, thread_pointer(), 0)
    elif signature.role == BEGIN_CAPTURE:
        map_put(BEGINNING, thread_pointer(), 1)
        contexts.let_wait_end()
    elif signature.role == FREE:  # now: at the exit, another thread may have been given the address
        address = read(signature, call, SUBJECT, 0)
        if address == 0:
            return  # cudaFree(0) frees nothing: it is how programs start CUDA
        size = map_get(ALLOCATIONS, address) or SB_NOT_KNOWN
        map_put(ALLOCATIONS, address, 0)
    if not is_heard(cell):
        return
    memset(payload, 0, sizeof(Payload))
    payload.launch.runtime = RUNTIME  # the first field of them all
    if signature.role == LAUNCH or signature.role == GRAPH_LAUNCH:
        describe_launch(signature, call, &payload.launch)
    elif signature.role == COPY:
        describe_copy(signature, call, &payload.copy)
    elif signature.role == FILL:
        describe_fill(signature, call, &payload.fill)
    elif signature.role == SYNC:
        payload.sync.stream = stream_of(signature, call)
    else:
        payload.memory.address = address
        payload.memory.bytes = size_of(signature, call) if signature.role == ALLOC else size
        payload.memory.context = <uint64_t>call.context
    cdef CurrentCall current = current_call_of(id, call)
    cdef void *outer = set_current_call(&current)
    if current.symbol != NULL:
        origin.native, origin.flags = current.symbol, SB_SYMBOL
    sb.enter_from(cell, payload, &operation.span, &origin)
    set_current_call(outer)


cdef void follow_capture(const Signature *signature, const sb_cupti_call *call) noexcept nogil:
    """A stream joins a capture by waiting for an event that was recorded in it."""
    cdef uint64_t stream = stream_key(stream_of(signature, call))
    cdef uint64_t event = read(signature, call, SUBJECT, 0), origin
    if signature.role == END_CAPTURE:  # also if it fails, which ends the capture too
        origin = stream if stream and map_get(STREAMS, stream) == stream else <uint64_t>UNSEEN
        map_erase(STREAMS, origin)
        map_erase(EVENTS, origin)
    elif signature.role == BEGIN_CAPTURE:
        if succeeded(call):
            map_put(STREAMS, stream, stream)
        map_put(BEGINNING, thread_pointer(), 0)
    elif not succeeded(call):
        return
    elif signature.role == RECORD:
        map_put(EVENTS, event, map_get(STREAMS, stream))
    else:
        origin = map_get(EVENTS, event)
        if origin and not map_get(STREAMS, stream):
            map_put(STREAMS, stream, origin)


cdef void notice_node(const Signature *signature, const sb_cupti_call *call,
                      Operation *operation) noexcept nogil:
    """A launch that makes a node is being captured, though we may not have seen that begin."""
    cdef uint64_t stream = stream_of(signature, call), node = map_get(NODES, thread_pointer())
    if node != <uint64_t>NO_ID and signature.role != GRAPH_LAUNCH:
        graph_nodes.add_node(node, call.correlation)
    if node and signature.role == LAUNCH and stream and not is_capturing(stream):
        map_put(STREAMS, stream_key(stream), UNSEEN)
        if operation != NULL:
            operation.payload.launch.captured = True


cdef void end(uint32_t id, const sb_cupti_call *call, Operation *operation) noexcept nogil:
    """Handle the exit of an operation's call. `operation` is NULL if nobody heard the enter."""
    cdef const Signature *signature = signatures[id]
    if signature.role == SYNC or signature.role == COPY:  # Any copy may have waited.
        stream_heads.note_wait_ended()
    if signature.role <= FILL:
        if unlikely(not is_empty(NODES)):
            notice_node(signature, call, operation)
    elif signature.role >= BEGIN_CAPTURE:
        follow_capture(signature, call)
    elif signature.role == ALLOC and succeeded(call):
        map_put(ALLOCATIONS, read(signature, call, SUBJECT, 0), size_of(signature, call))
        if operation != NULL:
            operation.payload.memory.address = read(signature, call, SUBJECT, 0)
            operation.payload.memory.bytes = size_of(signature, call)
    cdef CurrentCall current = current_call_of(id, call)
    cdef void *outer
    if operation != NULL:
        outer = set_current_call(&current)
        sb.exit(&operation.span, call.result)
        set_current_call(outer)


cdef void report_resource(uint32_t id, const sb_cuda_resource *resource) noexcept nogil:
    cdef sb_device_context context = [RUNTIME, resource.context]
    cdef sb_device_module module = [RUNTIME, resource.module, resource.context]
    if id == SB_CONTEXT_CREATED:
        sb.emit(cells[<int>SB_DEVICE_CONTEXT_CREATED], &context)
    elif id == SB_CONTEXT_DESTROYING:
        sb.emit(cells[<int>SB_DEVICE_CONTEXT_DESTROYED], &context)
        contexts.remove(resource.context)
    elif id == SB_NODE_CREATED:
        map_put(NODES, thread_pointer(), graph_nodes.id_of(resource.node) or <uint64_t>NO_ID)
    elif id == NODE_CLONED:
        graph_nodes.clone_node(resource.node, resource.original_node)
    elif id == NODE_DESTROYING:
        graph_nodes.remove_node(resource.node)
    elif id == SB_MODULE_LOADED:
        sb.emit(cells[<int>SB_DEVICE_MODULE_LOADED], &module)
    elif id == SB_MODULE_UNLOADING:
        sb.emit(cells[<int>SB_DEVICE_MODULE_UNLOADED], &module)
