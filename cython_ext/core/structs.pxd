# The table's data. Fields are guarded by the table mutex (lock.pxd) unless marked otherwise.
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t
from switchboard_api cimport sb_active, sb_callback, sb_event, sb_handler, sb_stamp

from ..platform.ring cimport Ring


cdef enum:
    # Binding.flags and Options.flags. The three lowest bits are sites that the handler skips.
    ALL_SITES = 7
    ONCE = 8
    PYTHON = 16
    QUEUED = 32
    WEAK = 64
    STACK = 128
    NOT_PLAIN = 255
    FROM_SOURCE = 256
    BATCH = 4096
    TASK = 8192
    # Options.flags only.
    PENDING = 512
    DOMAIN_DECIDES_QUEUED = 1024
    DOMAIN_DECIDES_PENDING = 2048

cdef enum:
    # Member.flags, beside QUEUED. Any of these keeps a binding out of the published list.
    MUTED = 1
    SHADOWED = 2  # an earlier registration puts the same handler on the same cell
    SPENT = 4  # a `once` handler that has fired, and is owed an exit or a queued delivery
    FINALIZED = 8  # its subscriber is

cdef enum:
    # Domain.flags, which Cell.flags repeats.
    QUEUES = 1  # Python handlers are queued unless they say otherwise
    SOURCED = 2  # a source emits it: the echo rules apply, and it is told what is wanted
    UNSILENCED = 4  # finalize leaves it on
    GROWS = 8  # `pending` is the default
    # Cell.flags only: it fires inside a source's handlers too.
    ALWAYS = 16
    # Domain.flags only: it has a zone, so SB_ZONES selects it.
    ZONE = 32


cdef struct Field:
    char *name
    uint32_t type, offset, flags, length
    uint32_t size  # of one element
    uint32_t bit_offset, bit_width
    Field *counter
    Layout *layout


cdef struct Layout:  # immutable
    uint32_t size, count
    bint deep  # a copy must follow pointers
    bint has_optional  # a field of its own is SB_OPTIONAL
    Field *fields
    Layout *result  # of one field


cdef struct Term:  # one element of a selector
    const char *text  # a name or a glob, or NULL
    uint32_t id  # without text: an id, or SB_ALL


cdef struct Selector:
    const char *domain
    Term *terms
    size_t count


cdef struct Rule:
    Term term  # owns its text
    bint on


cdef struct Rules:  # what holds for cells that do not exist yet; the last match wins
    Rule *items
    size_t count, capacity


cdef struct Cells:
    Cell **items
    size_t count, capacity


cdef struct Identity:  # what makes two handlers the same one
    const void *code
    const void *context


cdef struct Options:
    uint32_t flags
    int32_t priority
    uint32_t stack  # how many frames


cdef struct Registration:
    uint64_t id  # first: it is the key of a tree
    uint64_t subscriber
    Subscriber *owner  # counted reference: the one of that number
    Board *board
    char *domain  # a name, or a glob if it is PENDING
    uint64_t signature  # of the selector, to recognize an identical call
    Options options
    Identity identity
    sb_handler function  # NULL for Python
    void *user  # for Python: the callable, borrowed from `target`
    void *target  # the Python side, or NULL; handed to `dispose` when this is freed
    void (*dispose)(void *) noexcept
    Rules future
    Binding *bindings
    Registration *previous  # among the subscriber's
    Registration *next
    Registration *previous_open  # among the board's open-ended ones
    Registration *next_open
    bint is_open, removed
    uint32_t claimed  # atomic: a `once` registration has fired
    size_t references


# One handler on one cell. Bindings are pooled and never freed, so anybody may read `serial`
# through a stale pointer. The other fields are for a reader that `admit` has let in.
cdef struct Binding:
    uint64_t serial  # atomic: unique while registered, then 0
    sb_handler function
    void *user
    uint64_t given_serial
    uint32_t flags
    uint32_t was_queued  # atomic: its queue may refer to it
    uint32_t discarded  # atomic: its queued events are not to be delivered
    Cell *cell
    Queue *queue  # its subscriber's, if it is QUEUED
    Registration *origin  # counted reference: the owner of `user`
    Registration *holder  # whose removal ends it
    Binding *previous  # among the holder's
    Binding *next  # among the holder's, the retired or the pool
    uint64_t retired_by  # the holder's id
    uint64_t retired_in  # the number of the write
    uint64_t queue_mark  # no queued event past this position refers to it; 0 if not known yet


cdef struct Entry:
    Binding *binding
    uint64_t serial


cdef struct Member:  # repeats what a writer needs of a binding, so that it scans one array
    Entry entry
    uint64_t key  # a hash of the subscriber and the identity
    int32_t priority
    uint16_t flags, binding_flags


cdef struct Lane:  # one subscriber's queued handlers on a cell. An event is one record for all.
    Queue *queue
    uint32_t count
    uint16_t stack  # the most frames that one of them wants
    uint16_t flags  # TASK if one of them wants that


cdef struct HandlerList:  # immutable once published
    uint32_t inline_count, queued_count, lane_count
    # For fast_path.pyx, where all are C handlers with no option but `site`. Both are atomic, and
    # are cleared if the list has to stay although one of its handlers has been removed.
    uint32_t takes_instants  # none skips an instant
    SpanPlan *span_plan  # NULL if a span has no room for them; else it follows the entries
    Lane *lanes  # they follow the entries too
    uint64_t epoch  # the board's
    Board *board
    HandlerList *next_retired
    Entry entries[1]  # the inline handlers in calling order, then the queued ones lane by lane


cdef struct Cell:
    HandlerList *handlers  # first: sb_active reads it. Read lock. NULL if nobody listens.
    # Atomic: the list's only entry, if that is a C or a queued handler without options. A write
    # clears them before its barrier.
    Binding *solo
    Binding *solo_queued
    uint32_t event_size, domain_id, id  # immutable, down to `layout`
    uint16_t instant, no_flags  # with the three above, how a native instant's sb_event begins
    char *name
    uint64_t zero  # with `name`, how that sb_event ends, and its slot
    uint32_t flags
    uint32_t counter  # of a source's cell: see owed_exits.pxd
    uint64_t epoch  # atomic: the list's, stored before `solo`
    Domain *domain
    size_t index  # in Domain.cells
    Layout *layout  # owned by `label` once that exists
    PyObject *label  # atomic: made on first use
    Member *members  # by falling priority, then by order of registration
    size_t member_count, member_capacity
    size_t shadowed_count
    uint64_t selected_in  # the number of the latest selection that held it
    bint touched
    Cell *next_touched
    HandlerList *staged
    uint64_t open_spans  # atomic: those that no thread has counted itself
    bint was_heard  # since it was last found to owe no exit


cdef struct Mutes:  # one subscriber's choices in one domain
    uint64_t subscriber
    char *muted  # by Cell.index; `future` decides past `count`
    size_t count, capacity
    Rules future
    Mutes *next


cdef struct Index:  # one level of the table. Read lock.
    void **slots
    size_t size


cdef struct Domain:
    char *name
    uint32_t id, flags
    Board *board
    Index by_id
    void *by_name
    Cells cells  # in order of addition
    size_t declared  # how many of them add_domain was given
    uint32_t next_id
    Mutes *mutes
    bint removed
    uint32_t exposed  # atomic: C holds one of its cells, so it is never freed
    size_t references


cdef struct Counts:  # atomic: what `stats` shows, of a board or of a subscriber
    uint64_t dropped, errors, registrations


cdef struct Board:
    uint64_t epoch  # atomic: grows whenever the board falls silent
    bint raises  # immutable
    Index by_id
    void *by_name
    uint32_t last_domain_id
    Subscriber *subscribers
    Registration *first_open
    Registration *last_open
    bint finalized
    size_t suspensions
    size_t finalized_subscribers
    uint32_t silent  # atomic
    uint32_t has_sources  # atomic
    uint32_t sources_stale  # atomic: the service thread is to reconcile them
    Counts counts
    uint64_t launches  # atomic: the next launch index, whichever source takes it
    PyObject *python  # its Table, borrowed: callers hold that, and it is immortal if C knows it
    size_t references


cdef struct Subscriber:
    uint64_t id  # first: it is the key of a tree
    char *name
    Board *board
    Registration *registrations
    Subscriber *previous
    Subscriber *next
    Queue *queue  # NULL until it has a queued handler
    Counts counts
    bint finalized
    bint was_silenced  # it has had handlers while its board was silent
    size_t references  # it outlives its closing, for its queued events and its counts


cdef struct Recipient:  # a handler that is owed an exit
    Entry entry
    uint64_t slot  # for an inline Python handler, an owned object or 0; for a queued one, its Queue
    uint16_t flags  # the binding's, which may be gone by then; or 0 from fast_path.pyx
    uint16_t stack  # of a queued one, as in its Lane
    uint32_t promised  # the room that is kept for that lane's exit


cdef enum:
    LOCAL_RECIPIENTS = 6
    COUNTERS = 1 << 15  # for Cell.counter, of which 0 stands for none


cdef struct EnterCall:
    Entry entry
    size_t slot  # the offset of its slot in the OpenSpan; past the recipients if it wants no exit


cdef struct SpanPlan:  # a list's part in a span, worked out once
    uint32_t call_count, recipient_count, slot_count
    EnterCall calls[LOCAL_RECIPIENTS]
    Recipient recipients[LOCAL_RECIPIENTS]


cdef struct OpenSpan:  # what is inside an sb_span. switchboard.h reads `cell` and `correlation`.
    Cell *cell  # NULL if nobody is owed an exit
    const void *data
    uint64_t correlation, epoch
    uint32_t count, queued_count  # the queued recipients come first
    uint64_t began  # if it is plain, the gate at its enter; if any is queued, Queues.forks then
    uint32_t padding
    bint is_plain  # fast_path.pyx entered it, and so may end it
    Recipient *spill  # used instead of `local` if there are too many
    Recipient local[LOCAL_RECIPIENTS]


cdef struct Call:  # one event on its way to its handlers, on the dispatching thread's stack
    sb_event event
    Cell *cell
    PyObject *error  # borrowed: what a Python span's block raised
    const void *stack  # of a queued event
    PyObject *python_event  # owned: the Event that Python handlers share
    PyObject *failure  # owned: what a Python emitter must raise
    uint32_t after  # what is left to do once the handlers have run
    sb_stamp stamp  # only if the event is SB_STAMPED


cdef enum:
    # Call.after
    COLLECT = 1
    REARM_INTERRUPT = 2
    GUARD_FRAME = 4


cdef inline bint is_live(Cell *cell) noexcept nogil:
    return sb_active(<sb_callback *>cell)


cdef enum:
    # Record.flags, beside SB_PYOBJECT
    HAS_TASK = 0x4000  # its last eight bytes are the task's number
    CANCELLED = 0x8000  # an exit that only closes its span, and calls nobody


# One subscriber's queued events. Queues are reused and never freed, since an old handler list or
# an open span may still point to one. See queues.pyx for what guards the fields.
cdef struct Queue:
    uint32_t asleep  # atomic: it has no thread, so an emitter must wake it
    Ring ring
    uint64_t begun  # atomic: where the records end that its thread has begun to deliver
    uint64_t reader_thread  # atomic: a thread pointer
    PyObject *batchers  # its thread's: NULL, or a list of those that have rows
    void *thread
    bint is_in_line
    Queue *next_in_line
    Subscriber *owner  # NULL if it is spare
    Board *board  # of its latest owner, only to be compared
    bint has_warned
    uint64_t staged_in  # the number of the latest handler list that has a lane for it
    Lane *lane  # that lane, and where its next entry goes
    Entry *next_entry
    Queue *next_spare
    Queue *next


cdef struct Record:  # a queued event, in the ring
    uint32_t size  # atomic: 0 until the record is complete
    uint32_t thread
    uint32_t count
    uint16_t site, flags
    uint64_t time_ns, correlation
    void *data  # a copy after the recipients; or, like the next two, an owned object
    void *result
    PyObject *error
    void *stack  # a copy after the payload, or NULL
    Binding *recipients[1]  # all of one cell


cdef inline size_t record_size(size_t recipients, size_t payload) noexcept nogil:
    return sizeof(Record) + (recipients - 1) * sizeof(Binding *) + payload
