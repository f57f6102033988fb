"""This module shows the default board to the whole process, so that the process has only one.

A process may hold two copies of switchboard: that of its own Python, and that of the private Python
which libswitchboard.so starts. Each exports `sb_copy`, which switchboard.h looks for.
"""

from libc.stdint cimport uint32_t
from switchboard_api cimport sb_api

from ..platform.machine cimport load32, store32, store_pointer
from .capi cimport api

from switchboard._base.errors import StateError

from ..platform import zone_libraries
from .capi import table_for


cdef extern from "switchboard.h" nogil:
    """
    __attribute__((visibility("default"))) sb_copy_ sb_copy;
    """
    ctypedef struct Copy "sb_copy_":
        const sb_api *api
        uint32_t is_guest
    Copy this_copy "sb_copy"
    const sb_api *find_table "sb_find_table_"(bint or_guest)


def set_guest(bint is_guest):
    """Say whether only a command wants this copy's board. The program may then make its own."""
    store32(&this_copy.is_guest, is_guest)


def publish(default):
    """Let C find that board, or raise `StateError` if the program already has another."""
    cdef const sb_api *earlier
    with nogil:
        earlier = find_table(False)
    if earlier != NULL and earlier != &api and not load32(&this_copy.is_guest):
        raise StateError(
            "this process already has its board, which sb_start made before this Python could: "
            "start Python, with switchboard on its path, before the first call of sb_start")
    table_for(default)
    store_pointer(<void **>&this_copy.api, &api)
    zone_libraries.announce_board()
