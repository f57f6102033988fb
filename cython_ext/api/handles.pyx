"""The Python API reaches the core through these handles, which turn statuses into exceptions.

Arguments arrive checked, and names encoded. A selector is a domain's name and a list of terms,
each a name or glob (bytes) or an id (int).
"""

cimport cython
from cpython.buffer cimport PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cpython.object cimport PyObject
from libc.stdint cimport int32_t, uint32_t, uint64_t, uintptr_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset, strcpy
from switchboard_api cimport (
    SB_CLOSED, SB_CONFLICT, SB_INVALID, SB_LIMIT, SB_OK, SB_SOURCE, SB_UNFINISHED,
    SB_UNKNOWN_CALLBACK, SB_UNKNOWN_DOMAIN, sb_declaration, sb_handler, sb_layout,
)

from ..core cimport boards, subscribers
from ..core.delivery cimport stop_delivery
from ..core.interpreter cimport close_python as close_to_native_threads
from ..core.interpreter cimport postpone, raise_postponed, release_deferred
from ..core.python_calls cimport Target, adopt_targets, dispose_target, release_slots
from ..core.lock cimport lock_table, unlock_table
from ..core.owed_exits cimport is_wanted
from ..core.queues cimport close_queues, queues
from ..core.reclamation cimport collect, release_registration, release_subscriber
from ..core.service cimport (
    ANNOUNCE, COLLECT_COMPLETED, FORCE_COMPLETED, INTERRUPTED, RECONCILE, RECONNECT, WIDEN,
    Deadline, Request, ask_sources, deadline_in, defer_sources, set_board_work, set_sources_call,
    wait_for_queues, wait_for_service,
)
from ..core.structs cimport (
    ALL_SITES, BATCH, DOMAIN_DECIDES_PENDING, DOMAIN_DECIDES_QUEUED, GROWS, ONCE, PENDING, PYTHON,
    QUEUED, QUEUES, SOURCED, STACK, TASK, UNSILENCED, WEAK, ZONE, Cell, Cells, Counts, Domain,
    Identity, Queue, Registration, Selector, Subscriber, Term,
)
from ..core.subscriptions cimport (
    is_awaited, listens_to, next_number, registration_numbered, subscriber_numbered,
)
from ..core.table cimport at_index, cell_named, release_board
from ..platform.machine cimport load32, load64, load_pointer, store32, swap32
from ..platform.status cimport fail, last_error
from .callback cimport new_callback

from _weakref import ref
from switchboard._base import errors, log


cdef extern from "Python.h":
    int reraise_pending "(int)"(int) except -1
    ctypedef struct PyCFunctionObject:
        void *m_ml


cdef dict tables = {}  # weak references, by number
cdef dict ERRORS = {
    SB_INVALID: errors.ArgumentValueError,
    SB_UNKNOWN_DOMAIN: errors.UnknownNameError,
    SB_UNKNOWN_CALLBACK: errors.UnknownNameError,
    SB_CONFLICT: errors.ConflictError,
    SB_LIMIT: errors.LimitError,
    SB_CLOSED: errors.StateError,
    SB_SOURCE: errors.SourceError,
}


cdef int check(int status) except -1:
    """Raise if the status is an error, and drop the objects that the operation has released."""
    if status == INTERRUPTED:
        reraise_pending(-1)
    message = last_error().decode(errors="replace") if status < 0 else None
    release_deferred()
    raise_postponed()
    if status < 0:
        raise ERRORS.get(status, MemoryError)(message)
    return status


@cython.final
@cython.internal
cdef class Chosen:
    """This owns a native selector."""

    cdef Selector selector
    cdef bytes domain
    cdef list terms

    def __cinit__(self, bytes domain not None, list terms not None):
        cdef size_t i
        self.domain = domain
        self.terms = terms
        self.selector = Selector(domain, <Term *>calloc(len(terms) + 1, sizeof(Term)), len(terms))
        if self.selector.terms == NULL:
            raise MemoryError
        for i in range(self.selector.count):
            if type(terms[i]) is bytes:
                self.selector.terms[i].text = <bytes>terms[i]
            else:
                self.selector.terms[i].id = terms[i]

    def __dealloc__(self):
        free(self.selector.terms)


cdef Identity identity_from(tuple identity) except *:
    return Identity(<void *><uintptr_t>identity[0], <void *><uintptr_t>identity[1])


cdef sb_declaration declaration_from(tuple callback) except *:
    """Make a declaration of a name, an id, and None or a ctypes object that is an sb_layout."""
    cdef Py_buffer layout
    layout.buf = NULL
    if callback[2] is not None:
        PyObject_GetBuffer(callback[2], &layout, PyBUF_SIMPLE)
        PyBuffer_Release(&layout)
    return sb_declaration(<bytes?>callback[0], callback[1], <sb_layout *>layout.buf)


cdef inline Deadline deadline(double timeout) noexcept:
    return deadline_in(timeout, True)


@cython.final
cdef class DomainHandle:
    """This keeps a native domain, also after its removal."""

    cdef Domain *domain
    cdef Table table
    cdef readonly str name
    cdef readonly uint32_t id
    cdef readonly bint queued

    def __dealloc__(self):
        if self.domain != NULL:
            boards.let_go_of_domain(self.domain)

    def __len__(self):
        lock_table()
        cdef size_t count = self.domain.cells.count
        unlock_table()
        return count

    def is_removed(self):
        lock_table()
        cdef bint removed = self.domain.removed
        unlock_table()
        return removed

    cdef Cell *cell_at(self, size_t index) noexcept:
        lock_table()
        cdef Cell *cell = self.domain.cells.items[index]
        unlock_table()
        return cell

    def callback(self, term):
        """Return a new handle for that exact name or id, or None."""
        cdef const char *name = <const char *><bytes>term if type(term) is bytes else NULL
        cdef uint32_t number = term if name == NULL else 0
        lock_table()
        cdef Cell *cell = (
            cell_named(self.domain, name) if name != NULL
            else <Cell *>at_index(&self.domain.by_id, number)
        )
        unlock_table()
        return new_callback(cell, self.table) if cell != NULL else None

    def ids(self):
        """Return the callbacks' ids, in the order in which they were added."""
        cdef size_t i
        return [self.cell_at(i).id for i in range(<size_t>len(self))]

    def names(self):
        cdef size_t i
        return [self.cell_at(i).name.decode(errors="replace") for i in range(<size_t>len(self))]

    def is_awaited(self):
        """Return whether it grows, and a handler waits for callbacks that are still to come."""
        lock_table()
        cdef bint awaited = self.domain.flags & GROWS and is_awaited(self.domain)
        unlock_table()
        return awaited

    def count_listeners(self):
        """Return how many subscribers with handlers here are at work, and how many finalized."""
        cdef size_t working = 0, finalized = 0
        lock_table()
        cdef Subscriber *subscriber = self.domain.board.subscribers
        while subscriber != NULL:
            if listens_to(subscriber, self.domain):
                working += not subscriber.finalized
                finalized += subscriber.finalized
            subscriber = subscriber.next
        unlock_table()
        return working, finalized

    def wanted(self):
        """Return the ids that have a listener, or that still owe an exit."""
        cdef size_t count = 0, i
        cdef size_t most = len(self)
        cdef Cell *cell
        cdef uint32_t *ids = <uint32_t *>calloc(most + 1, sizeof(uint32_t))
        if ids == NULL:
            raise MemoryError
        lock_table()
        for i in range(most):
            cell = self.domain.cells.items[i]
            if is_wanted(cell):
                ids[count] = cell.id
                count += 1
        unlock_table()
        try:
            return frozenset([ids[i] for i in range(count)])
        finally:
            free(ids)


cdef tuple read_counts(Counts *counts):
    return load64(&counts.dropped), load64(&counts.errors), load64(&counts.registrations)


@cython.final
cdef class SubscriberHandle:
    """This keeps a native subscriber's counts, also after it has closed."""

    cdef Subscriber *subscriber
    cdef Table table
    cdef readonly uint64_t number

    def __dealloc__(self):
        if self.subscriber != NULL:
            lock_table()
            release_subscriber(self.subscriber)
            unlock_table()

    def stats(self):
        return read_counts(&self.subscriber.counts)

    def was_silenced(self):
        """Return whether it has had handlers while its board was finalized or suspended."""
        lock_table()
        cdef bint silenced = self.subscriber.was_silenced
        unlock_table()
        return silenced

    def listens_to(self, DomainHandle domain not None):
        lock_table()
        cdef bint listens = (
            not self.subscriber.finalized and listens_to(self.subscriber, domain.domain))
        unlock_table()
        return listens

    def is_finalized(self):
        lock_table()
        cdef bint finalized = self.subscriber.finalized
        unlock_table()
        return finalized

    def flush(self, double timeout):
        return check(subscribers.flush_subscriber(self.number, deadline(timeout))) == SB_OK

    def finalize(self, double timeout):
        cdef Target target
        if check(subscribers.finalize_subscriber(self.number, deadline(timeout))) != SB_OK:
            return False
        for target in list(self.table.targets):
            if target.subscriber == self.number and self.is_finalized():
                release_slots(target)
        return True

    def reenable(self):
        check(subscribers.reenable_subscriber(self.number))


@cython.final
cdef class Table:
    """This owns a native board."""

    def __cinit__(self, bint raises):
        self.targets = set()
        self.board = boards.new_board(raises)
        if self.board == NULL:
            raise MemoryError
        self.board.python = <PyObject *>self
        number = next_number()
        tables[number] = ref(self, lambda _, forget=tables.pop: forget(number))

    def __del__(self):
        if self.board != NULL:
            boards.clear_board(self.board)
            release_deferred()
            adopt_targets(self.targets)  # queued events are still delivered

    def __dealloc__(self):
        if self.board != NULL:
            lock_table()
            release_board(self.board)
            unlock_table()

    def add_domain(self, bytes name not None, list callbacks not None, *, bint queued,
                   bint sourced=False, bint unsilenced=False, bint grows=False, bint zones=False,
                   bytes always=None):
        cdef size_t count = len(callbacks), i
        cdef uint32_t flags = (
            queued * QUEUES | sourced * SOURCED | unsilenced * UNSILENCED | grows * GROWS
            | zones * ZONE
        )
        cdef sb_declaration *declared = <sb_declaration *>calloc(count + 1, sizeof(sb_declaration))
        if declared == NULL:
            raise MemoryError
        try:
            for i in range(count):
                declared[i] = declaration_from(callbacks[i])
            check(boards.add_domain(self.board, name, declared, count, flags,
                                    <const char *>always if always else NULL))
        finally:
            free(declared)

    def add_callback(self, bytes domain not None, tuple callback not None):
        cdef sb_declaration declared = declaration_from(callback)
        check(boards.add_callback(self.board, domain, &declared))

    def remove_domain(self, bytes name not None, double timeout, bint even_sourced=False):
        return check(boards.remove_domain(self.board, name, even_sourced, deadline(timeout))) == 0

    def domain(self, key):
        """Return a new handle for that name or id, or None."""
        cdef DomainHandle handle = DomainHandle.__new__(DomainHandle)
        if type(key) is bytes:
            handle.domain = boards.hold_domain(self.board, <bytes>key, 0)
        else:
            handle.domain = boards.hold_domain(self.board, NULL, key)
        if handle.domain == NULL:
            return None
        handle.table = self
        handle.name = handle.domain.name.decode(errors="backslashreplace")
        handle.id = handle.domain.id
        handle.queued = handle.domain.flags & QUEUES
        return handle

    def domain_ids(self):
        cdef size_t i = 0
        cdef bint more = True
        ids = []
        while more:
            lock_table()
            while i < self.board.by_id.size and self.board.by_id.slots[i] == NULL:
                i += 1
            more = i < self.board.by_id.size
            unlock_table()
            if more:
                ids.append(i)
            i += 1
        return ids

    def open_subscriber(self, bytes name not None):
        cdef uint64_t subscriber = 0
        cdef SubscriberHandle handle = SubscriberHandle.__new__(SubscriberHandle)
        check(subscribers.open_subscriber(self.board, name, &subscriber))
        lock_table()
        handle.subscriber = subscriber_numbered(subscriber)
        handle.subscriber.references += 1
        unlock_table()
        handle.table, handle.number = self, subscriber
        return handle

    def register(self, uint64_t subscriber, bytes domain, list terms, registration, handler,
                 tuple identity, *, bint native, uint32_t site, int32_t priority, bint once,
                 bint weak, uint32_t stack, bint batch, bint task, queued, pending):
        """Return `registration`, or that of an identical earlier call.

        The identity of a native handler is its function and its user data.
        """
        cdef Chosen chosen = Chosen(domain, terms)
        cdef Target target = Target.__new__(Target)
        cdef Registration wanted
        cdef Registration *outcome = NULL
        target.handler = handler
        target.registration = registration
        target.owner, target.subscriber = self.targets, subscriber
        memset(&wanted, 0, sizeof(wanted))
        wanted.id = registration._number
        wanted.subscriber = subscriber
        wanted.identity = identity_from(identity)
        wanted.function = <sb_handler>wanted.identity.code if native else NULL
        wanted.user = <void *>wanted.identity.context if native else <void *>handler
        wanted.target = <void *>target
        wanted.dispose = dispose_target
        wanted.options.priority = priority
        wanted.options.stack = stack
        wanted.options.flags = (
            (ALL_SITES & ~site if site else 0) | once * ONCE | weak * WEAK
            | (STACK if stack else 0) | batch * BATCH | task * TASK
            | (0 if native else PYTHON | flag(queued, QUEUED, DOMAIN_DECIDES_QUEUED))
            | flag(pending, PENDING, DOMAIN_DECIDES_PENDING)
        )
        self.targets.add(target)
        cdef int status = subscribers.register(&wanted, &chosen.selector, &outcome)
        if outcome == NULL or outcome.target != <void *>target:
            self.targets.discard(target)
        if outcome != NULL:
            registration = (<Target>outcome.target).registration
            lock_table()
            release_registration(outcome)
            unlock_table()
        check(status)
        return registration

    def stats(self):
        return read_counts(&self.board.counts)

    def flush(self, double timeout):
        return check(wait_for_queues(self.board, 0, deadline(timeout))) == SB_OK

    def finalize(self, bint suspend, double timeout):
        return check(boards.finalize(self.board, suspend, deadline(timeout))) == SB_OK

    def reenable(self, bint resume):
        check(boards.reenable(self.board, resume))

    def has_finalized_subscribers(self):
        lock_table()
        cdef bint found = self.board.finalized_subscribers != 0
        unlock_table()
        return found

    def is_silent(self):
        return load32(&self.board.silent) != 0

    def set_sources(self, sources):
        """Set the object that hears when the board's sources must change."""
        self.sources = sources
        store32(&self.board.has_sources, 1)

    def reconcile(self, bint strict, double timeout):
        cdef Request request = RECONNECT if strict else RECONCILE
        return check(ask_sources(self.board, request, NULL, timeout)) == SB_OK

    def reconcile_on_service_thread(self, double timeout):
        defer_sources(self.board)
        return check(wait_for_service(deadline(timeout))) == SB_OK


cdef uint32_t flag(option, uint32_t on, uint32_t default) except? 0:
    return default if option is None else on if option else 0


def new_number():
    return next_number()


def is_registered(uint64_t registration):
    lock_table()
    cdef bint found = registration_numbered(registration) != NULL
    unlock_table()
    return found


def remove(uint64_t registration, double timeout):
    return check(subscribers.remove(registration, deadline(timeout))) == SB_OK


def forget(uint64_t registration):
    """Remove a registration without waiting, since the garbage collector may run anywhere."""
    subscribers.forget(registration)
    release_deferred()


def close_subscriber(uint64_t subscriber, double timeout):
    return check(subscribers.close_subscriber(subscriber, deadline(timeout))) == SB_OK


def unregister(uint64_t subscriber, bytes domain, list terms, tuple identity, double timeout):
    cdef Chosen chosen = Chosen(domain, terms)
    cdef bint found = False
    check(subscribers.unregister(
        subscriber, &chosen.selector, identity_from(identity), deadline(timeout), &found
    ))
    return found


def set_enabled(uint64_t subscriber, bytes domain, list terms, bint enabled):
    cdef Chosen chosen = Chosen(domain, terms)
    check(subscribers.set_enabled(subscriber, &chosen.selector, enabled))


def is_enabled(uint64_t subscriber, bytes domain, list terms):
    cdef Chosen chosen = Chosen(domain, terms)
    return check(subscribers.is_enabled(subscriber, &chosen.selector)) == 1


def builtin_definition(function):
    """Return what `a.append` and `b.append` have in common."""
    return <uintptr_t>(<PyCFunctionObject *><void *>function).m_ml


cdef bint ask(sources, Request request, const Cells *cells, double timeout) except -1:
    """Pass the request on to the sources, and return whether they have finished."""
    cdef size_t i
    if request == WIDEN:
        ids = frozenset([cells.items[i].id for i in range(cells.count)])
        sources.widen(cells.items[0].domain.name.decode(), ids)
    elif request == ANNOUNCE:
        sources.announce_detaching(timeout)
    elif request == COLLECT_COMPLETED or request == FORCE_COMPLETED:
        return sources.fetch_completed(timeout / 2, request == FORCE_COMPLETED)
    else:
        return sources.reconcile(request == RECONNECT, timeout)
    return True


cdef int call_sources(Board *board, Request request, const Cells *cells, double timeout) noexcept:
    """Pass the core's request on to the sources.

    The caller may be C, so what is raised, other than a refusal, has to wait for `check`.
    """
    try:
        if ask((<Table>board.python).sources, request, cells, timeout):
            return SB_OK
    except errors.SourceError as error:
        if request == WIDEN:
            defer_sources(board)  # another source may have agreed already
        message = str(error).encode(errors="replace")
        return fail(SB_SOURCE, "%s", <const char *>message)
    except BaseException as error:
        postpone(error)
        if request == WIDEN:
            defer_sources(board)
            return fail(SB_SOURCE, "the source was interrupted")
    defer_sources(board)
    return SB_UNFINISHED


cdef int warn_of_drops() except -1:
    """Log that events were dropped, once for each subscriber."""
    cdef Queue *queue = <Queue *>load_pointer(<void **>&queues.first)
    cdef char name[256]
    while queue != NULL and not load32(&queues.is_closed):
        name[0] = 0
        lock_table()
        if queue.owner != NULL and load64(&queue.owner.counts.dropped) and not queue.has_warned:
            queue.has_warned = True
            strcpy(name, queue.owner.name)
        unlock_table()
        if name[0]:
            log.warn_of_drops(name.decode(errors="replace"))
        queue = queue.next
    return 0


cdef void serve_boards() noexcept:
    """Do the work that has been left to the service thread."""
    cdef Table table
    collect()
    release_deferred()
    try:
        warn_of_drops()
    except BaseException as error:
        log.service_failed(error)
    for reference in tables.copy().values():
        table = reference()
        if table is None:
            continue
        try:
            if table.sources is not None and swap32(&table.board.sources_stale, 0):
                if not table.sources.reconcile(False, 1e9):
                    defer_sources(table.board)
        except BaseException as error:  # such as a step's sys.exit(), with no caller to reach
            log.service_failed(error)


cdef int abandon_queues() except -1:
    for name, count in stop_delivery():
        log.warn_of_drops_at_exit(name, count)
    return 0


def finish_queues(double timeout, bint is_last):
    """Deliver what is queued as the process ends. If time runs out, stop, and say what is lost.

    Unless `is_last`, `atexit` functions may yet run, and so the queues stay open if all goes well.
    """
    cdef Deadline end = deadline(timeout)
    cdef int status = check(wait_for_queues(NULL, 0, end))
    if status == SB_OK and is_last:  # handlers and daemon threads may have queued more meanwhile
        lock_table()
        close_queues()
        unlock_table()
        status = check(wait_for_queues(NULL, 0, end))
    if status != SB_OK:
        abandon_queues()
    elif is_last:
        stop_delivery()  # all that is left was emitted after the queues had closed


def close_python(double timeout):
    """Keep native threads out of Python, and wait that long for those that are in."""
    try:
        abandon_queues()
    finally:
        with nogil:
            close_to_native_threads(timeout)


set_sources_call(call_sources)
set_board_work(serve_boards)
