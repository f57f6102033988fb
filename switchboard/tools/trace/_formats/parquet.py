"""Arrow reads and writes Parquet for us. docs/reference/trace-files.md lists the columns."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from ...._native.tools.columns.batch import COLUMNS, KINDS, Batch
from .._errors import TraceError
from .batches import ROWS, Progress, Trace
from .callbacks import COUNTERS
from .metadata import FOREIGN, FORMAT, MARKER, Facts, check_format, decode

START = b"PAR1"
_FACTS = "switchboard"
_SCHEMA = pa.schema(
    [
        ("host", pa.string()),
        ("rank", pa.int32()),
        ("pid", pa.int32()),
        ("tid", pa.int32()),
        *((name, pa.string()) for name in ("process", "thread", "kind", "clock", "domain", "name")),
        *((name, pa.int64()) for name in ("start_ns", "duration_ns", "self_ns")),
        ("correlation", pa.uint64()),
        *((name, pa.string()) for name in ("line", "range")),
        *((name, pa.bool_()) for name in ("failed", "unfinished")),
        ("args", pa.string()),
        ("launch_ns", pa.int64()),
        ("launch_tid", pa.int32()),
        ("clock_offset_ns", pa.int64()),
        *((name, pa.string()) for name in ("module", "shape", "operator")),
        ("bytes", pa.int64()),
        ("task", pa.int64()),
        ("repeated", pa.bool_()),
    ]
)
# By a batch's name for it
_NUMBERS = {
    "start": "start_ns",
    "duration": "duration_ns",
    "self": "self_ns",
    "origin": "launch_ns",
    "bytes": "bytes",
    "task": "task",
}
_NUMBERS |= {"origin_tid": "launch_tid", "correlation": "correlation", "pid": "pid", "tid": "tid"}
_FLAGS = {name: name for name in ("failed", "unfinished", "repeated")}
_LABELS = "line", "range", "module", "shape", "operator"
_TEXTS = {name: name for name in ("domain", "name", *_LABELS)} | {"arguments": "args"}
_NAMES = _NUMBERS | _FLAGS | _TEXTS | {"kind": "kind"}
_GROWING = dict.fromkeys(["start_ns", "correlation", "launch_ns"], "DELTA_BINARY_PACKED")
_SURROGATE = re.compile(rb"(\\\\)|\\(ud[89a-f])")
_SPELLED_OUT = re.compile(rb"(\\\\)|\\u005c(ud[89a-f])")
_MAX_NS = 2**61
_LATER = {"task", "repeated"}  # the columns that the first files lack


def _valid(text: str) -> str:
    """Spell out lone surrogates, since Parquet's strings are UTF-8."""
    return text.encode(errors="backslashreplace").decode()


def _strings(texts: Iterable[str | None]) -> Any:
    return pa.array([text and _valid(text) for text in texts], pa.string())


def _valid_json(text: bytes) -> bytes:
    """Spell out lone surrogates, which engines refuse, in a way that no other text is spelled."""
    return _SURROGATE.sub(lambda found: found[1] or rb"\u005c" + found[2], text)


def _as_it_was(text: bytes) -> bytes:
    if rb"\u005cu" not in text:
        return text
    return _SPELLED_OUT.sub(lambda found: found[1] or b"\\" + found[2], text)


class Writer:
    def __init__(self, file: BinaryIO, trace: Trace) -> None:
        facts = self._facts = trace.facts
        threads = list(dict.fromkeys(track[:2] for track in trace.tracks))
        self._threads = pa.array([pid << 32 | tid for pid, tid in threads], pa.int64())
        self._of_thread = {
            "rank": pa.array([facts.ranks.get(pid) for pid, _ in threads], pa.int32()),
            "process": _strings(facts.processes.get(pid) for pid, _ in threads),
            "thread": _strings(facts.thread_name(*each) if each[1] else None for each in threads),
        }
        plain = {*_GROWING, "duration_ns", "self_ns"}
        self._writer = pq.ParquetWriter(
            file,
            _SCHEMA.with_metadata({MARKER: str(FORMAT), _FACTS: json.dumps(facts.whole())}),
            use_dictionary=[name for name in _SCHEMA.names if name not in plain],
            column_encoding=_GROWING,
            write_page_checksum=True,
        )

    def write(self, batch: Batch) -> None:
        def column(name: str, type: Any) -> Any:
            return pa.Array.from_buffers(
                type, batch.count, [None, pa.py_buffer(batch.columns[name])]
            )

        if not batch.count:
            return
        made = {name: column(ours, _SCHEMA.field(name).type) for ours, name in _NUMBERS.items()}
        made |= {name: column(name, pa.uint8()).cast(pa.bool_()) for name in _FLAGS}
        names = _strings(map(decode, batch.names.keys()))
        made |= {name: names.take(column(name, pa.uint32())) for name in ("domain", "name")}
        labels = pa.concat_arrays([_strings([None]), names[1:]])
        made |= {name: labels.take(column(name, pa.uint32())) for name in _LABELS}
        arguments = pa.array([_valid_json(text) or b"{}" for text in batch.arguments.keys()])  # noqa: SIM118
        made["args"] = arguments.cast(pa.string()).take(column("arguments", pa.uint32()))
        kinds = column("kind", pa.uint8())
        made["kind"] = _strings(KINDS).take(kinds)
        made["clock"] = _strings("device" if k == "device" else "host" for k in KINDS).take(kinds)
        has_launch = made["launch_tid"].cast(pa.bool_())
        made |= {
            name: pc.if_else(has_launch, made[name], None) for name in ("launch_ns", "launch_tid")
        }
        counts_bytes = pc.and_(
            pc.equal(kinds, KINDS.index("counter")), pc.not_equal(made["domain"], COUNTERS)
        )
        has_bytes = pc.or_(made["bytes"].cast(pa.bool_()), counts_bytes)
        made["bytes"] = pc.if_else(has_bytes, made["bytes"], None)
        made["task"] = pc.if_else(made["task"].cast(pa.bool_()), made["task"], None)
        keys = pc.add(pc.multiply(made["pid"].cast(pa.int64()), 2**32), made["tid"])
        threads = pc.index_in(keys, self._threads)
        made |= {name: values.take(threads) for name, values in self._of_thread.items()}
        made["host"] = pa.repeat(_strings([self._facts.host])[0], batch.count)
        offset = pa.scalar(self._facts.clock_offset_ns, pa.int64())
        made["clock_offset_ns"] = pa.repeat(offset, batch.count)
        self._writer.write_batch(pa.record_batch(made, _SCHEMA))

    def close(self) -> None:
        self._writer.close()


def read_facts(file: BinaryIO, facts: Facts) -> Any:
    """Read the facts, and return the opened Parquet file."""
    start = file.read(len(START))
    if start != START:
        raise (
            EOFError
            if start and START.startswith(start)
            else TraceError(FOREIGN if start else "it is empty")
        )
    if file.seek(0, 2) < 3 * len(START) or (file.seek(-len(START), 2) and file.read() != START):
        raise EOFError
    source = pa.OSFile(f"/dev/fd/{file.fileno()}")  # which Arrow reads without the GIL
    metadata = pq.read_metadata(source)
    stated = metadata.metadata or {}
    if MARKER.encode() not in stated:
        raise TraceError(FOREIGN)
    check_format(int(stated[MARKER.encode()]))
    facts.read_whole(json.loads(stated.get(_FACTS.encode(), "null")))
    present = {*metadata.schema.names, *_LATER}
    if missing := [name for name in _SCHEMA.names if name not in present]:
        raise TraceError(f"its column {missing[0]!r} is missing")
    return pq.ParquetFile(
        source,
        metadata=metadata,
        read_dictionary=[*_TEXTS.values(), "kind"],
        page_checksum_verification=True,
        pre_buffer=False,
    )


def _copy(batch: Batch, name: str, values: Any, empty: int = 0) -> None:
    values = values.fill_null(empty) if values.null_count else values
    start, size = values.offset * COLUMNS[name], batch.count * COLUMNS[name]
    memoryview(batch.columns[name])[:] = memoryview(values.buffers()[1]).cast("B")[start:][:size]


def _fill(batch: Batch, name: str, values: Any) -> None:
    if name in _NUMBERS:
        _copy(batch, name, values.cast(_SCHEMA.field(_NUMBERS[name]).type))
    elif name in _FLAGS:
        if values.cast(pa.bool_()).true_count:
            _copy(batch, name, values.cast(pa.bool_()).cast(pa.uint8()))
    elif not pa.types.is_dictionary(values.type):
        raise TraceError(f"its column {_NAMES[name]!r} is not text")
    elif name == "kind":
        kinds = values.dictionary.to_pylist()
        if unknown := set(kinds) - set(KINDS):
            raise TraceError(f"it has an event of an unknown kind, {unknown.pop()!r}")
        codes = pa.array(list(map(KINDS.index, kinds)), pa.uint8())
        _copy(batch, name, codes.take(values.indices))
    else:
        values.dictionary.validate(full=True)
        texts = values.dictionary.cast(pa.binary()).to_pylist()
        if name == "arguments":
            texts = list(map(_as_it_was, texts))
        _copy(batch, name, values.indices.cast(pa.int32()), empty=len(texts))
        batch.translate(name, [*texts, b"{}" if name == "arguments" else b""])


def _is_null(metadata: Any, name: str) -> bool:
    """Return whether the column can be skipped, as two that every summary reads often can."""
    if name not in ("operator", "bytes"):
        return name in _LATER and name not in metadata.schema.names
    place = metadata.schema.names.index(name)
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    return all(
        (known := group.column(place).statistics) and known.null_count == group.num_rows
        for group in groups
    )


def _rows(parquet: Any, columns: list[str], progress: Progress) -> Iterator[Any]:
    done, stated = 0, parquet.metadata.num_rows
    for rows in parquet.iter_batches(ROWS, columns=columns, use_threads=False):
        for name in {"start_ns", "duration_ns"}.intersection(columns):
            least, most = pc.min_max(rows[name]).as_py().values()
            floor = -_MAX_NS if name == "start_ns" else -1
            if least is None or not floor < least <= most < _MAX_NS:
                raise TraceError(f"its column {name!r} has a value that is no time")
        done += rows.num_rows
        progress("reading", done / max(stated, done, 1))
        yield rows
    if done != stated:
        raise TraceError(f"it is damaged: it has {done} events, and says that it has {stated}")


def batches(parquet: Any, columns: Iterable[str], progress: Progress) -> Iterator[Batch]:
    """Yield the batches, with only those columns filled in."""
    names = {name: _NAMES[name] for name in columns if not _is_null(parquet.metadata, name)}
    for rows in _rows(parquet, list(names.values()), progress):
        batch = Batch(rows.num_rows, "arguments" in names, rows.num_rows)
        for ours, name in names.items():
            _fill(batch, ours, rows[name])
        yield batch


def verify(parquet: Any, progress: Progress) -> None:
    """Read every page, for the sake of an engine that does not look at their checksums."""
    for _ in _rows(parquet, parquet.schema_arrow.names, progress):
        pass


def read(
    file: BinaryIO, facts: Facts, keeps_arguments: bool, progress: Progress
) -> Iterator[Batch]:
    columns = ["kind", *_NUMBERS, *_FLAGS, *_TEXTS]  # what `arguments` says depends on `kind`
    columns = [name for name in columns if keeps_arguments or name != "arguments"]
    return batches(read_facts(file, facts), columns, progress)
