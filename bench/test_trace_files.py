"""From a million spans to a file, and from the file to a report."""

import contextlib
import io
import json
import subprocess
import sys
import time
from statistics import median

import duckdb
import pytest
from stopwatch import timed

from switchboard.cli import main

SPANS = 1_000_000
# It ends without tidying up, which is no part of either tracer.
OURS = f"""
import os, time, switchboard
call = switchboard.default().add_domain("python", ["call"])["call"]
for _ in range({SPANS}):
    with call.span():
        pass
print(time.monotonic_ns(), flush=True)
"""
VIZTRACER = f"""
import sys, time, viztracer
def call():
    pass
tracer = viztracer.VizTracer(verbose=0, tracer_entries={SPANS + 10}, dump_raw=True)
tracer.start()
for _ in range({SPANS}):
    call()
tracer.stop()
start = time.monotonic_ns()
tracer.save(sys.argv[1])
print(time.monotonic_ns() - start)
"""


def trace(path):
    """The nanoseconds from the program's last line to the command's end."""
    path.unlink(missing_ok=True)
    command = [sys.executable, "-m", "switchboard", "trace", "-o", path, "--events", "python"]
    done = subprocess.run([*command, "--", sys.executable, "-c", OURS], capture_output=True)
    elapsed = time.monotonic_ns() - int(done.stdout)
    assert done.returncode == 0 and b" %d " % SPANS in done.stderr
    return elapsed


def summarize(path):
    with contextlib.redirect_stdout(io.StringIO()) as out:
        main(["report", "--format", "json", str(path)])
    assert json.loads(out.getvalue())["rows"][0]["count"] == SPANS


@pytest.mark.parametrize("suffix", ["json", "pftrace"])
def test_to_the_table_and_a_file(race, tmp_path, suffix):
    def save():
        (path := tmp_path / "theirs.json").unlink(missing_ok=True)
        return int(subprocess.check_output([sys.executable, "-c", VIZTRACER, path]))

    peer = "viztracer's raw save", save
    ours = tmp_path / f"run.{suffix}"
    race(
        f"1 M spans to the table and .{suffix}",
        lambda: trace(ours),
        peer,
        rounds=7,
        statistic=median,
    )


def test_report_on_json(race, report, tmp_path):
    trace(path := tmp_path / "run.json")
    peer = "json.load", timed(lambda: json.loads(path.read_bytes()))
    race("`report` on 1 M spans of JSON", timed(summarize, path), peer, rounds=5, statistic=median)
    main(["convert", str(path), str(small := tmp_path / "run.pftrace")])
    share = small.stat().st_size / path.stat().st_size
    report("Size of .pftrace beside JSON", f"{share:.2f}×", share)


def test_report_on_parquet(race, tmp_path):
    trace(path := tmp_path / "run.parquet")
    sql = """select domain, name, clock, count(*), sum(duration_ns), sum(self_ns), max(duration_ns),
        count_if(failed), count_if(unfinished) from read_parquet(?) group by all"""
    database = duckdb.connect()
    theirs = timed(lambda: database.execute(sql, [str(path)]).fetchall())
    ours, peer = timed(summarize, path), ("DuckDB's group-by", theirs)
    race("`report` on 1 M spans of Parquet", ours, peer, rounds=15, statistic=median)
