"""This function for `gc.callbacks` is native, as one in Python could swallow a signal's error."""

from libc.stdint cimport uint64_t
from switchboard_api cimport sb_callback, sb_span

from ..shared.calls cimport address_of, import_table, sb

cdef sb_callback *generations[3]
cdef sb_span span  # collections do not overlap


def on_phase(str phase, dict info):
    cdef uint64_t collected = info["collected"]
    if phase == "start":
        sb.abandon(&span)  # if the last one's end came while nobody listened
        sb.enter(generations[min(<unsigned int>info["generation"], 2)], NULL, &span)
    else:
        sb.exit(&span, &collected)


def install(domain):
    import_table()
    for number in range(3):
        generations[<int>number] = address_of(domain[number])
