"""The rows of docs/reference/limits.md for the tracer and its files, at and just past each."""

import gzip
import json
import textwrap

import pytest
from support.capped import command_capped

pytestmark = pytest.mark.slow

FIRST = '{"name":"switchboard_format","ph":"M","args":{"format":1,"lost":0}}'
PRELUDE = """\
import ctypes, sys, switchboard
board = switchboard.default()
query = board.add_domain("db", ["query"])["query"]
"""


@pytest.fixture
def traced(tmp_path):
    """Gives the `args` of the program's instants, once `report` has read the trace too."""

    def traced(source, *options, arguments=(), domain="db"):
        program, output = tmp_path / "app.py", tmp_path / "run.json"
        program.write_text(PRELUDE + textwrap.dedent(source))
        options = "-o", output, "--source", "nvtx", "--events", domain, *options
        command_capped("trace", *options, program, *arguments)
        events = [
            e["args"] for e in json.loads(output.read_text())["traceEvents"] if e["ph"] == "i"
        ]
        assert sum(row["count"] for row in rows(output)) == len(events)
        return events

    return traced


def rows(path, **caps):
    return json.loads(command_capped("report", "--format", "json", path, **caps).stdout)["rows"]


def instant(name, arguments="{}"):
    return f'{{"name":"{name}","cat":"db","ph":"i","args":{arguments}}}'


def save(folder, *events):
    (path := folder / "t.json").write_text('{"traceEvents":[' + ",\n".join([FIRST, *events]) + "]}")
    return path


def test_a_python_object(traced):
    events = traced("""
        for data in "x" * 200, "x" * 201, [0] * 16, [0] * 17, [[[0]]], [[[[0]]]]:
            query.emit(data)
        for items in 1, 2:
            query.emit([[["x" * 200] * 16] * 16] * items)
    """)
    expected = ["x" * 200, "x" * 200, [0] * 16, [0] * 16, [[[0]]], [[["..."]]]]
    assert [event["data"] for event in events] == [*expected, [[["x" * 200] * 16] * 16], "..."]


def test_the_json_of_a_python_event(traced):
    events = traced("""
        import json
        def of_size(size):
            data = [[["x" * 200] * 16] * 9, [["x" * 200] * 16] * 9, ["x" * 200] * 5, ""]
            data[-1] = "x" * (size - len(json.dumps({"data": data})))
            assert 0 < len(data[-1]) <= 200, len(data[-1])
            return data
        query.emit(of_size(59_999))
        query.emit(of_size(60_000))
    """)
    assert [len(json.dumps(event)) for event in events] == [59_999, len('{"data": "..."}')]


def test_a_native_event(traced, native):
    source = """
        from support import Native
        class Text(ctypes.Structure):
            _fields_ = [("number", ctypes.c_long), ("text", ctypes.c_char_p)]
        board.domain("db").add("text", layout=Text)
        native, longest = Native(sys.argv[1]), (128 << 10) - 32 - ctypes.sizeof(Text) - 1
        for size in longest, longest + 1, 100 << 20:
            native.emit(native.find(board, "db", "text"), Text(size, b"x" * size))
    """
    fits, past, far_past = traced(source, arguments=[native.path])
    assert fits["text"] == "x" * fits["number"]
    assert past == {"number": fits["number"] + 1, "text": None} and far_past["text"] is None


def test_frames_in_a_stack(traced):
    source = """
        descend = lambda n: descend(n - 1) if n else query.emit()
        for frames in 47, 48, 49:
            descend(frames - 2)
    """
    assert [len(event["stack"]) for event in traced(source, "--stacks")] == [47, 48, 48]


def test_report_reads_the_extremes_that_trace_writes(traced):
    extremes = [2**64 - 1, -(2**63), "caf\udce9.bin", 5e-324]
    assert traced(f"query.emit({extremes!r})") == [{"data": extremes}]


def test_a_domain_may_have_the_name_of_the_tracers_own_category(traced):
    source = 'board.add_domain("switchboard", ["tick"])["tick"].emit(1)'
    assert traced(source, domain="switchboard") == [{"data": 1}]


def test_one_event_in_a_file(tmp_path):
    def of_size(size):
        return save(tmp_path, instant("a", '{"a":"%s"}' % ("x" * (size - len(instant("a")) - 6))))

    assert len(rows(of_size(8 << 20), megabytes=256)) == 1
    done = command_capped("report", of_size((8 << 20) + 1), status=2, megabytes=256)
    assert "line 2 is longer than the limit of 8388608" in done.stderr


@pytest.mark.parametrize("filling", [b"[],", b'"x",', b"[", b"1"])
def test_a_small_file_that_unpacks_to_one_huge_event(tmp_path, filling):
    start = f'{{"traceEvents":[{FIRST},['.encode()
    (path := tmp_path / "t.json.gz").write_bytes(
        gzip.compress(start) + gzip.compress(filling * (1 << 20)) * 1000
    )
    cause = {b"[": "nested too deeply", b"1": "too many digits"}.get(filling, "the limit")
    assert cause in command_capped("report", path, status=2, seconds=30).stderr


def test_nesting_in_a_file(tmp_path):
    assert len(rows(save(tmp_path, instant("a", '{"a":' * 500 + "0" + "}" * 500)))) == 1
    path = save(tmp_path, instant("a", '{"a":' * 1_000_000 + "0" + "}" * 1_000_000))
    assert "nested too deeply" in command_capped("report", path, status=2).stderr


def test_a_file_may_be_larger_than_memory(tmp_path):
    events = gzip.compress(f",{instant('a', json.dumps({'a': 'x' * 10_000}))}".encode() * 100)
    start, end = (gzip.compress(text.encode()) for text in (f'{{"traceEvents":[{FIRST}', "]}"))
    (path := tmp_path / "t.json.gz").write_bytes(start + events * 300 + end)
    assert [row["count"] for row in rows(path, megabytes=128, seconds=30)] == [30_000]


def test_rows_of_a_report(tmp_path):
    found = rows(save(tmp_path, *map(instant, range(100_002))), seconds=30)
    counts = {row["name"]: row["count"] for row in found}
    assert counts == {**dict.fromkeys(map(str, range(100_000)), 1), "(others)": 2}


@pytest.mark.parametrize(("count", "ending"), [(200, "n199"), (201, "and 1 more rows")])
def test_rows_of_a_table(tmp_path, count, ending):
    path = save(tmp_path, *(instant(f"n{number:03}") for number in range(count)))
    table = command_capped("report", path).stdout
    assert ending in table.splitlines()[-1] and "n200" not in table
