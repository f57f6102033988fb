"""`device.completed` comes from CUPTI's activity records, a buffer at a time.

From 13.3 on the calls take our subscriber, and may not be mixed with the older ones.
"""

from libc.stdint cimport uint8_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memset
from posix.time cimport CLOCK_REALTIME, clock_gettime, timespec
from switchboard_api cimport sb_active, sb_callback, sb_device_completed, sb_origin

from ...platform.machine cimport (
    add64, load32, load64, load_pointer, now, pthread_atfork, pthread_mutex_init,
    pthread_mutex_lock, pthread_mutex_t, pthread_mutex_unlock, replace_pointer, store32, store64,
    swap32,
)
from ..shared.calls cimport address_of, import_table, sb
from . cimport contexts, cupti, stream_heads
from .declarations cimport (
    SB_ACTIVITY_COPY, SB_ACTIVITY_DRIVER, SB_ACTIVITY_FILL, SB_ACTIVITY_KERNEL,
    SB_ACTIVITY_PEER_COPY, SB_NO_MORE_RECORDS, sb_cupti_copy, sb_cupti_kernel, sb_cupti_peer_copy,
)
from .maps cimport LENT, demangled, is_empty, map_erase, map_get, map_least, map_put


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


cdef struct NewerFunctions:  # Any may be missing.
    int (*enable_call)(uint32_t id, uint8_t on) noexcept nogil
    int (*enable_call_v2)(void *subscriber, uint32_t id, uint8_t on) noexcept nogil
    int (*set_clock)(void *clock) noexcept nogil


cdef struct Label:
    uint64_t correlation, external_id  # atomic


cdef enum:
    BUFFER_SIZE = 1 << 16  # One unfinished record holds back all in its buffer: about 250 kernels.
    MAX_CALLS = 512
    FLUSH_FORCED = 1
    LABELS = 1 << 20
    KIND_COUNT = 4

cdef uint32_t[4] KINDS = [
    SB_ACTIVITY_KERNEL, SB_ACTIVITY_COPY, SB_ACTIVITY_PEER_COPY, SB_ACTIVITY_FILL,
]

cdef Functions v1
cdef FunctionsV2 v2
cdef NewerFunctions newer
cdef pthread_mutex_t mutex  # for flushing and enabling, so that no flush follows a `disable`
cdef uint32_t calls[MAX_CALLS]  # the driver's functions that submit work
cdef int call_count = 0
cdef sb_callback *cell = NULL
cdef sb_callback *launches = NULL
cdef uint64_t lent = 0, lost = 0  # atomic: buffers so far, and records without an event
cdef uint32_t was_displaced = False  # atomic
cdef void *labels = NULL  # atomic; by correlation, round and round; made for the first external id


def install(device, submitting_calls):
    global call_count, cell, launches
    call_count = 0
    for id in sorted(submitting_calls)[:MAX_CALLS]:
        calls[call_count] = id
        call_count += 1
    names = [  # in the order of the two tables
        b"cuptiActivityRegisterCallbacks", b"cuptiActivityDisable", b"cuptiActivityEnable",
        b"cuptiActivityGetNextRecord", b"cuptiGetTimestamp", b"cuptiActivityGetNumDroppedRecords",
    ]
    cupti.look_up(&v1, [b"cuptiActivityFlushAll"] + names, True)
    names = [name + b"_v2" for name in names] + [b"cuptiActivityGetEnabledKinds"]
    cupti.look_up(&v2, names, cupti.has_v2)
    cupti.look_up(&newer, [
        b"cuptiActivityEnableDriverApi", b"cuptiActivityEnableDriverApi_v2",
        b"cuptiActivityRegisterTimestampCallback",
    ], False)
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
    """Return the correlation. The context and the stream are left as CUPTI's numbers."""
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


cdef const char *name_of(const sb_device_completed *facts) noexcept nogil:
    if facts.kernel != NULL:
        return facts.kernel
    return <const char *>"fill" if facts.fill else <const char *>"copy"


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
    facts.runtime, facts.fill = "cuda", kind == SB_ACTIVITY_FILL
    facts.stream |= facts.device << 32
    if facts.start_ns == 0 or facts.end_ns < facts.start_ns:  # unfinished, or short of memory
        add64(&lost, 1)
        stream_heads.note_unfinished(name_of(&facts), facts.stream, origin.correlation)
        return
    stream_heads.note_finished(facts.stream)
    store32(&has_moved, True)
    facts.start_ns += shift
    facts.end_ns += shift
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
    if buffer[0] != NULL:
        map_put(LENT, <uint64_t>buffer[0], add64(&lent, 1) + 1)


cdef void lend_buffer_v2(uint8_t **buffer, size_t *size, size_t *most_records,
                         void *_info) noexcept nogil:
    lend_buffer(buffer, size, most_records)


cdef void take_buffer_v2(uint8_t *buffer, size_t _size, size_t filled, void *_info) noexcept nogil:
    cdef void *subscriber = load_pointer(&cupti.subscriber)
    cdef void *record = NULL
    cdef uint64_t theirs = 0
    cdef int status = SB_NO_MORE_RECORDS
    if not map_get(LENT, <uint64_t>buffer):  # It is that of a tool which had the callbacks before.
        return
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
    map_put(LENT, <uint64_t>buffer, 0)
    free(buffer)


cdef void take_buffer(void *_context, uint32_t _stream, uint8_t *buffer, size_t size,
                      size_t filled) noexcept nogil:
    take_buffer_v2(buffer, size, filled, NULL)


cdef int set_kind(uint32_t kind, bint on) noexcept nogil:
    if cupti.has_v2:
        return (v2.enable if on else v2.disable)(cupti.subscriber, kind, NULL)
    return (v1.enable if on else v1.disable)(kind)


cdef int set_calls(bint on) noexcept nogil:
    """Turn the records of the calls that submit work on or off, and return CUPTI's status.

    By CUPTI's manual, work has a correlation id only if the call that submits it is recorded too.
    Nearly all of a program's calls are others, so the whole kind is for a CUPTI that cannot choose.
    One that is older than our tables refuses some of the ids.
    """
    cdef int accepted = 0, at
    for at in range(call_count):
        if cupti.has_v2 and newer.enable_call_v2 != NULL:
            accepted += newer.enable_call_v2(cupti.subscriber, calls[at], on) == 0
        elif not cupti.has_v2 and newer.enable_call != NULL:
            accepted += newer.enable_call(calls[at], on) == 0
    return 0 if accepted else set_kind(SB_ACTIVITY_DRIVER, on)


cdef int set_kinds(bint on) noexcept nogil:
    cdef int status = set_calls(on), at
    for at in range(KIND_COUNT):
        if on and status:
            break
        status = set_kind(KINDS[at], on)
    if on and status:
        set_kinds(False)
    return status


cdef bint has_other_kinds() noexcept nogil:
    """Return whether another subscriber takes records. Ours must be disabled."""
    cdef uint32_t count = 0
    return cupti.has_v2 and v2.count_kinds(NULL, NULL, NULL, &count) == 0 and count != 0


cdef bint has_company() noexcept nogil:
    """Return whether another subscriber takes records beside us.

    CUPTI tells only what all of its subscribers have enabled together, so ours are off meanwhile.
    """
    if not cupti.is_shared:
        return False
    set_kinds(False)
    cdef bint found = has_other_kinds()
    set_kinds(True)
    return found


cdef bint has_lent() noexcept nogil:
    return not is_empty(LENT)


cdef void force_flush() noexcept nogil:
    """Fetch every buffer. One that stays away has gone to another tool's callback."""
    cdef uint64_t before = load64(&lent)
    if v1.flush_all(FLUSH_FORCED) == 0 and 0 < map_least(LENT) <= before:
        store32(&was_displaced, True)


cdef bint flush_if_enabled(bint forced) noexcept nogil:
    """Fetch CUPTI's buffers, without waiting for the device.

    Unless the flush is forced, CUPTI keeps each buffer that has an unfinished record.

    A forced flush hits all subscribers, and costs each the records of its running work. So it is
    left out beside another that takes records, and the result is then false.
    """
    cdef bint is_held_back = False
    pthread_mutex_lock(&mutex)
    if load32(&enabled) and has_lent():
        if not forced:
            v1.flush_all(0)
        elif has_company():
            is_held_back = True
        else:
            force_flush()
        count_dropped()
    pthread_mutex_unlock(&mutex)
    return not is_held_back


def flush(bint forced):
    cdef bint is_done
    with nogil:
        is_done = flush_if_enabled(forced)
    return is_done


def flush_for_the_holder():
    """Give another tool its records, before CUPTI is finalized under it."""
    with nogil:
        v1.flush_all(FLUSH_FORCED)


def is_enabled():
    return load32(&enabled) != 0


cdef uint64_t default_clock() noexcept nogil:
    cdef timespec time
    clock_gettime(CLOCK_REALTIME, &time)
    return time.tv_sec * 1_000_000_000ULL + time.tv_nsec


def restore_clock():
    """Undo another tool's choice of a clock, in case a finalize has not. 13.3 may refuse that."""
    if newer.set_clock != NULL and not cupti.has_v2:
        with nogil:
            newer.set_clock(<void *>default_clock)


def enable():
    """Start the records, and return CUPTI's status."""
    cdef int status
    with nogil:
        pthread_mutex_lock(&mutex)
        if cupti.has_v2:
            status = v2.register_callbacks(
                cupti.subscriber, <void *>lend_buffer_v2, <void *>take_buffer_v2
            )
        else:
            status = v1.register_callbacks(<void *>lend_buffer, <void *>take_buffer)
        status = status or set_kinds(True)
        store32(&enabled, status == 0)
        pthread_mutex_unlock(&mutex)
    return status


def disable():
    """Stop the records, and fetch what can be had without harm to another subscriber."""
    with nogil:
        pthread_mutex_lock(&mutex)
        store32(&enabled, False)
        set_kinds(False)
        if has_other_kinds():
            v1.flush_all(0)
        else:
            force_flush()
        pthread_mutex_unlock(&mutex)
    forget()


def is_in_handler():
    """Return whether this thread handles one of the source's events, where a flush is forbidden."""
    return sb.is_echo(launches) != 0


def count_lost():
    return load64(&lost)


def take_displacement():
    """Return whether another tool has taken our buffers, since the last call."""
    return swap32(&was_displaced, False) != 0


def forget():
    """Forget a CUPTI that was given up or finalized by another. Buffers that it kept are leaked."""
    with nogil:
        pthread_mutex_lock(&mutex)
        store32(&enabled, False)
        map_erase(LENT, 0)
        stream_heads.forget_unfinished()
        pthread_mutex_unlock(&mutex)


cdef void reset_mutex() noexcept nogil:
    pthread_mutex_init(&mutex, NULL)


reset_mutex()
pthread_atfork(NULL, NULL, reset_mutex)
