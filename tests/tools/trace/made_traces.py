"""Traces whose every time a test chooses, and the command run in this process."""

import contextlib
import io
import json

from switchboard.cli import main


def span(name, start, end, domain="db", tid=1, pid=1, **arguments):
    """Times are in microseconds."""
    place = {"pid": pid, "tid": tid, "ts": start, "dur": end - start}
    return {"ph": "X", "cat": domain, "name": name, **place, "args": arguments}


def process(pid, rank):
    return {"ph": "M", "name": "process_name", "pid": pid, "args": {"name": "job", "rank": rank}}


def save(path, events, **facts):
    """In the order of their ends, as the tracer has them."""
    first = {"ph": "M", "name": "switchboard_format", "args": {"format": 1, "lost": 0, **facts}}
    events = sorted(events, key=lambda event: event.get("ts", 0) + event.get("dur", 0))
    source = path.with_name(f"{path.stem}-source.json")
    source.write_text(json.dumps({"traceEvents": [first, *events]}))
    path.unlink(missing_ok=True)
    run("convert", source, path)
    source.unlink()
    return path


def run(*arguments, status=0):
    """What it prints, or with a status of failure its message."""
    with contextlib.redirect_stdout(io.StringIO()) as out:
        assert main(list(map(str, arguments))) == status
    return out.getvalue()


def report(*arguments):
    return json.loads(run("report", "--format", "json", *arguments))


def query(sql, *paths):
    rows = json.loads(run("query", "--format", "json", sql, *paths))["rows"]
    return [tuple(row.values()) for row in rows]
