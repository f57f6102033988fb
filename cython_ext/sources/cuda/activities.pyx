"""`device.completed`, from CUPTI's activity records. They come a buffer at a time.

From 13.3 on the calls take our subscriber, and may not be mixed with the older ones.
"""

from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memset
from switchboard_api cimport sb_active, sb_callback, sb_device_completed, sb_origin

from ...platform.machine cimport (
    add64, load32, load64, load_pointer, now, replace_pointer, store32, store64,
)
from ..shared.calls cimport address_of, import_table, sb
from . cimport contexts, cupti
from .declarations cimport (
    SB_ACTIVITY_COPY, SB_ACTIVITY_DRIVER, SB_ACTIVITY_FILL, SB_ACTIVITY_KERNEL,
    SB_ACTIVITY_PEER_COPY, SB_NO_MORE_RECORDS, sb_cupti_copy, sb_cupti_kernel, sb_cupti_peer_copy,
)
from .tracking cimport demangled


cdef struct Functions:
    int (*flush_all)(uint32_t flags) noexcept nogil
    int (*register_callbacks)(void *lend, void *take) noexcept nogil
    int (*disable)(uint32_t kind) noexcept nogil
    int (*enable)(uint32_t kind) noexcept nogil
    int (*next_record)(uint8_t *, size_t, void **) noexcept nogil
    int (*get_timestamp)(uint64_t *) noexcept nogil
    int (*take_dropped)(void *context, uint32_t stream, size_t *) noexcept nogil


cdef struct FunctionsV2:
    int (*register_callbacks)(void *subscriber, void *lend, void *take) noexcept nogil
    int (*disable)(void *subscriber, uint32_t kind, void *config) noexcept nogil
    int (*enable)(void *subscriber, uint32_t kind, void *config) noexcept nogil
    int (*next_record)(void *subscriber, uint8_t *, size_t, void **) noexcept nogil
    int (*get_timestamp)(void *subscriber, uint64_t *) noexcept nogil
    int (*take_dropped)(void *subscriber, void *context, uint32_t stream, size_t *) noexcept nogil
    int (*count_kinds)(void *subscriber, void *kinds, void *room, uint32_t *) noexcept nogil


cdef struct Label:
    uint64_t correlation, external_id  # atomic


cdef enum:
    BUFFER_SIZE = 1 << 20
    FLUSH_FORCED = 1
    LABELS = 1 << 20
    KIND_COUNT = 5

# By the manual, the others have correlation ids only while the driver's calls are recorded too.
cdef uint32_t[5] KINDS = [
    SB_ACTIVITY_DRIVER, SB_ACTIVITY_KERNEL, SB_ACTIVITY_COPY, SB_ACTIVITY_PEER_COPY,
    SB_ACTIVITY_FILL,
]

cdef Functions v1
cdef FunctionsV2 v2
cdef sb_callback *cell = NULL
cdef sb_callback *launches = NULL
cdef uint64_t lent = 0, lost = 0  # atomic: buffers that CUPTI has, and records without an event
cdef void *labels = NULL  # atomic; by correlation, round and round; made for the first external id


def install(device):
    global cell, launches
    names = [  # in the order of the two tables
        b"cuptiActivityRegisterCallbacks", b"cuptiActivityDisable", b"cuptiActivityEnable",
        b"cuptiActivityGetNextRecord", b"cuptiGetTimestamp", b"cuptiActivityGetNumDroppedRecords",
    ]
    cupti.look_up(&v1, [b"cuptiActivityFlushAll"] + names, True)
    names = [name + b"_v2" for name in names] + [b"cuptiActivityGetEnabledKinds"]
    cupti.look_up(&v2, names, cupti.has_v2)
    import_table()
    cell, launches = address_of(device["completed"]), address_of(device["launch"])


cdef void remember_external_id(uint32_t correlation, uint64_t id) noexcept nogil:
    cdef Label *table = <Label *>load_pointer(&labels)
    if table == NULL and id:
        table = <Label *>calloc(LABELS, sizeof(Label))
        if not replace_pointer(&labels, NULL, table):
            free(table)
            table = <Label *>load_pointer(&labels)
    if table != NULL and (id or load64(&table[correlation % LABELS].correlation) == correlation):
        store64(&table[correlation % LABELS].external_id, id)
        store64(&table[correlation % LABELS].correlation, correlation)


cdef uint64_t external_id_of(uint32_t correlation) noexcept nogil:
    cdef Label *table = <Label *>load_pointer(&labels)
    if table == NULL or load64(&table[correlation % LABELS].correlation) != correlation:
        return 0
    return load64(&table[correlation % LABELS].external_id)


cdef uint32_t read_kernel(const sb_cupti_kernel *record, sb_device_completed *facts) noexcept nogil:
    """Gives the correlation. The context and the stream are left as CUPTI's numbers."""
    cdef int i
    facts.kernel = demangled(record.name)
    facts.start_ns, facts.end_ns = record.start, record.end
    facts.device, facts.context, facts.stream = record.device, record.context, record.stream
    facts.grid_id, facts.graph_id, facts.node_id = record.grid_id, record.graph, record.node
    for i in range(3):
        facts.grid[i], facts.block[i] = record.grid[i], record.block[i]
    return record.correlation


cdef uint32_t read_copy(const sb_cupti_copy *record, bint is_peer,
                        sb_device_completed *facts) noexcept nogil:
    cdef const sb_cupti_peer_copy *peer = <const sb_cupti_peer_copy *>record
    facts.bytes, facts.start_ns, facts.end_ns = record.bytes, record.start, record.end
    facts.device, facts.context, facts.stream = record.device, record.context, record.stream
    facts.graph_id = peer.graph if is_peer else record.graph
    facts.node_id = peer.node if is_peer else record.node
    return peer.correlation if is_peer else record.correlation


cdef void report(const void *record, uint64_t shift) noexcept nogil:
    cdef uint32_t kind = (<const uint32_t *>record)[0]
    cdef sb_device_completed facts
    cdef sb_origin origin = sb_origin(0, NULL, 0)
    if kind not in (SB_ACTIVITY_KERNEL, SB_ACTIVITY_COPY, SB_ACTIVITY_PEER_COPY, SB_ACTIVITY_FILL):
        return
    memset(&facts, 0, sizeof(facts))
    if kind == SB_ACTIVITY_KERNEL:
        origin.correlation = read_kernel(<const sb_cupti_kernel *>record, &facts)
    else:
        origin.correlation = read_copy(
            <const sb_cupti_copy *>record, kind == SB_ACTIVITY_PEER_COPY, &facts
        )
    if facts.start_ns == 0 or facts.end_ns < facts.start_ns:  # unfinished, or short of memory
        add64(&lost, 1)
        return
    facts.runtime, facts.fill = "cuda", kind == SB_ACTIVITY_FILL
    facts.start_ns += shift
    facts.end_ns += shift
    facts.stream |= facts.device << 32
    facts.context = contexts.handle_of(facts.context)
    facts.external_id = external_id_of(origin.correlation)
    sb.emit_from(cell, &facts, &origin)


cdef void count_dropped() noexcept nogil:
    cdef size_t dropped = 0
    if cupti.has_v2:
        v2.take_dropped(load_pointer(&cupti.subscriber), NULL, 0, &dropped)
    else:
        v1.take_dropped(NULL, 0, &dropped)
    if sb_active(cell):
        add64(&lost, dropped)


cdef void lend_buffer(uint8_t **buffer, size_t *size, size_t *most_records) noexcept nogil:
    buffer[0] = <uint8_t *>malloc(BUFFER_SIZE)
    size[0] = BUFFER_SIZE if buffer[0] != NULL else 0
    most_records[0] = 0
    add64(&lent, buffer[0] != NULL)


cdef void lend_buffer_v2(uint8_t **buffer, size_t *size, size_t *most_records,
                         void *_info) noexcept nogil:
    lend_buffer(buffer, size, most_records)


cdef void take_buffer_v2(uint8_t *buffer, size_t _size, size_t filled, void *_info) noexcept nogil:
    cdef void *subscriber = load_pointer(&cupti.subscriber)
    cdef void *record = NULL
    cdef uint64_t theirs = 0
    cdef int status = SB_NO_MORE_RECORDS
    if filled and sb_active(cell):
        count_dropped()
        if cupti.has_v2:
            status = v2.get_timestamp(subscriber, &theirs)
        else:
            status = v1.get_timestamp(&theirs)
    cdef uint64_t shift = now() - theirs
    while status == 0:
        if cupti.has_v2:
            status = v2.next_record(subscriber, buffer, filled, &record)
        else:
            status = v1.next_record(buffer, filled, &record)
        if status == 0:
            report(record, shift)
    add64(&lost, status != SB_NO_MORE_RECORDS)  # nobody knows how many more it had
    add64(&lent, -(buffer != NULL))
    free(buffer)


cdef void take_buffer(void *_context, uint32_t _stream, uint8_t *buffer, size_t size,
                      size_t filled) noexcept nogil:
    take_buffer_v2(buffer, size, filled, NULL)


cdef int set_kinds(bint on) noexcept nogil:
    cdef int status = 0, i
    for i in range(KIND_COUNT):
        if cupti.has_v2:
            status = (v2.enable if on else v2.disable)(cupti.subscriber, KINDS[i], NULL)
        else:
            status = (v1.enable if on else v1.disable)(KINDS[i])
        if on and status:
            set_kinds(False)
            break
    store32(&enabled, on and status == 0)
    return status


def is_enabled():
    return load32(&enabled) != 0


def enable():
    """CUPTI's status."""
    cdef int status
    with nogil:
        if cupti.has_v2:
            status = v2.register_callbacks(
                cupti.subscriber, <void *>lend_buffer_v2, <void *>take_buffer_v2
            )
        else:
            status = v1.register_callbacks(<void *>lend_buffer, <void *>take_buffer)
        status = status or set_kinds(True)
    return status


def disable():
    with nogil:
        set_kinds(False)


def has_other_clients():
    """With ours disabled: whether another subscriber takes records."""
    cdef uint32_t count = 0
    return cupti.has_v2 and v2.count_kinds(NULL, NULL, NULL, &count) == 0 and count != 0


def flush(bint forced):
    """Unforced, CUPTI keeps each buffer that has an unfinished record. It never waits for one."""
    with nogil:
        v1.flush_all(FLUSH_FORCED if forced else 0)
        if load32(&enabled):
            count_dropped()


def is_in_handler():
    """Of one of the source's events, which may be a callback where a flush is forbidden."""
    return sb.is_echo(launches) != 0


def has_lent_buffers():
    return <long>load64(&lent) > 0


def count_lost():
    return load64(&lost)


def forget():
    """CUPTI has been given up, or finalized by someone else."""
    store32(&enabled, 0)
    store64(&lent, 0)
