"""The three formats: that they agree, convert, and refuse what is not theirs."""

import json
import os
import pty
import random
import resource
import subprocess
import sys

import pytest
from made_traces import report, run, save, span
from readers import FORMATS, needs_readers
from support import ROOT, TESTS

from switchboard.cli import main
from switchboard.tools.trace._views import progress as _progress

NAMES = ["étape", "训练 🚀", "data\\", 'a "b"', "line\nbreak", "\x1b[2J", "x" * 5000]
VALUES = {
    "n": -(2**63),
    "u": 2**64 - 1,
    "f": 0.1,
    "t": "é\\",
    "l": [1, [None, True]],
    "d": {"a": {}},
}


def events_of(path):
    (copy := path.with_name("copy.json")).unlink(missing_ok=True)
    run("convert", path, copy)
    return json.loads(copy.read_text())["traceEvents"]


@needs_readers
@pytest.mark.pyopencl
def test_a_run_gives_the_same_in_each_format_and_through_each_conversion(cli):
    paths = [cli.folder / f"run.{suffix}" for suffix in ("json", "pftrace", "parquet")]
    outputs = [part for path in paths for part in ("-o", path)]
    cli("trace", "--stacks", *outputs, ROOT / "docs/examples/saxpy.py")
    recorded = json.loads(paths[0].read_text())["traceEvents"]
    assert {event["ph"] for event in recorded} >= {"X", "s", "f", "C", "M"}
    for path in paths:
        for by in "name", "line", "thread", "process":
            assert report(path, "--by", by) == report(paths[0], "--by", by)
        for other in paths:
            (converted := other.with_stem("converted")).unlink(missing_ok=True)
            run("convert", path, converted)
            assert events_of(converted) == recorded


@pytest.mark.parametrize("suffix", FORMATS)
def test_names_arguments_and_what_is_missing_survive(tmp_path, suffix):
    spans = [span(name, at, at + 1, **VALUES) for at, name in enumerate(NAMES)]
    path = save(tmp_path / f"run.{suffix}", spans, lost=3, gaps=["cuda: held"])
    found = [event for event in events_of(path) if event["ph"] == "X"]
    assert [(each["name"], each["args"]) for each in found] == [(name, VALUES) for name in NAMES]
    assert (report(path)["lost"], report(path)["gaps"]) == (3, ["cuda: held"])


@pytest.mark.parametrize("suffix", FORMATS[1:])
def test_a_stored_file_of_format_1_opens_whole(tmp_path, suffix):
    stored = tmp_path / f"stored.{suffix}"
    stored.write_bytes((TESTS / f"data/trace-format-1.{suffix}").read_bytes())
    source = tmp_path / "source.json"
    source.write_bytes((TESTS / "data/trace-format-1.json").read_bytes())
    assert events_of(stored) == events_of(source) and len(report(stored)["rows"]) > 5


def test_any_other_suffix_means_json_and_the_content_decides_on_reading(tmp_path):
    assert json.loads(save(tmp_path / "run.trace", [span("a", 0, 1)]).read_text())["traceEvents"]
    renamed = save(tmp_path / "run.pftrace", [span("a", 0, 1)]).rename(tmp_path / "download")
    assert report(renamed) == report(tmp_path / "run.trace")


def test_protobuf_is_at_most_a_quarter_of_the_json(cli):
    script = "for step in range(20_000):\n    with query.span(step): pass"
    cli("trace", "--events", "db", "-o", "a.json", "-o", "a.pftrace", cli.program(script))
    assert 4 * (cli.folder / "a.pftrace").stat().st_size <= (cli.folder / "a.json").stat().st_size


@pytest.mark.parametrize("suffix", FORMATS[1:])
def test_a_cut_or_foreign_file_names_the_cause(tmp_path, capfd, suffix):
    path = save(tmp_path / f"run.{suffix}", [span(f"s{i}", i, i + 1) for i in range(50)])
    whole = path.read_bytes()
    cases = [(whole[:size], "truncated") for size in range(1, len(whole), len(whole) // 40)]
    cases += [(whole[:-1], "truncated"), (b"", "empty"), (b"\x89PNG" * 9, "not written by")]
    for content, cause in cases:
        path.write_bytes(content)
        run("report", path, status=2)
        assert f"cannot read {path}: " in (message := capfd.readouterr().err) and cause in message


@pytest.mark.parametrize("suffix", FORMATS[1:])
def test_damaged_bytes_give_a_message_or_a_trace(tmp_path, capfd, suffix):
    path = save(tmp_path / f"run.{suffix}", [span(f"s{i}", i, i + 2, **VALUES) for i in range(50)])
    whole, chance, statuses = path.read_bytes(), random.Random(3), set()
    for _ in range(150):
        at = chance.randrange(len(whole))
        path.write_bytes(whole[:at] + chance.randbytes(1) + whole[at + 1 :])
        statuses.add(status := main(["convert", str(path), str(tmp_path / "copy.json")]))
        assert bool(status) == capfd.readouterr().err.startswith("switchboard: cannot read")
    assert 2 in statuses


@needs_readers
def test_parquet_of_another_writer_or_a_later_format_is_refused(tmp_path, capfd):
    import pyarrow.parquet as pq

    table = pq.read_table(path := save(tmp_path / "run.parquet", [span("a", 0, 1)]))
    later = table.schema.metadata | {b"switchboard_format": b"2"}
    for metadata, cause in (None, "not written by"), (later, "needs a later switchboard"):
        pq.write_table(table.replace_schema_metadata(metadata), path)
        run("report", path, status=2)
        assert cause in capfd.readouterr().err


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_failed_write_leaves_the_old_file_and_no_other(cli, suffix):
    chance = random.Random(4)
    name = "in.pftrace" if suffix == "json" else "in.json"
    save(cli.folder / name, [span(f"{chance.random()}", i, i + 1) for i in range(9000)])
    before = save(old := cli.folder / f"out.{suffix}", [span("old", 0, 1)]).read_bytes()
    cli.environment["PYTHONDONTWRITEBYTECODE"] = "1"  # Python would leave truncated .pyc files.
    process = cli.start(
        *("convert", name, old),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (30_000, 30_000)),
    )
    assert "File too large" in process.communicate()[1] and process.returncode == 2
    assert old.read_bytes() == before and sorted(os.listdir(cli.folder)) == [name, old.name]


def test_without_the_extra_the_message_comes_before_the_program(cli):
    hidden = "import sys; sys.modules.update(pyarrow=None, duckdb=None); "
    command = [sys.executable, "-c", f"{hidden}from switchboard.cli import main; exit(main())"]
    for arguments in ["trace", "-o", "a.parquet", cli.program("print(1)")], ["query", "1", "a"]:
        done = subprocess.run([*command, *arguments], cwd=cli.folder, capture_output=True)
        assert (done.returncode, done.stdout) == (2, b"") and b"switchboard[sql]" in done.stderr


def test_long_work_shows_progress_on_a_terminal_only(tmp_path, monkeypatch, capfd):
    path = save(tmp_path / "run.json", [span("a", 0, 1)])
    monkeypatch.setattr(_progress, "_PATIENCE", 0)
    report(path)
    assert capfd.readouterr().err == ""
    ours, theirs = pty.openpty()
    script = "import switchboard.tools.trace._views.progress as p; p._PATIENCE = 0\n"
    script += "from switchboard.cli import main; main()"
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-c", script, "report", path], stderr=theirs, env=environment)
    os.close(theirs)
    assert b"run.json: reading" in os.read(ours, 9999)
    os.close(ours)
