"""Several sources feed the neutral `device` domain. Its payloads are those of switchboard.h."""

from ctypes import Structure, c_bool, c_char_p, c_int32, c_uint64

_ORIGIN = [(name, c_uint64) for name in ("device", "context", "external_id")]


class _Launch(Structure):
    _fields_ = [
        ("runtime", c_char_p),
        ("kernel", c_char_p),
        ("index", c_uint64),
        ("grid", c_uint64 * 3),
        ("block", c_uint64 * 3),
        ("shared", c_uint64),
        ("stream", c_uint64),
        ("function", c_uint64),
        *((name, c_bool) for name in ("auto_block", "graph", "captured")),
        *_ORIGIN,
    ]
    _result_ = c_int32


class _Copy(Structure):
    _fields_ = [
        ("runtime", c_char_p),
        *((name, c_uint64) for name in ("bytes", "source", "destination", "stream")),
        *(
            (name, c_bool)
            for name in ("from_device", "to_device", "blocking", "unified", "captured")
        ),
        *_ORIGIN,
    ]
    _optional_ = ("bytes",)
    _result_ = c_int32


class _Fill(Structure):
    _fields_ = [
        ("runtime", c_char_p),
        *((name, c_uint64) for name in ("bytes", "destination", "stream")),
        ("captured", c_bool),
        *_ORIGIN,
    ]
    _optional_ = ("bytes",)
    _result_ = c_int32


class _Memory(Structure):
    _fields_ = [
        ("runtime", c_char_p),
        *((name, c_uint64) for name in ("address", "bytes", "context")),
    ]
    _optional_ = ("bytes",)
    _result_ = c_int32


class _Sync(Structure):
    _fields_ = [("runtime", c_char_p), ("stream", c_uint64)]
    _result_ = c_int32


class _Context(Structure):
    _fields_ = [("runtime", c_char_p), ("context", c_uint64)]


class _Module(Structure):
    _fields_ = [("runtime", c_char_p), ("module", c_uint64), ("context", c_uint64)]


class _Completed(Structure):
    _fields_ = [
        ("runtime", c_char_p),
        ("kernel", c_char_p),
        *((name, c_uint64) for name in ("start_ns", "end_ns", "stream", "bytes")),
        *_ORIGIN,
        *((name, c_uint64 * 3) for name in ("grid", "block")),
        *((name, c_uint64) for name in ("grid_id", "graph_id", "node_id")),
        ("fill", c_bool),
    ]
    _optional_ = ("bytes",)


LAYOUTS: dict[str, type[Structure]] = {
    "launch": _Launch,
    "copy": _Copy,
    "alloc": _Memory,
    "free": _Memory,
    "sync": _Sync,
    "context_created": _Context,
    "context_destroyed": _Context,
    "module_loaded": _Module,
    "module_unloaded": _Module,
    "completed": _Completed,
    "fill": _Fill,
}
ALWAYS = LAYOUTS.keys() - {"launch", "copy", "fill", "sync"}
