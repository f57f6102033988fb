"""Native events that the journal keeps in one word come back as they were emitted."""

import ctypes
import json
import random
import threading
import time

import pytest

import switchboard
from switchboard.tools.trace import record


def payload_type(size):
    return type("Bytes", (ctypes.Structure,), {"_fields_": [("value", ctypes.c_uint8 * size)]})


# On both sides of each size at which the recorder takes another way. With 0 there is no payload.
TYPES = {f"size{size}": size and payload_type(size) for size in (0, 1, 15, 16, 32, 33, 56, 57)}


class Program:
    """Emits events, and notes what a trace should say of each."""

    def __init__(self, native, domain):
        board = switchboard.default()
        board.add_domain(domain, list(TYPES), layouts={k: v for k, v in TYPES.items() if v})
        self.native, self.domain, self.random = native, domain, random.Random(1)
        self.callbacks = {name: native.find(board, domain, name) for name in TYPES}
        self.expected = []

    def begin(self, name, is_span=True):
        kind = TYPES[name]
        data = kind.from_buffer_copy(self.random.randbytes(ctypes.sizeof(kind))) if kind else None
        note = {"name": name, "thread": threading.get_native_id(), "is_span": is_span}
        note |= {"value": data and list(data.value), "data": data, "earliest": time.monotonic_ns()}
        emit = self.native.enter if is_span else self.native.emit
        note["span"], note["latest"] = emit(self.callbacks[name], data), time.monotonic_ns()
        self.expected.append(note)
        return note

    def end(self, note):
        note["earliest end"] = time.monotonic_ns()
        self.native.exit(note["span"])
        note["latest end"] = time.monotonic_ns()

    def events(self, path):
        events = json.loads(path.read_text())["traceEvents"]
        return sorted((e for e in events if e.get("cat") == self.domain), key=lambda e: e["ts"])


def on_a_thread(function, *arguments):
    thread = threading.Thread(target=function, args=arguments)
    thread.start()
    thread.join()


def check(events, expected):
    """Times are compared as differences, to within the clock's error of a microsecond."""
    assert [
        (e["name"], e.get("thread", e["tid"]), e["ph"] == "X", e["args"].get("value"))
        for e in events
    ] == [(note["name"], note["thread"], note["is_span"], note["value"]) for note in expected]
    for event, note in zip(events, expected, strict=True):
        since = 1000 * (event["ts"] - events[0]["ts"])
        assert note["earliest"] - expected[0]["latest"] - 1000 <= since
        assert since <= note["latest"] - expected[0]["earliest"] + 1000
        if "latest end" in note:
            assert note["earliest end"] - note["latest"] - 1000 <= 1000 * event["dur"]
            assert 1000 * event["dur"] <= note["latest end"] - note["earliest"] + 1000
        assert event["args"].get("unfinished", False) == (
            note["is_span"] and "latest end" not in note
        )


@pytest.mark.parametrize("stacks", [False, True])
def test_a_random_program_on_threads_that_come_and_go(native, tmp_path, stacks):
    program, waiting = Program(native, f"random_briefs_{stacks}"), []

    def work():
        for _ in range(3000):
            choice = program.random.random()
            if choice < 0.002:
                time.sleep(0.002)  # which is further than a base reaches
            elif choice < 0.4 and waiting:
                program.end(waiting.pop(program.random.choice([-1, -1, -1, 0])))
            elif choice < 0.8:
                waiting.append(program.begin(program.random.choice(list(TYPES))))
            else:
                program.begin(program.random.choice(list(TYPES)), is_span=False)

    with record(tmp_path / "run.json", sources=["nvtx"], events=[program.domain], stacks=stacks):
        for _ in range(3):
            on_a_thread(work)
    check(program.events(tmp_path / "run.json"), program.expected)


@pytest.mark.parametrize("stacks", [False, True])
def test_open_calls_outlast_a_rings_laps_unless_another_thread_ended_them(native, tmp_path, stacks):
    program, path = Program(native, f"carried_briefs_{stacks}"), tmp_path / "run.json"
    with record(path, sources=["nvtx"], events=[program.domain], ring="1M", stacks=stacks):
        program.begin("size0", is_span=False)
        kept = []
        for name in [*TYPES][1:] * 2:
            kept.append(program.begin(name))
            time.sleep(0.002)  # so that each has a base of its own
        on_a_thread(program.end, program.begin("size16"))
        native.lib.span_many_times(program.callbacks["size0"], 120_000)
        for note in kept[::2]:
            program.end(note)
    events = program.events(path)
    assert sum(event["name"] == "size0" for event in events) < 120_000
    check([event for event in events if event["name"] != "size0"], kept)
