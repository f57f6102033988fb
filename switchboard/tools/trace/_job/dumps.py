"""This module reads the dumps of PyTorch's flight recorder: pickles of plain values, or JSON."""

import json
import pickle
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from ..._lines import is_library
from .._errors import TraceError
from .records import CollectiveCall, ProcessRecord, Series

_MAX_BYTES = 256 << 20
_JSON_START = re.compile(rb'\s*\{\s*"(comm_lib_version|entries|nccl_comm_state|pg_config)"')
_PAIR = re.compile(r"(send|recv) \d+(?:->|<-)(\d+)")
_OPERATIONS = "barrier", "reduce_scatter", "all_reduce", "all_gather", "all_to_all"
_TYPES = {"Float": "float32", "Double": "float64", "Half": "float16", "Long": "int64"}
_TYPES |= {"Int": "int32", "Short": "int16", "Char": "int8", "Byte": "uint8"}


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> NoReturn:
        raise pickle.UnpicklingError(f"it asks for the code {module}.{name}, which is never run")


def is_dump(path: Path) -> bool:
    if not path.is_file():  # A pipe can be read only once.
        return False
    try:
        with path.open("rb") as file:
            start = file.read(64)
    except OSError:  # The reader of traces names the cause.
        return False
    return bool(re.match(rb"\x80[\x02-\x05]", start) or _JSON_START.match(start))


def _operation(name: str) -> str:
    name = name.partition(":")[2] or name
    plain = name.replace("_", "")
    return next((each for each in _OPERATIONS if each.replace("_", "") in plain), name)


def _is_done(entry: dict[str, Any]) -> bool | None:
    """Return whether a call is done, or None if gloo has retired it, as it does a failed one too.

    Gloo never updates `state`.
    """
    if entry["state"] == "completed":
        return True
    return None if entry["profiling_name"].startswith("gloo:") and entry["retired"] else False


def _call(entry: dict[str, Any], is_done: bool | None) -> CollectiveCall:
    tensors = ", ".join(
        f"{_TYPES.get(kind, kind.lower())}[{','.join(map(str, sizes))}]"
        for kind, sizes in zip(entry.get("input_dtypes", ()), entry["input_sizes"], strict=False)
    )
    own = (each for each in entry.get("frames", ()) if not is_library(each["filename"]))
    line = next((f"{each['filename']}:{each['line']}" for each in own), "")
    group, sequence = str(entry["process_group"][0]), int(entry["collective_seq_id"])
    name, time_ns = _operation(entry["profiling_name"]), int(entry["time_created_ns"])
    return CollectiveCall(group, sequence, name, None, True, tensors, line, time_ns, is_done)


def _names_of_ids(dump: dict[str, Any], groups: Sequence[str]) -> dict[int, str]:
    """Return the groups' names by id. Ids, and names that are numbers, count groups as made."""
    known = {int(each["pg_id"]): str(each["process_group"][0]) for each in dump["entries"]}
    ids = sorted(map(int, dump.get("pg_status", {})))
    if len(ids) == len(groups) and all(name.isdecimal() for name in groups):
        in_order = dict(zip(ids, sorted(groups, key=int), strict=True))
        return in_order if known.items() <= in_order.items() else known
    return known


def _add_calls(record: ProcessRecord, entries: list[dict[str, Any]], idle: set[str]) -> None:
    """Add a dump's entries to the record.

    A batch's state is in its last entry alone. Sends and receives have no number by peer, so the
    open ones are given one.
    """
    states = {
        (each["pg_id"], each["collective_seq_id"], each["p2p_seq_id"]): each for each in entries
    }
    pairs: Counter[Series] = Counter()
    for entry in entries:
        last = states[entry["pg_id"], entry["collective_seq_id"], entry["p2p_seq_id"]]
        call = _call(entry, _is_done(last))
        if call.is_done is False and call.group in idle:
            call = call._replace(is_done=True)
        if pair := _PAIR.search(entry["profiling_name"]):
            if call.is_done is False and (members := record.groups.get(call.group)):
                call = call._replace(operation=pair[1], peer=members[int(pair[2])])
                pairs[call.series] += 1
                record.calls.append(call._replace(sequence=pairs[call.series]))
        elif entry is last and not entry["is_p2p"]:
            record.calls.append(call)
    record.counts |= {call.series: call.sequence for call in record.calls}


def _record(dump: dict[str, Any], rank: int) -> tuple[ProcessRecord, dict[str, int], set[str]]:
    """Return the record, the last number that each group enqueued, and the groups with sends."""
    record, entries = ProcessRecord(rank, "dumped"), dump.setdefault("entries", [])
    for name, config in dump["pg_config"].items():
        if name and (members := tuple(map(int, re.findall(r"\d+", str(config["ranks"]))))):
            record.groups[str(name)] = members
    names, enqueued, idle = _names_of_ids(dump, list(record.groups)), {}, set()
    for number, status in dump.get("pg_status", {}).items():
        if (name := names.get(int(number))) is not None:
            enqueued[name] = int(status["last_enqueued_collective"])
            if enqueued[name] == int(status["last_completed_collective"]):
                idle.add(name)
    is_whole = bool(entries) and [e["record_id"] for e in entries] == list(range(len(entries)))
    is_gloo = any(each["profiling_name"].startswith("gloo:") for each in entries)
    record.counts = {(name, "", None): 0 if is_whole else None for name in record.groups}
    _add_calls(record, entries, set() if is_gloo else idle)
    for each in entries:  # A send also says how many collectives its group has had.
        series = str(each["process_group"][0]), "", None
        record.counts[series] = int(each["collective_seq_id"])
    return record, enqueued, {str(e["process_group"][0]) for e in entries if e["is_p2p"]}


def _read(path: Path) -> tuple[ProcessRecord, dict[str, int], set[str]]:
    number = re.search(r"(\d{1,9})(?:\.[A-Za-z]+)?$", path.name)
    if number is None:
        raise TraceError(f"cannot read {path}: the name of a dump must end with its rank")
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise ValueError(f"it has over {_MAX_BYTES >> 20} MiB")
        with path.open("rb") as file:
            is_pickle = file.peek(1).startswith(b"\x80")
            dump = _Unpickler(file).load() if is_pickle else json.load(file)
        return _record(dump, int(number[1]))
    except Exception as error:  # Unpickling raises errors of every kind.
        cause = ascii(f"{type(error).__name__}: {error}"[:200])
        raise TraceError(
            f"cannot read {path} as a dump of PyTorch's flight recorder: {cause}"
        ) from None


def read_dumps(paths: Sequence[Path]) -> list[ProcessRecord]:
    read = [_read(path) for path in paths]
    records = [record for record, _, _ in read]
    if twice := [rank for rank, n in Counter(each.rank for each in records).items() if n > 1]:
        raise TraceError(f"there are several dumps of rank {twice[0]}: give those of one job")
    with_pairs = set().union(*(groups for _, _, groups in read))
    members = {name: ranks for each in records for name, ranks in each.groups.items()}
    callers = defaultdict(list)
    for record, enqueued, _ in read:
        for name, count in enqueued.items():  # The status counts sends too, in the same field.
            if record.count((name, "", None)) is None and name not in with_pairs:
                record.counts[name, "", None] = count
        for name in {call.group for call in record.calls}:
            callers[name].append(record)
    for name, known in callers.items():  # Gloo's dumps name no members. Group 0 is the whole job.
        if name not in members:
            ranks = [each.rank or 0 for each in (records if name == "0" else known)]
            members[name] = tuple(range(max(ranks) + 1) if name == "0" else sorted(ranks))
            for record in known if name != "0" else ():
                record.problem = f"its dump does not name the members of group {name}"
        for record in known:
            record.groups[name] = members[name]
    return records
