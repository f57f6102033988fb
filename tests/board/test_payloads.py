import ctypes
from ctypes import POINTER, Structure, c_char_p, c_int, c_void_p, pointer

import pytest

from switchboard import (
    ALL,
    ArgumentTypeError,
    ArgumentValueError,
    ExpiredEventError,
    LimitError,
    Site,
    UnknownNameError,
)


def structure(*fields, base=Structure, **attributes):
    return type("Payload", (base,), {**attributes, "_fields_": list(fields)})


Point = structure(("x", ctypes.c_short), ("label", c_char_p))
Either = structure(("number", ctypes.c_long), ("text", c_char_p), base=ctypes.Union)


class Header(Structure):
    _fields_ = [("small", ctypes.c_int8), ("big", ctypes.c_uint64)]


class Everything(Header):
    _fields_ = [
        ("flag", ctypes.c_bool),
        ("low", c_int, 3),
        ("high", ctypes.c_uint, 5),
        ("single", ctypes.c_float),
        ("real", ctypes.c_double),
        ("text", c_char_p),
        ("missing", c_char_p),
        ("tag", ctypes.c_char * 4),
        ("grid", c_int * 3),
        ("point", Point),
        ("either", Either),
        ("opaque", POINTER(c_int)),
        ("null", c_void_p),
        ("count", c_int),
        ("points", POINTER(Point)),
        ("capped", POINTER(c_int)),
        ("pair", POINTER(c_int)),
        ("status", POINTER(c_int)),
    ]
    _arrays_ = {"points": "count", "capped": ("count", 1), "pair": 2}
    _outputs_ = ["status"]
    _result_ = c_char_p


EXPECTED = {
    "small": -3,
    "big": 2**64 - 1,
    "flag": True,
    "low": -2,
    "high": 17,
    "single": 1.5,
    "real": -0.25,
    "text": "größe \\xff",
    "missing": None,
    "tag": "full",
    "grid": (1, 2, 3),
    "point": {"x": -1, "label": "inner"},
    "either": {"number": 8, "text": 8},
    "opaque": 16,
    "null": 0,
    "count": 2,
    "points": ({"x": 1, "label": "a"}, {"x": 2, "label": None}),
    "capped": (4,),
    "pair": (4, 5),
}


@pytest.fixture
def call(board, native):
    """Run one span with every kind of field, and then overwrite the emitter's memory."""
    board.add_domain("c", ["call", "bare"], layouts={"call": Everything})

    def call():
        text = ctypes.create_string_buffer("größe ".encode() + b"\xff")
        points, pair, status = (Point * 2)((1, b"a"), (2, None)), (c_int * 2)(4, 5), c_int(99)
        payload = Everything(
            *(-3, 2**64 - 1, True, -2, 17, 1.5, -0.25, ctypes.cast(text, c_char_p), None, b"full"),
            *((1, 2, 3), Point(-1, b"inner"), Either(8), ctypes.cast(16, POINTER(c_int)), None),
            *(2, points, pair, pair, pointer(status)),
        )
        span = native.enter(native.find(board, "c", "call"), payload)
        status.value = 7
        native.exit(span, c_char_p(b"done"))
        for memory in (payload, text, points, pair, status):
            ctypes.memset(ctypes.byref(memory), 0x55, ctypes.sizeof(memory))
        assert board.flush() and board.stats().errors == 0

    return call


BOTH_ENDS = [({**EXPECTED, "status": None}, None), ({**EXPECTED, "status": 7}, "done")]


@pytest.mark.parametrize("queued", [False, True])
def test_handlers_see_fields_by_name_and_outputs_at_the_exit(board, call, queued):
    seen = []
    board.register("c", ALL, lambda e: seen.append((e.data._asdict(), e.result)), queued=queued)
    call()
    assert seen == BOTH_ENDS


@pytest.mark.parametrize(("queued", "copied"), [(False, True), (True, True), (True, False)])
def test_a_copy_or_a_queued_event_outlives_the_callback(board, call, queued, copied):
    seen = []
    board.register("c", ALL, lambda e: seen.append(e.copy() if copied else e), queued=queued)
    call()
    board.remove_domain("c")
    assert [(event.data._asdict(), event.result) for event in seen] == BOTH_ENDS
    assert "points=(Payload(x=1, label='a')," in repr(seen[0].data)


def test_views_of_the_emitters_memory_expire(board, call):
    events, views = [], []
    board.register("c", ALL, lambda event: views.append((event.data, event.data.points[0])))
    board.register("c", ALL, events.append)
    call()
    (payload, point), event = views[1], events[1]
    for read in (lambda: payload.text, lambda: point.x, lambda: event.data, event.copy):
        with pytest.raises(ExpiredEventError, match=r"c\.call.*event\.copy\(\)"):
            read()
    assert (event.name, event.site, repr(payload)) == ("call", Site.EXIT, "Payload(<expired>)")


def test_an_unknown_field_lists_the_real_ones(board, call):
    seen = []
    board.register("c", ALL, seen.append, queued=True)
    call()
    with pytest.raises(AttributeError, match="no field 'txet'; it has: small, big"):
        _ = seen[0].data.txet
    assert "points" in dir(seen[0].data)


def test_without_a_layout_it_is_an_address_inline_and_none_queued(board, call, native):
    seen, payload = [], c_int()
    board.register("c", ALL, lambda event: seen.append(event.data), queued=True)
    board.register("c", ALL, lambda event: seen.append((event.data, event.copy().data)))
    native.emit(native.find(board, "c", "bare"), payload)
    assert board.flush() and set(seen) == {None, (ctypes.addressof(payload), None)}


@pytest.mark.parametrize("queued", [False, True])
def test_null_data_and_python_objects_pass_a_layout_by(board, call, native, queued):
    seen = []
    board.register("c", ALL, lambda event: seen.append(event.data), queued=queued)
    native.emit(native.find(board, "c", "call"))
    board.domain("c")["call"].emit("an object")
    assert board.flush() and seen == [None, "an object"]


def test_a_packed_structure_and_a_negative_count(board, native):
    fields = ("count", ctypes.c_int8), ("items", POINTER(c_int)), ("text", c_char_p)
    Packed = structure(*fields, _pack_=1, _layout_="ms", _arrays_={"items": "count"})
    seen = []
    board.add_domain("c", []).add("call", layout=Packed)
    board.register("c", ALL, lambda event: seen.append(event.data._asdict()), queued=True)
    native.emit(native.find(board, "c", "call"), Packed(-1, pointer(c_int()), b"x"))
    assert board.flush() and seen == [{"count": -1, "items": (), "text": "x"}]


def nested(levels):
    return structure(("inner", nested(levels - 1) if levels > 1 else c_int))


def wide(fields):
    return structure(*((f"f{number}", c_int) for number in range(fields)))


def test_layouts_up_to_the_limits_are_accepted(board):
    layouts = {0: nested(8), 1: wide(4096), 2: structure(("a", ctypes.c_char * (1 << 20)))}
    assert len(board.add_domain("c", ["deep", "wide", "large"], layouts=layouts)) == 3


@pytest.mark.parametrize(
    ("layouts", "error", "cause"),
    [
        ([Point], ArgumentTypeError, "must be a dict"),
        ({"cal": Point}, UnknownNameError, "did you mean 'call'"),
        ({"call": c_int}, ArgumentTypeError, "ctypes.Structure class"),
        ({"call": structure(("a", ctypes.c_longdouble))}, ArgumentTypeError, "'a'"),
        ({0: structure(("a", c_int), base=ctypes.BigEndianStructure)}, ArgumentTypeError, "'a'"),
        ({"call": structure(("a", c_int), _outputs_=["b"])}, ArgumentValueError, "no field 'b'"),
        ({"call": structure(("a", c_int), _outputs_=["a"])}, ArgumentTypeError, "POINTER"),
        ({0: structure(("a", POINTER(c_int)), _arrays_={"a": "n"})}, ArgumentValueError, "'n'"),
        ({"call": nested(9)}, LimitError, "8 levels"),
        ({"call": wide(4097)}, LimitError, "4096 fields"),
        ({"call": structure(("a", ctypes.c_char * (1 << 33)))}, LimitError, "bytes"),
    ],
)
def test_a_bad_layout_changes_nothing(board, layouts, error, cause):
    with pytest.raises(error, match=cause):
        board.add_domain("c", ["call"], layouts=layouts)
    assert board.domains == ()
