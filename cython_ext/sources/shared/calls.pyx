"""Sources call the board through this module, which also keeps the call behind a `device` span.

A source's Python reads and edits that call for the tools, inside a handler of the span.
"""

from libc.stdint cimport uintptr_t
from switchboard_api cimport sb_import

from ...platform.machine cimport (
    pthread_getspecific, pthread_key_create, pthread_key_t, pthread_setspecific,
)

cdef pthread_key_t key


cdef int import_table() except -1:
    global sb
    if sb.size == 0:
        sb = sb_import()[0]
    return 0


cdef const CurrentCall *current_call() noexcept nogil:
    return <const CurrentCall *>pthread_getspecific(key)


cdef void *set_current_call(void *call) noexcept nogil:
    """Set the call while handlers run, and return the earlier one, to be set again afterwards."""
    cdef void *outer = pthread_getspecific(key)
    pthread_setspecific(key, call)
    return outer


def call():
    """Return the current call's id, arguments' address, table's address and symbol, or None."""
    cdef const CurrentCall *current = current_call()
    if current == NULL:
        return None
    symbol = current.symbol.decode(errors="replace") if current.symbol != NULL else None
    return current.id, <uintptr_t>current.args, <uintptr_t>current.runtime, symbol


def refuse(int32_t status):
    (<CurrentCall *>current_call()).refusal = status


if pthread_key_create(&key, NULL) != 0:
    raise ImportError("the device domain needs a pthread key, and this process has none left")
