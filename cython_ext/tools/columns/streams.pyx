"""This module reads one writer's records, with the definitions and stacks that they refer to."""

cimport cython

from ...platform.frames cimport Copied, copied_size
from ...platform.memory cimport strnlen
from ..trace.records cimport (
    BASE, DEFINITION, FROM_SOURCE, MAX_FRAMES, OF_ZONES, QUEUED_BY_DEFAULT, THREAD_NAME, Chunk,
    Stack, definition_offset, expand, is_brief, size_at,
)
from .payloads cimport damaged, read_frame, skip

ROLES = (
    "range", "operator", "collective", "module", "plain", "background", "shapes", "memory",
    "thread name", "launch", "completed", "alloc", "free", "counter",
)


cdef enum:
    SHOWN_FRAMES = 48
    REMEMBERED = 4096  # frames, and stacks


@cython.final
cdef class Definition:
    """A definition says what a journal knows of a callback.

    `good` says which results are no failure: 0 for zero, 1 for the others, and -1 for all.

    `has_objects` tells of a Python emit, and `is_abridged` of a payload that was not kept whole.
    """

    def __cinit__(self, bytes domain, bytes name, role, bint has_title, int good, bytes table):
        self.domain = domain
        self.name = name
        self.role = ROLES.index(role)
        self.good = good
        self.table = table
        self.is_read = role not in ("plain", "background") or has_title or good >= 0


@cython.final
@cython.no_gc
cdef class Place:
    """A place says where in the program an event was emitted."""


cdef Place new_place(bytes line, bytes stack):
    cdef Place place = Place.__new__(Place)
    place.line, place.stack = line, stack
    return place


@cython.final
cdef class Places:
    """This makes places. `ownership` says of a file's name how surely it is the program's own."""

    def __cinit__(self, ownership, bint with_stacks):
        self.ownership = ownership
        self.with_stacks = with_stacks
        self.frames, self.places = {}, {}
        self.scratch = Buffer()

    cdef tuple frame(self, Reader *reader):
        """Read a frame, and return its ownership, its line and its text."""
        cdef Reader inside = reader[0]
        cdef const Copied *copied = <const Copied *>skip(&inside, sizeof(Copied))
        inside = reader[0]
        cdef size_t size = copied_size(copied.file, copied.function)
        cdef bytes key = skip(reader, size)[:size]
        found = self.frames.get(key)
        if found is None:
            if len(self.frames) == REMEMBERED:
                self.frames.clear()
            file, line, text = read_frame(&inside, self.scratch)
            found = self.frames[key] = self.ownership(file), line, text
        return found

    cdef Place of_stack(self, list frames):
        """Return the stack's place, or None without frames.

        Its line is the innermost of those with the highest ownership.
        """
        cdef int best = -1
        cdef tuple frame
        if not frames:
            return None
        for frame in reversed(frames):
            if <int>frame[0] > best:
                best, line = frame[0], frame[1]
        stack = b""
        if self.with_stacks:
            texts = [frame[2] for frame in reversed(frames[-<int>SHOWN_FRAMES:])]
            stack = b"[" + b",".join(texts) + b"]"
        if len(self.places) == REMEMBERED:
            self.places.clear()
        # They are shared, since those of forward operators are kept for the backward ones.
        return self.places.setdefault((line, stack), new_place(line, stack))


@cython.final
cdef class Stream:
    """A stream walks through one writer's records.

    `chunks` gives the records of each chunk. `define` makes a Definition of a record's bytes.
    """

    def __cinit__(self, chunks, define, Places places not None, dict thread_names not None):
        self.chunks, self.define, self.places = chunks, define, places
        self.thread_names = thread_names
        self.definitions, self.frames = {}, []

    cdef const Record *next_record(self) except NULL:
        """Return the record at `at`, expanded if it is a brief, and move past it."""
        cdef const char *at = self.at
        cdef size_t left = self.end - at, size = size_at(at) if left >= 8 else 0
        if size % 8 or not (8 if is_brief(at) else sizeof(Record)) <= size <= left:
            damaged()
        self.at += size
        if not is_brief(at):
            return <const Record *>at
        cdef ssize_t offset = definition_offset(at) - sizeof(Chunk)
        if self.base == NULL or not 0 <= offset <= at - self.start - <ssize_t>sizeof(Record):
            damaged()
        expand(at, <const Record *>(self.start + offset), self.base, &self.expanded)
        return &self.expanded.record

    cdef bint advance(self) except -1:
        """Move to the next event, and return whether there is one."""
        cdef const Record *record
        cdef const char *text
        cdef uint64_t key
        while True:
            if self.at == self.end:
                self.chunk = next(self.chunks, None)
                if self.chunk is None:
                    return False
                self.chunks_read += 1
                self.start = self.at = <const char *>self.chunk
                self.base = NULL
                self.end = self.at + len(self.chunk)
                continue
            record = self.record = self.next_record()
            text = <const char *>(record + 1)
            key = <uint64_t>record.domain << 32 | record.id
            if record.kind == DEFINITION:
                self.definitions[key] = self.define(
                    text[:record.size - sizeof(Record)], record.id,
                    record.flags & FROM_SOURCE != 0, record.flags & QUEUED_BY_DEFAULT != 0,
                    record.flags & OF_ZONES != 0,
                )
                self.definition = None
            elif record.kind == BASE:
                self.base = record
            elif record.kind == THREAD_NAME:
                name = text[:strnlen(text, record.size - sizeof(Record))]
                self.thread_names.setdefault(record.thread, name)
            else:
                if self.definition is None or key != self.key:
                    self.definition = self.definitions.get(key)
                    self.key = key
                if self.definition is None or record.time_ns >> 61:
                    damaged()
                return True

    cdef Place read_stack(self, Reader *reader):
        """Read a record's stack, and return its place."""
        cdef Stack stack = (<const Stack *>skip(reader, sizeof(Stack)))[0]
        if stack.kept > <size_t>len(self.frames) or stack.added > MAX_FRAMES:
            damaged()
        if stack.added or stack.kept != <size_t>len(self.frames):
            del self.frames[stack.kept:]
            for _ in range(stack.added):
                self.frames.append(self.places.frame(reader))
            self.place = self.places.of_stack(self.frames)
        return self.place
