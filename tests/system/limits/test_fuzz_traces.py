"""The trace reader, on files as people save them and on damaged ones."""

import gzip
import io
import json
import tempfile
from contextlib import chdir
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import TESTS

from switchboard.tools.trace import TraceError
from switchboard.tools.trace._analysis.summary import Summary
from switchboard.tools.trace._formats import json_stream
from switchboard.tools.trace._formats.batches import no_progress
from switchboard.tools.trace._formats.reader import add_to
from switchboard.tools.trace._views.summaries import print_diff, print_summary

SAMPLE = (TESTS / "data/trace-format-1.json").read_bytes()
TEXT = st.text(st.characters() | st.sampled_from('"\\}]\udc80'), max_size=30)
SCALARS = st.none() | st.booleans() | st.integers(-(2**70), 2**70) | TEXT
VALUES = st.recursive(
    SCALARS | st.floats(allow_nan=False),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=8,
)


def read(data, name="t.json", by_line=False):
    summary = Summary("line" if by_line else "name")
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        Path(name).write_bytes(data)
        add_to(summary, Path(name), no_progress)
    return summary


def prints_or_is_refused(data, name="t.json"):
    try:
        summary = read(data, name, by_line=True)
    except TraceError as error:
        assert str(error).startswith(f"cannot read {name}: ") and str(error).isprintable()
        return
    for format in ("csv", "json"):
        output = io.TextIOWrapper(io.BytesIO(), encoding="utf-8")
        print_summary(summary, format, output)
        print_diff(summary, Summary("line"), format, output)


@pytest.mark.parametrize(
    "save",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: data.replace(b"\n", b"\r"),
        lambda data: data.replace(b"\n", b""),
        lambda data: b"\n" * 1_000_000 + data + b" \n\n",
        lambda data: data.replace(b'"format":1', b'"format":1.0'),
        lambda data: json.dumps(dict(reversed(json.loads(data).items())), indent="\t").encode(),
    ],
)
def test_a_trace_that_was_saved_again_gives_the_same_rows(save):
    expected = read(SAMPLE).rows
    assert expected and read(save(SAMPLE)).rows == expected
    assert read(gzip.compress(save(SAMPLE)), "t.json.gz").rows == expected


@pytest.mark.parametrize(
    ("save", "cause"),
    [
        (lambda data: b"", "it is empty"),
        (lambda data: data.decode().encode("utf-16"), "not UTF-8"),
        (lambda data: b"```json\n" + data, "starts with '`'"),
        (lambda data: data + data, "more follows its end, on line 88"),
        (lambda data: data.replace(b"}\n]", b"},\n]"), "not valid JSON on line 87"),
        (lambda data: data.replace(b"[\n", b"[\n// mine\n"), "line 2 .* at '// mine"),
        (lambda data: data.replace(b'"format":1', b'"format":"1"'), "line 2 .* is '1', not a num"),
        (lambda data: data.replace(b'"dur":', b'"dur":NaN,"was":'), "'dur' is nan"),
        (lambda data: data.replace(b'"dur":', b'"took":'), "'dur' is missing"),
    ],
)
def test_a_refusal_names_the_cause(save, cause):
    with pytest.raises(TraceError, match=cause):
        read(save(SAMPLE))


@given(st.integers(1, len(SAMPLE.rstrip()) - 1))
def test_a_trace_that_is_cut_anywhere_is_called_truncated(size):
    with pytest.raises(TraceError, match="truncated"):
        read(SAMPLE[:size])


@given(st.lists(VALUES, max_size=6), st.sampled_from([None, 0, 7]), st.integers(1, 40))
def test_the_stream_agrees_with_json_wherever_a_read_ends(values, indent, chunk):
    text = json.dumps(values, indent=indent)
    with mock.patch.multiple(json_stream, _CHUNK=chunk, _AHEAD=30):
        assert list(json_stream.JsonStream(io.StringIO(text)).items()) == json.loads(text)


@settings(max_examples=300)
@given(st.booleans(), st.floats(0, 1), st.integers(0, 9), st.binary(max_size=4))
def test_damaged_bytes(compressed, place, dropped, inserted):
    data = gzip.compress(SAMPLE, mtime=0) if compressed else SAMPLE
    at = int(place * len(data))
    prints_or_is_refused(data[:at] + inserted + data[at + dropped :], "t.json" + ".gz" * compressed)


@pytest.mark.slow
@settings(max_examples=400)
@given(st.data(), VALUES | st.floats() | st.just(10**400))
def test_any_value_in_any_field(data, value):
    trace = json.loads(SAMPLE)
    never_freed = {"name": "never freed", "cat": "switchboard", "ph": "i"}
    events = trace["traceEvents"] = [
        trace["traceEvents"][0],
        {"name": "a", "cat": "db", "ph": "X", "dur": 1.5, "args": {"line": "a:1", "failed": True}},
        {**never_freed, "args": {"count": 1, "bytes": 2, "line": None}},
    ]
    places = [(holder, key) for holder in (trace, *events) for key in holder]
    places += [(event["args"], key) for event in events for key in event["args"]]
    holder, key = data.draw(st.sampled_from([*places, (events, 0), (events, 1)]))
    holder[key] = value
    prints_or_is_refused(json.dumps(trace).encode())
