"""These are the functions of switchboard.h. Each checks what C can get wrong, and passes it on."""

from cpython.object cimport PyObject_TypeCheck, PyTypeObject
from cpython.pycapsule cimport PyCapsule_GetName, PyCapsule_GetPointer, PyCapsule_New
from cpython.ref cimport PyObject
from libc.stdint cimport uint32_t, uint64_t, uintptr_t
from libc.string cimport memcpy, memset
from switchboard_api cimport (
    SB_API_VERSION, SB_CLOSED, SB_ENTER, SB_EXIT, SB_INSTANT, SB_INVALID, SB_NOT_REGISTERED, SB_OK,
    SB_ONCE, SB_PENDING, SB_SOURCE, SB_UNFINISHED, sb_board, sb_callback, sb_declaration, sb_event,
    sb_handler, sb_layout, sb_options, sb_origin, sb_selector, sb_span, sb_stamp, sb_stats,
)

from ..core cimport boards, dispatch, fast_path, layout, subscribers, table, tasks, zones
from ..core.interpreter cimport (
    PythonEntry, defer_decref, enter_python, is_interrupt, is_main_thread, leave_python, postpone,
)
from ..core.lock cimport (
    UNPINNED, Frame, Reader, close_frame, find_frame, lock_table, this_reader, unlock_table,
)
from ..core.service cimport Deadline, check_timeout, deadline_in, request_release, wait_for_queues
from ..core.structs cimport (
    ALL_SITES, DOMAIN_DECIDES_PENDING, ONCE, PENDING, QUEUES, Board, Cell, Counts, Domain, Identity,
    Registration, Selector, Subscriber, Term,
)
from ..core.subscriptions cimport next_number, subscriber_numbered
from ..platform.machine cimport add64, load32, load64, store32, store_pointer
from ..platform.status cimport fail, last_error
from . cimport external_ids
from .handles cimport Table


cdef extern from "switchboard_cuda.h" nogil:
    void sb_call_cupti(const sb_event *, void *)
    void sb_call_kineto(const sb_event *, void *)


ctypedef int (*Emit)(sb_callback *, const void *) noexcept nogil
ctypedef int (*Enter)(sb_callback *, const void *, sb_span *) noexcept nogil
ctypedef int (*Exit)(sb_span *, const void *) noexcept nogil
ctypedef int (*EmitFrom)(sb_callback *, const void *, const sb_origin *) noexcept nogil
ctypedef int (*EnterFrom)(sb_callback *, const void *, sb_span *, const sb_origin *) noexcept nogil
ctypedef int (*ExitFrom)(sb_span *, const void *, const void *, const sb_origin *) noexcept nogil
ctypedef int (*EmitAt)(sb_callback *, const void *, const sb_origin *,
                       const sb_stamp *) noexcept nogil
ctypedef int (*EnterAt)(sb_callback *, const void *, sb_span *, const sb_origin *,
                        const sb_stamp *) noexcept nogil
ctypedef int (*ExitAt)(sb_span *, const void *, const void *, const sb_origin *,
                       const sb_stamp *) noexcept nogil
ctypedef void (*Abandon)(sb_span *) noexcept nogil
ctypedef int (*IsEcho)(sb_callback *) noexcept nogil

cdef Board *the_default = NULL
cdef type board_type = None
cdef dict known = {}  # C may hold these boards for good, by address


cdef int present(const void *pointer, const char *what) noexcept nogil:
    return SB_OK if pointer != NULL else fail(SB_INVALID, "%s is NULL", what)


cdef int done(int status) noexcept nogil:
    cdef Reader *reader = this_reader()
    if reader != NULL and reader.interrupt != NULL and not is_main_thread():
        defer_decref(reader.interrupt)  # only the main thread can be made to raise it later
        reader.interrupt = NULL
    request_release()  # Python objects that the operation released
    return status


cdef inline Deadline deadline(double timeout) noexcept nogil:
    return deadline_in(timeout, False)


cdef inline Selector selector_from(const sb_selector *callbacks, Term *term) noexcept nogil:
    term[0] = Term(callbacks.name, callbacks.id)
    return Selector(callbacks.domain, term, 1)


cdef sb_board *default_board() noexcept nogil:
    return <sb_board *>the_default


cdef sb_board *board_of(void *python_board) noexcept:
    cdef PyTypeObject *kind = <PyTypeObject *>board_type
    if python_board == NULL or not PyObject_TypeCheck(<object>python_board, kind):
        fail(SB_INVALID, "the object is not a Switchboard")
        return NULL
    cdef Board *board = (<Table?>(<object><PyObject *>python_board)._table).board
    known[<size_t>board] = <object><PyObject *>python_board
    return <sb_board *>board


cdef sb_callback *find(sb_board *board, const char *domain, const char *name) noexcept nogil:
    cdef Cell *cell = NULL
    if present(board, "the board") or present(domain, "the domain") or present(name, "the name"):
        return NULL
    lock_table()
    cdef Domain *found = table.domain_named(<Board *>board, domain)
    if found != NULL:
        cell = table.cell_named(found, name)
    if cell != NULL:
        store32(&found.exposed, 1)
    unlock_table()
    if cell == NULL:
        fail(0, "there is no callback '%.255s' in a domain '%.255s'", name, domain)
    return <sb_callback *>cell


cdef sb_callback *lookup(sb_board *board, uint32_t domain, uint32_t id) noexcept nogil:
    return <sb_callback *>table.lookup(<Board *>board, domain, id) if board != NULL else NULL


cdef int add_domain(sb_board *board, const char *name, const sb_declaration *callbacks,
                    size_t count) noexcept nogil:
    if present(board, "the board"):
        return SB_INVALID
    return done(boards.add_domain(<Board *>board, name, callbacks, count, QUEUES, NULL))


cdef int add_callback(sb_board *board, const char *domain,
                      const sb_declaration *callback) noexcept nogil:
    if present(board, "the board") or present(callback, "the declaration"):
        return SB_INVALID
    return done(boards.add_callback(<Board *>board, domain, callback))


cdef int remove_domain(sb_board *board, const char *name, double timeout) noexcept nogil:
    if present(board, "the board") or check_timeout(timeout):
        return SB_INVALID
    return done(boards.remove_domain(<Board *>board, name, False, deadline(timeout)))


cdef int domain_id(sb_board *board, const char *name, uint32_t *id) noexcept nogil:
    if present(board, "the board") or present(name, "the name") or present(id, "the id"):
        return SB_INVALID
    cdef Domain *domain = boards.hold_domain(<Board *>board, name, 0)
    if domain == NULL:
        return table.unknown_domain(name)
    id[0] = domain.id
    boards.let_go_of_domain(domain)
    return SB_OK


cdef int open_subscriber(sb_board *board, const char *name, uint64_t *subscriber) noexcept nogil:
    if present(board, "the board") or present(subscriber, "the subscriber"):
        return SB_INVALID
    return subscribers.open_subscriber(<Board *>board, name, subscriber)


cdef int close_subscriber(uint64_t subscriber, double timeout) noexcept nogil:
    if check_timeout(timeout):
        return SB_INVALID
    if subscriber == 0:
        return fail(SB_INVALID, "0 is not a subscriber")
    return done(subscribers.close_subscriber(subscriber, deadline(timeout)))


cdef int register_handler(uint64_t subscriber, sb_selector callbacks, sb_handler handler,
                          void *user, const sb_options *options) noexcept nogil:
    cdef sb_options given = options[0] if options != NULL else sb_options(0, 0, 0)
    if present(<void *>handler, "the handler"):
        return SB_INVALID
    if (given.flags & ~(SB_ONCE | SB_PENDING)
            or given.site not in (0, SB_ENTER, SB_EXIT, SB_INSTANT)):
        return fail(SB_INVALID, "the options have an unknown flag or site")
    cdef Term term
    cdef Selector selector = selector_from(&callbacks, &term)
    cdef Registration wanted
    memset(&wanted, 0, sizeof(wanted))
    wanted.id = next_number()
    wanted.subscriber = subscriber
    wanted.identity = Identity(<void *>handler, user)
    wanted.function = handler
    wanted.user = user
    wanted.options.priority = given.priority
    wanted.options.flags = (
        (ALL_SITES & ~given.site if given.site else 0) | (ONCE if given.flags & SB_ONCE else 0)
        | (PENDING if given.flags & SB_PENDING else DOMAIN_DECIDES_PENDING)
    )
    return done(subscribers.register(&wanted, &selector, NULL))


cdef int unregister_handler(uint64_t subscriber, sb_selector callbacks, sb_handler handler,
                            void *user, double timeout) noexcept nogil:
    if present(<void *>handler, "the handler") or check_timeout(timeout):
        return SB_INVALID
    cdef Term term
    cdef Selector selector = selector_from(&callbacks, &term)
    cdef bint found = False
    cdef int status = done(subscribers.unregister(
        subscriber, &selector, Identity(<void *>handler, user), deadline(timeout), &found
    ))
    return SB_NOT_REGISTERED if status == SB_OK and not found else status


cdef int set_enabled(uint64_t subscriber, sb_selector callbacks, bint enabled) noexcept nogil:
    cdef Term term
    cdef Selector selector = selector_from(&callbacks, &term)
    return done(subscribers.set_enabled(subscriber, &selector, enabled))


cdef int enable(uint64_t subscriber, sb_selector callbacks) noexcept nogil:
    return set_enabled(subscriber, callbacks, True)


cdef int disable(uint64_t subscriber, sb_selector callbacks) noexcept nogil:
    return set_enabled(subscriber, callbacks, False)


cdef int is_enabled(uint64_t subscriber, sb_selector callbacks) noexcept nogil:
    cdef Term term
    cdef Selector selector = selector_from(&callbacks, &term)
    return subscribers.is_enabled(subscriber, &selector)


cdef int source_failed(error) noexcept:
    if is_interrupt(error):
        postpone(error)
        return fail(SB_SOURCE, "the source was interrupted")
    message = str(error).encode(errors="replace")
    return fail(SB_SOURCE, "%s", <const char *>message)


cdef int attach_in_python(sb_board *board, const char *source) noexcept:
    try:
        known[<size_t>board].attach(source.decode())
    except BaseException as error:
        return source_failed(error)
    return SB_OK


cdef int attach(sb_board *board, const char *source) noexcept nogil:
    cdef PythonEntry entry
    cdef int status
    if present(board, "the board") or present(source, "the source"):
        return SB_INVALID
    if not enter_python(&entry):
        return fail(SB_SOURCE, "the interpreter is exiting")
    with gil:
        status = attach_in_python(board, source)
    leave_python(&entry)
    return done(status)


cdef int collect_in_python(sb_board *board, double timeout, uint64_t *dropped) noexcept:
    try:
        is_whole = known[<size_t>board].collect(timeout)
        if dropped != NULL:
            dropped[0] = known[<size_t>board]._dropped_by_sources()
        return SB_OK if is_whole else SB_UNFINISHED
    except BaseException as error:
        return source_failed(error)


cdef int collect(sb_board *board, double timeout, uint64_t *dropped) noexcept nogil:
    cdef PythonEntry entry
    cdef int status
    if present(board, "the board") or check_timeout(timeout):
        return SB_INVALID
    if not enter_python(&entry):
        return fail(SB_SOURCE, "the interpreter is exiting")
    with gil:
        status = collect_in_python(board, timeout, dropped)
    leave_python(&entry)
    return done(status)


cdef int flush(sb_board *board, double timeout) noexcept nogil:
    if present(board, "the board") or check_timeout(timeout):
        return SB_INVALID
    return wait_for_queues(<Board *>board, 0, deadline(timeout))


cdef int finalize(sb_board *board, double timeout) noexcept nogil:
    if present(board, "the board") or check_timeout(timeout):
        return SB_INVALID
    return done(boards.finalize(<Board *>board, False, deadline(timeout)))


cdef int reenable(sb_board *board) noexcept nogil:
    if present(board, "the board"):
        return SB_INVALID
    return done(boards.reenable(<Board *>board, False))


cdef int is_finalized(sb_board *board) noexcept nogil:
    return present(board, "the board") or load32(&(<Board *>board).silent)


cdef int flush_subscriber(uint64_t subscriber, double timeout) noexcept nogil:
    return check_timeout(timeout) or subscribers.flush_subscriber(subscriber, deadline(timeout))


cdef int finalize_subscriber(uint64_t subscriber, double timeout) noexcept nogil:
    if check_timeout(timeout):
        return SB_INVALID
    return done(subscribers.finalize_subscriber(subscriber, deadline(timeout)))


cdef int reenable_subscriber(uint64_t subscriber) noexcept nogil:
    return done(subscribers.reenable_subscriber(subscriber))


cdef int put_stats(Counts *counts, sb_stats *out) noexcept nogil:
    if present(out, "the stats"):
        return SB_INVALID
    if out.size < sizeof(uint64_t):
        return fail(SB_INVALID, "set the size of the stats before the call")
    cdef sb_stats known_stats = sb_stats(
        min(out.size, sizeof(sb_stats)), load64(&counts.dropped), load64(&counts.errors),
        load64(&counts.registrations),
    )
    memcpy(out, &known_stats, known_stats.size)
    return SB_OK


cdef int stats(sb_board *board, sb_stats *out) noexcept nogil:
    return present(board, "the board") or put_stats(&(<Board *>board).counts, out)


cdef int subscriber_stats(uint64_t subscriber, sb_stats *out) noexcept nogil:
    lock_table()
    cdef Subscriber *owner = subscriber_numbered(subscriber)
    cdef int status = (
        put_stats(&owner.counts, out) if owner != NULL
        else fail(SB_CLOSED, "the subscriber is closed"))
    unlock_table()
    return status


cdef uint64_t next_launch(sb_callback *callback) noexcept nogil:
    return add64(&(<Cell *>callback).domain.board.launches, 1) if callback != NULL else 0


cdef sb_callback *find_or_add(sb_callback *sibling, const sb_declaration *callback) noexcept nogil:
    if present(sibling, "the sibling") or present(callback, "the declaration"):
        return NULL
    cdef Domain *domain = (<Cell *>sibling).domain
    cdef Cell *cell = table.lookup(domain.board, domain.id, callback.id)
    cdef Reader *reader = this_reader()
    cdef Frame *frame = find_frame(reader) if cell == NULL and reader != NULL else NULL
    if frame != NULL:
        store_pointer(&frame.pinned, <void *>UNPINNED)  # as a handler, which never takes the GIL
        boards.add_callback(domain.board, domain.name, callback)
        close_frame(frame)
        cell = table.lookup(domain.board, domain.id, callback.id)
    return <sb_callback *>cell


cdef sb_callback *declare_zone(const char *domain, const char *name,
                               const sb_layout *payload) noexcept nogil:
    cdef Cell *cell = NULL
    done(zones.declare(the_default, domain, name, payload, &cell))
    return <sb_callback *>cell


def table_for(default):
    """Return the table in a capsule, with that board as its default one."""
    global the_default, board_type
    board_type = type(default)
    the_default = <Board *>board_of(<void *>default)
    return PyCapsule_New(&api, "switchboard._c_api.table", NULL)


def open_capsule(capsule):
    """Return any capsule's name, and the address in it."""
    cdef const char *name = PyCapsule_GetName(capsule)
    return name if name != NULL else b"", <uintptr_t>PyCapsule_GetPointer(capsule, name)


api.version = SB_API_VERSION
api.size = sizeof(sb_api)
api.last_error = last_error
api.default_board = default_board
api.board_of = board_of
api.find = find
api.lookup = lookup
api.emit = <Emit>fast_path.emit
api.enter = <Enter>fast_path.enter
api.exit = <Exit>fast_path.leave
api.add_domain = add_domain
api.add_callback = add_callback
api.remove_domain = remove_domain
api.domain_id = domain_id
api.subscriber = open_subscriber
api.close = close_subscriber
api.register_handler = register_handler
api.unregister_handler = unregister_handler
api.enable = enable
api.disable = disable
api.is_enabled = is_enabled
api.attach = attach
api.flush = flush
api.finalize = finalize
api.reenable = reenable
api.stats = stats
api.emit_from = <EmitFrom>fast_path.emit_from
api.enter_from = <EnterFrom>fast_path.enter_from
api.exit_from = <ExitFrom>fast_path.leave_from
api.abandon = <Abandon>dispatch.abandon_native
api.is_echo = <IsEcho>dispatch.would_be_echo
api.next_launch = next_launch
api.find_or_add = find_or_add
api.collect = collect
api.push_external_id = external_ids.push
api.pop_external_id = external_ids.pop
api.external_id = external_ids.top
api.unwritten = &layout.unwritten
api.declare_zone = declare_zone
api.emit_at = <EmitAt>dispatch.emit_at
api.enter_at = <EnterAt>dispatch.enter_at
api.exit_at = <ExitAt>dispatch.leave_at
api.stamp = dispatch.read_stamp
api.task = tasks.current_task
api.flush_subscriber = flush_subscriber
api.finalize_subscriber = finalize_subscriber
api.reenable_subscriber = reenable_subscriber
api.subscriber_stats = subscriber_stats
api.is_finalized = is_finalized


# For CHandler's signatures.
ADAPTERS = {"cupti": <uintptr_t><void *>sb_call_cupti, "kineto": <uintptr_t><void *>sb_call_kineto}
