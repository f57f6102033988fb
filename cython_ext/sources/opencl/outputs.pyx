"""Handlers of a call's exit see only the outputs that were written, and never stale memory."""

from libc.stdlib cimport calloc, free
from libc.string cimport memcpy

from ..shared.calls cimport sb
from .cl cimport SB_clSVMFree
from .state cimport RUNTIME_CALLBACKS, returned_handle, returned_status


cdef enum:
    MAX_WORDS = 16  # of a function's arguments


cdef struct Outputs:
    uint32_t size  # of the arguments
    uint32_t words  # a bit for each that points to an output which a failed call need not write
    uint32_t listing  # the word of an array of handles, between its room and its count; or 0
    uint32_t room  # the offset of that room
    bint returns_handle


cdef Outputs outputs[RUNTIME_CALLBACKS]


def set_outputs(uint32_t id, uint32_t size, uint32_t words, uint32_t listing, uint32_t room,
                bint returns_handle):
    if id >= RUNTIME_CALLBACKS or size > 8 * MAX_WORDS:
        raise ValueError(f"function {id} has too high an id, or too many arguments")
    outputs[id] = Outputs(size, words, listing, room, returns_handle)


cdef uint32_t *ask_for_count(sb_cl_call *call, uint32_t *room) noexcept nogil:
    """Return where a function that lists handles will say how many there are, or NULL.

    If the program does not ask for that, the call is given `room`.
    """
    cdef uint32_t listing = outputs[call.id].listing
    cdef void **words = <void **>call.args
    if not listing or words[listing] == NULL:
        return NULL
    if words[listing + 1] == NULL:
        words[listing + 1] = room
    return <uint32_t *>words[listing + 1]


cdef void exit_call(sb_cl_call *call, sb_span *span, uint32_t *count, bint is_ours) noexcept nogil:
    """End the call's span, with the outputs that it wrote.

    `count` is from `ask_for_count`, and `is_ours` says whether that was the room given to it.
    """
    cdef Outputs declared = outputs[call.id]
    cdef const void *copy[MAX_WORDS]
    cdef void *listed = NULL
    cdef uint32_t at, room
    if is_ours:
        (<void **>call.args)[declared.listing + 1] = NULL
    memcpy(copy, call.args, declared.size)
    if not returned_handle(call) if declared.returns_handle else returned_status(call) != 0:
        for at in range(MAX_WORDS):
            if declared.words >> at & 1 and copy[at] != NULL:
                copy[at] = sb.unwritten
    elif count != NULL:
        room = (<const uint32_t *>(<const char *>call.args + declared.room))[0]
        if count[0] < room:  # the rest of the array shows as null handles
            listed = calloc(room, sizeof(void *))
            if listed != NULL:
                memcpy(listed, copy[declared.listing], count[0] * sizeof(void *))
                copy[declared.listing] = listed
            else:
                copy[declared.listing] = sb.unwritten
    sb.exit_from(span, copy, call.result if call.id != SB_clSVMFree else NULL, NULL)
    free(listed)
