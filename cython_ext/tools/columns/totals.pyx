"""This module adds up a batch's events."""

from libc.stdint cimport int64_t, uint32_t, uint64_t, uint8_t
from libc.string cimport memcmp, memset

from .batch cimport COUNTER, INSTANT, SPAN, Batch, Columns
from .buffers cimport Buffer, Keys, Slice, key_of, room


cdef struct Key:
    uint32_t first, second, domain, name, kind, operator_name


cdef struct Sum:  # in two halves, so that no time in a file can overflow it
    int64_t high, low


cdef struct Totals:
    Sum total, self_time, bytes
    int64_t worst
    uint64_t count, failed, unfinished


cdef inline void add(Sum *sum, int64_t value) noexcept:
    sum.high += value >> 32
    sum.low += <uint32_t>value


cdef object whole(Sum sum):
    return (<object>sum.high << 32) + sum.low


cdef const uint32_t *column_of(Batch batch, name) except? NULL:
    if name is None:
        return NULL
    return <const uint32_t *><char *><bytearray>batch.columns[name]


def add_up(Batch batch not None, first, second):
    """Add up the rows by domain, name, clock and up to two named columns of four bytes.

    Each item is those two values, the domain's and name's ids, the kind (SPAN for an instant too)
    and the operator's id; and then the count, the total, self and worst times, the bytes, and how
    many failed and never finished. A counter's worst is its highest value. A span inside one of the
    same name adds no count, total or bytes, except by path, where it has a row of its own.
    """
    cdef const Columns *rows = &batch.rows
    cdef const uint32_t *firsts = column_of(batch, first)
    cdef const uint32_t *seconds = column_of(batch, second)
    cdef Keys keys = Keys()
    cdef Buffer table = Buffer()
    cdef Totals *totals = NULL
    cdef Key key, last
    cdef size_t at, id
    cdef bint is_by_path = first == "path"
    for at in range(batch.count):
        key = Key(firsts[at] if firsts != NULL else 0, seconds[at] if seconds != NULL else 0,
                  rows.domain[at], rows.name[at],
                  <uint8_t>SPAN if rows.kind[at] == INSTANT else rows.kind[at],
                  rows.operator_name[at])
        if totals == NULL or memcmp(&key, &last, sizeof(Key)):
            last = key
            id = keys.add(Slice(<const char *>&key, sizeof(Key))) - 1
            if id * sizeof(Totals) == table.size:
                memset(room(table, sizeof(Totals)), 0, sizeof(Totals))
                table.size += sizeof(Totals)
            totals = <Totals *>table.data + id
        if is_by_path or not rows.repeated[at]:
            totals.count += 1
            add(&totals.total, rows.duration[at])
            add(&totals.bytes, rows.bytes[at])
        add(&totals.self_time, rows.self_time[at])
        totals.worst = max(totals.worst,
                           rows.bytes[at] if key.kind == COUNTER else rows.duration[at])
        totals.failed += rows.failed[at]
        totals.unfinished += rows.unfinished[at]
    found = []
    for id in range(1, keys.count):
        key = (<const Key *>key_of(keys, id).at)[0]
        totals = <Totals *>table.data + id - 1
        found.append((
            (<int>key.first, <int>key.second, key.domain, key.name, key.kind, key.operator_name),
            (totals.count, whole(totals.total), whole(totals.self_time), totals.worst,
             whole(totals.bytes), totals.failed, totals.unfinished),
        ))
    return found
