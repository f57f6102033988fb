"""These two domains add to `device`: where a graph's work comes from, and which work is stuck."""

from ctypes import Structure, c_bool, c_char_p, c_uint64

GRAPH, STALL = "device.graph", "device.stall"


class Node(Structure):
    _fields_ = [("runtime", c_char_p), ("node_id", c_uint64)]


class Question(Structure):
    _fields_ = [("stalled_ns", c_uint64), ("reveal", c_bool)]


class Unfinished(Structure):
    _fields_ = [("runtime", c_char_p), ("kernel", c_char_p), ("stream", c_uint64)]


LAYOUTS: dict[str, dict[str, type[Structure]]] = {
    GRAPH: {"node": Node},
    STALL: {"question": Question, "unfinished": Unfinished},
}
