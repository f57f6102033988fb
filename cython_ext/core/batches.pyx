"""Queued events become rows of a NumPy array here, for handlers that take many in a call.

All of it runs on the thread that delivers their queue.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.ref cimport Py_INCREF, Py_XDECREF, PyObject
from libc.stdint cimport uint32_t
from libc.string cimport memcpy, memset, strcmp
from switchboard_api cimport (
    SB_DOUBLE, SB_ENTER, SB_EXIT, SB_INDIRECT, SB_NOT_KNOWN, SB_OPTIONAL, SB_POINTER, SB_PYOBJECT,
    SB_STRING,
)

from ..platform.machine cimport likely, load32, prefetch_write, store_pointer, unlikely
from ..platform.memory cimport Cursor, padded, take
from ..platform.ndarray cimport Ndarray
from ..platform.ring cimport CAPACITY, record_at
from .event cimport Label, Memory, label_of, plain, read_field
from .python_calls cimport Target, call_with, check_result, finish_native, note_failure
from .layout cimport read_integer, same_layout
from .queues cimport queues, task_of
from .structs cimport TASK, Call, Field, Layout


cdef enum:
    BYTES = 256 << 10  # of a batch, at most, so that it stays in the processor's cache

    # What a row lacks. A number cannot say so, and the columns concerned hold objects instead.
    NO_PAYLOAD = 1
    NO_RESULT = 2
    UNKNOWN_FIELD = 4


cdef struct Head:  # how every row begins
    uint64_t time_ns, correlation
    uint32_t thread, id
    uint64_t site


cdef list HEAD = [
    ("time_ns", "i8", 0), ("thread", "u4", 16), ("id", "u4", 20), ("site", "u1", 24),
    ("correlation", "u8", 8),
]
cdef list FORMATS = [None, "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "f4", "f8", "u8"]


cdef bint is_number(const Field *field) noexcept:
    """Return whether it is a number or a fixed array of them. Others are shown as objects."""
    return (field.type <= SB_DOUBLE or field.type == SB_POINTER) and not (
        field.flags & SB_INDIRECT or field.bit_width)


cdef inline uint32_t lacks_of(const Record *record, const Layout *layout) noexcept:
    cdef uint32_t lacks = 0, i
    cdef const Field *field
    if layout == NULL or record.flags & SB_PYOBJECT:
        return 0
    if record.site == SB_EXIT and record.result == NULL and layout.result != NULL:
        lacks = NO_RESULT
    if unlikely(record.data == NULL):
        return lacks | NO_PAYLOAD
    for i in range(layout.count if layout.has_optional else 0):
        field = &layout.fields[i]
        if (field.flags & SB_OPTIONAL
                and read_integer(field, <char *>record.data + field.offset) == SB_NOT_KNOWN):
            lacks |= UNKNOWN_FIELD
    return lacks


@cython.final
cdef class Shape:
    """A row is a Head, the payload's bytes, the result's, perhaps a task, and then its objects."""

    cdef Label label  # whose layout it has; None for Python emits
    cdef object dtype, zeros  # NumPy's
    cdef uint32_t lacks
    cdef size_t size, result_at, objects_at
    cdef size_t task_at  # 0 without one
    cdef size_t data_size, result_size
    cdef list object_fields  # indices in the layout, where its count stands for the result
    cdef list latest  # for each of those: the last string, as bytes and as text

    def __cinit__(self, Label label, uint32_t lacks, bint has_task):
        cdef const Layout *layout = label.layout if label is not None else NULL
        cdef uint32_t i
        self.label, self.lacks, self.object_fields = label, lacks, []
        if layout != NULL:
            self.data_size = layout.size
            self.result_size = layout.result.size if layout.result != NULL else 0
        self.result_at = sizeof(Head) + padded(self.data_size)
        self.size = self.result_at + padded(self.result_size)
        columns = {name: (format, at) for name, format, at in HEAD}
        if has_task:
            self.task_at = self.size
            columns["task"] = "u8", self.task_at
            self.size += sizeof(uint64_t)
        self.objects_at = self.size
        if label is None:
            for name in "data", "result", "error":
                columns[name] = "O", self.size
                self.size += sizeof(PyObject *)
        if self.result_size:
            may_lack = lacks & NO_RESULT or layout.result.has_optional
            self.add(columns, layout.result.fields, self.result_at, layout.count, may_lack)
        for i in range(layout.count if layout != NULL else 0):
            may_lack = (
                lacks & NO_PAYLOAD
                or lacks & UNKNOWN_FIELD and layout.fields[i].flags & SB_OPTIONAL)
            self.add(columns, &layout.fields[i], sizeof(Head), i, may_lack)
        self.latest = [(None, None)] * len(self.object_fields)
        from numpy import dtype, zeros

        self.zeros = zeros
        formats, offsets = zip(*columns.values())
        self.dtype = dtype(
            {"names": list(columns), "formats": formats, "offsets": offsets, "itemsize": self.size})

    cdef int add(self, dict columns, const Field *field, size_t base, uint32_t index,
                 bint may_lack) except -1:
        name = field.name.decode(errors="backslashreplace")
        while name in columns:
            name += "_"
        if is_number(field) and not may_lack:
            format = FORMATS[field.type]
            format = (format, (field.length,)) if field.length else format
            columns[name] = format, base + field.offset
        else:
            columns[name] = "O", self.size
            self.size += sizeof(PyObject *)
            self.object_fields.append(index)
        return 0

    cdef object read_object(self, size_t place, const Record *record):
        cdef const Layout *layout = self.label.layout
        cdef uint32_t index = self.object_fields[place]
        cdef const Field *field = (
            &layout.fields[index] if index < layout.count else layout.result.fields)
        cdef const char *source = <char *>(record.data if index < layout.count else record.result)
        cdef const char *string = NULL
        if source == NULL:
            return None
        if field.type == SB_STRING and not (field.flags or field.length):
            memcpy(&string, source + field.offset, sizeof(string))
            if string == NULL:
                return None
            encoded, text = <tuple>self.latest[place]
            if encoded is None or strcmp(<bytes>encoded, string):
                text = string.decode(errors="backslashreplace")
                self.latest[place] = <bytes>string, text
            return text
        cdef Memory memory = Memory.__new__(Memory)
        memory.label, memory.at_enter = self.label, record.site == SB_ENTER
        return plain(read_field(memory, field, source))

    cdef int put_objects(self, PyObject **objects, const Record *record) except -1:
        cdef size_t place
        if self.label is None:
            values = [
                <object>record.data if record.data != NULL else None,
                <object>record.result if record.result != NULL else None,
                <object>record.error if record.error != NULL else None,
            ]
        else:
            values = [self.read_object(place, record) for place in range(len(self.object_fields))]
        for value in values:
            Py_INCREF(value)
            objects[0] = <PyObject *>value
            objects += 1
        return 0

    cdef void release(self, char *rows, size_t count) noexcept:
        """Release the objects of those rows."""
        cdef size_t row, at
        for row in range(count if self.objects_at != self.size else 0):
            for at in range(self.objects_at // 8, self.size // 8):
                Py_XDECREF((<PyObject **>(rows + row * self.size))[at])


@cython.final
cdef class Batcher:
    """This holds one registration's rows until their call. They all have one shape."""

    cdef char *rows
    cdef size_t count, capacity
    cdef Shape shape
    cdef dict shapes  # by label or None, and by what the rows lack
    cdef PyObject *label  # of the last row, which `shapes` keeps alive
    cdef Binding *binding  # the same. The queue keeps it until the rows have been delivered.
    cdef bint is_waiting

    def __dealloc__(self):
        PyMem_RawFree(self.rows)

    cdef Shape shape_of(self, Label label, uint32_t lacks, bint has_task):
        """Return the rows' shape.

        Callbacks whose layouts are the same share one, and so share batches.
        """
        cdef Shape shape
        self.shapes = self.shapes or {}
        if (label, lacks) not in self.shapes:
            for shape in set(self.shapes.values()) if label is not None else ():
                if (shape.label is not None and shape.lacks == lacks
                        and same_layout(shape.label.layout, label.layout)):
                    break
            else:
                shape = Shape(label, lacks, has_task)
            self.shapes[label, lacks] = shape
        return self.shapes[label, lacks]

    cdef int reshape(self, Shape shape) except -1:
        """Change to another shape. There must be no rows."""
        if self.rows == NULL or shape.size > BYTES:
            PyMem_RawFree(self.rows)
            self.rows = <char *>PyMem_RawMalloc(max(shape.size, <size_t>BYTES))
        self.shape = shape if self.rows != NULL else None
        self.capacity = max(BYTES // shape.size, <size_t>1)
        if self.rows == NULL:
            raise MemoryError
        return 0

    cdef object take_array(self):
        """Return the rows as an array.

        The array takes over our references. `empty` would be slower to fill object fields.
        """
        array = self.shape.zeros(self.count, self.shape.dtype)
        cdef char *memory = (<Ndarray *>array).data
        self.shape.release(memory, self.count)
        memcpy(memory, self.rows, self.count * self.shape.size)
        self.count = 0
        return array

    cdef void drop_rows(self) noexcept:
        cdef size_t count = self.count
        self.count = 0
        if count:
            self.shape.release(self.rows, count)

    cdef void deliver(self, Frame *frame) noexcept:
        cdef Binding *binding = self.binding
        cdef void *calling = frame.calling
        cdef PyObject *result
        cdef Call call
        if self.count and not load32(&binding.discarded):
            call.cell, call.after = binding.cell, 0
            store_pointer(&frame.calling, binding)
            try:
                array = self.take_array()
            except BaseException as error:
                note_failure(binding, &call, error, False)
            else:
                result = call_with(<PyObject *>binding.user, <PyObject *>array)
                check_result(result, binding, &call, False)
                array = None
            store_pointer(&frame.calling, calling)
            if call.after:
                finish_native(&call)
        self.drop_rows()

    cdef bint prepare_row(self, Binding *binding, const Record *record, uint32_t lacks,
                          Frame *frame) except -1:
        """Get ready for the record's row.

        Return False if the handler that this had to call wants no more.
        """
        cdef Label label = None if record.flags & SB_PYOBJECT else label_of(binding.cell)
        cdef Shape shape = self.shape_of(label, lacks, binding.flags & TASK)
        cdef uint32_t forks = queues.forks
        self.label = NULL
        if shape is not self.shape or self.count == self.capacity:
            self.deliver(frame)
            self.reshape(shape)
        if forks != queues.forks or load32(&binding.discarded):
            return False
        if not self.is_waiting:
            waiting_in(binding.queue).append(self)
            self.is_waiting = True
        self.label = <PyObject *>label
        return True

    cdef int add(self, Binding *binding, const Record *record, Frame *frame) except -1:
        cdef PyObject *label = (
            <PyObject *>None if record.flags & SB_PYOBJECT else binding.cell.label)
        cdef uint32_t lacks = lacks_of(record, binding.cell.layout)
        cdef bint is_alike = label == self.label and label != NULL
        if is_alike and record.site != SB_EXIT:
            lacks |= self.shape.lacks & NO_RESULT  # or each end of a span would begin a batch
        if not is_alike or lacks != self.shape.lacks or self.count == self.capacity:
            if not self.prepare_row(binding, record, lacks, frame):
                return 0
        cdef Shape shape = self.shape
        cdef char *row = self.rows + self.count * shape.size
        put_numbers(row, record, binding.cell.id, shape.data_size, shape.result_size)
        if shape.task_at:
            (<uint64_t *>(row + shape.task_at))[0] = task_of(record, record.size)[0]
        if shape.objects_at != shape.size:
            shape.put_objects(<PyObject **>(row + shape.objects_at), record)
        self.binding = binding
        self.count += 1
        return 0


cdef inline void put_numbers(char *row, const Record *record, uint32_t id, size_t data_size,
                             size_t result_size) noexcept:
    cdef Cursor cursor = Cursor(row + sizeof(Head), row + sizeof(Head) + padded(data_size))
    (<Head *>row)[0] = Head(record.time_ns, record.correlation, record.thread, id, record.site)
    if likely(record.data != NULL):
        take(&cursor, record.data, data_size)
    else:
        memset(cursor.at, 0, data_size)
    if result_size and record.result != NULL:
        memcpy(cursor.end, record.result, result_size)
    elif result_size:
        memset(cursor.end, 0, result_size)


cdef size_t add_run(Binding *binding, uint64_t position, uint64_t end, size_t *count) noexcept:
    """Add the records from there on that go where the last went, and need nothing else done.

    Gives their bytes. This is what keeps up with an emitter that does nothing but emit.
    """
    cdef Batcher batcher = (<Target>binding.origin.target).batcher
    if (batcher is None or batcher.binding != binding or batcher.label != binding.cell.label
            or batcher.label == NULL or batcher.shape.objects_at != batcher.shape.size
            or batcher.shape.lacks or load32(&binding.discarded)):
        return 0
    cdef size_t size = batcher.shape.size, data_size = batcher.shape.data_size
    cdef size_t result_size = batcher.shape.result_size
    cdef char *row = batcher.rows + batcher.count * size
    cdef char *last_row = batcher.rows + batcher.capacity * size
    cdef char *first = <char *>record_at(&binding.queue.ring, position)
    cdef char *last = first + min(end - position, CAPACITY - position % CAPACITY)
    cdef Record *record = <Record *>first
    cdef uint32_t id = binding.cell.id
    cdef const Layout *layout = binding.cell.layout
    while (<char *>record < last and row != last_row and load32(&record.size)
           and record.count == 1 and record.recipients[0] == binding and not record.flags
           and not lacks_of(record, layout)):
        prefetch_write(<char *>record + 4096)
        prefetch_write(<char *>record + 4160)
        put_numbers(row, record, id, data_size, result_size)
        row += size
        record = <Record *>(<char *>record + record.size)
    cdef size_t added = (row - batcher.rows) // size - batcher.count
    batcher.count += added
    count[0] += added
    return <char *>record - first


cdef void add_to_batch(Binding *binding, const Record *record, Frame *frame) noexcept:
    cdef Call call
    try:
        if unlikely((<Target>binding.origin.target).batcher is None):
            (<Target>binding.origin.target).batcher = Batcher()
        (<Batcher>(<Target>binding.origin.target).batcher).add(binding, record, frame)
    except BaseException as error:
        call.cell, call.after = binding.cell, 0
        note_failure(binding, &call, error, False)


cdef list waiting_in(Queue *queue):
    """Return the batchers that have rows, or had since the last `deliver_batches`."""
    if queue.batchers == NULL:
        batchers = []
        Py_INCREF(batchers)
        store_pointer(<void **>&queue.batchers, <void *>batchers)
    return <list>queue.batchers


cdef bint has_batches(const Queue *queue) noexcept:
    return queue.batchers != NULL and len(<list>queue.batchers) != 0


cdef size_t count_waiting_rows(const Queue *queue) noexcept:
    cdef size_t count = 0
    cdef Batcher batcher
    for batcher in list(<list>queue.batchers) if has_batches(queue) else ():
        count += batcher.count
    return count


cdef void deliver_batches(Queue *queue, Frame *frame) noexcept:
    cdef uint32_t forks = queues.forks
    cdef Batcher batcher
    for batcher in waiting_in(queue):
        if forks == queues.forks and not load32(&queues.is_stopped):
            batcher.deliver(frame)
    if forks == queues.forks:
        forget_batches(queue)


cdef void forget_batches(Queue *queue) noexcept:
    """Drop the rows that a forked child has inherited, since they are the parent's to deliver."""
    cdef Batcher batcher
    for batcher in waiting_in(queue):
        batcher.drop_rows()
        batcher.is_waiting, batcher.label = False, NULL
    waiting_in(queue).clear()
