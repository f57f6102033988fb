"""The runtime's own call, for the tools that act inside a handler of a `device` span."""

from libc.stdint cimport uintptr_t

from ..machine cimport pthread_getspecific, pthread_key_create, pthread_key_t, pthread_setspecific


cdef pthread_key_t key


cdef const Underway *current() noexcept nogil:
    return <const Underway *>pthread_getspecific(key)


cdef void *show(void *call) noexcept nogil:
    """For as long as handlers run. Afterwards, show what this returns."""
    cdef void *outer = pthread_getspecific(key)
    pthread_setspecific(key, call)
    return outer


def call():
    """The function's id, its arguments' address, the table's and the symbol; or None."""
    cdef const Underway *shown = current()
    if shown == NULL:
        return None
    symbol = shown.symbol.decode(errors="replace") if shown.symbol != NULL else None
    return shown.id, <uintptr_t>shown.args, <uintptr_t>shown.runtime, symbol


def refuse(int32_t status):
    (<Underway *>current()).refusal = status


if pthread_key_create(&key, NULL) != 0:
    raise ImportError("the device domain needs a pthread key, and this process has none left")
