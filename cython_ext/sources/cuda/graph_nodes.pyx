"""The instants of `device.graph.node` say which captured call each node of a graph comes from.

The record of a graph's kernel has the id of its node. That node is a clone, made when the graph was
instantiated, of the one that the capture made. NVIDIA's sample cuda_graphs_trace shows the way.
"""

from switchboard_api cimport sb_active, sb_callback, sb_origin

from ..shared.calls cimport address_of, import_table, sb
from . cimport cupti
from .maps cimport CAPTURED, map_get, map_put


cdef struct Node:  # as in sources/cuda/_work_domains.py
    const char *runtime
    uint64_t node_id


cdef int (*get_node_id)(uint64_t node, uint64_t *id) noexcept nogil
cdef sb_callback *cell = NULL


def install(callback):
    global cell
    cupti.look_up(&get_node_id, [b"cuptiGetGraphNodeId"], True)
    import_table()
    cell = address_of(callback)


cdef uint64_t id_of(uint64_t node) noexcept nogil:
    """Return CUPTI's id for the node, or 0 if it has none or nobody listens."""
    cdef uint64_t id = 0
    return id if sb_active(cell) and get_node_id(node, &id) == 0 else 0


cdef void add_node(uint64_t id, uint32_t correlation) noexcept nogil:
    cdef Node node = Node("cuda", id)
    cdef sb_origin origin = sb_origin(correlation, NULL, 0)
    if id and correlation:
        map_put(CAPTURED, id, correlation)
        sb.emit_from(cell, &node, &origin)


cdef void clone_node(uint64_t node, uint64_t original) noexcept nogil:
    add_node(id_of(node), map_get(CAPTURED, id_of(original)))


cdef void remove_node(uint64_t node) noexcept nogil:
    map_put(CAPTURED, id_of(node), 0)
