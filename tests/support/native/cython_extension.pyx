# cython: language_level=3
"""An emitter and a handler that use switchboard_api.pxd."""

from switchboard_api cimport SB_EXIT, sb_active, sb_api, sb_callback, sb_event, sb_import, sb_span


cdef const sb_api *sb = sb_import()


cdef api void add_results(const sb_event *event, void *total) noexcept nogil:
    if event.site == SB_EXIT:
        (<long *>total)[0] += (<const long *>event.result)[0]


def run(board, long count):
    cdef sb_callback *query = sb.find(sb.board_of(<void *>board), "db", "query")
    cdef sb_span span
    cdef long number
    with nogil:
        for number in range(count):
            if sb_active(query):
                sb.enter(query, NULL, &span)
                sb.exit(&span, &number)
