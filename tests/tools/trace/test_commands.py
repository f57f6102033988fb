"""report, list and doctor."""

import csv
import gzip
import json

import pytest
from support import TESTS

pytestmark = pytest.mark.slow

FORMAT_1 = TESTS / "data/trace-format-1.json"
HOSTILE = '=cmd|[red]"x",\x1b[2J\nnext'


def test_a_trace_of_format_1_opens_and_many_add_up(cli):
    def counts(*paths):
        return {(row["name"], row["clock"]): row["count"] for row in cli.rows(*paths)}

    once = counts(FORMAT_1)
    assert once["saxpy", "host"] == once["saxpy", "device"] == 6 and once["alloc", "host"] == 2
    assert counts(FORMAT_1, FORMAT_1) == {key: 2 * count for key, count in once.items()}


def test_a_trace_may_be_reformatted_or_gzipped(cli):
    pretty = json.dumps(json.loads(FORMAT_1.read_text()), indent=2, sort_keys=True)
    (cli.folder / "saved.json.gz").write_bytes(gzip.compress(pretty.replace("\n", "\r\n").encode()))
    assert cli.rows("saved.json.gz") == cli.rows(FORMAT_1)


def test_diff_leads_with_the_largest_change(cli):
    trace = json.loads(FORMAT_1.read_text())
    events = trace["traceEvents"]
    events.remove(next(event for event in events if event["name"] == "free"))
    syncs = [event for event in events if event["name"] == "sync"]
    max(syncs, key=lambda event: event["ts"])["dur"] += 5000  # An earlier one would cover others.
    (cli.folder / "after.json").write_text(json.dumps(trace))
    sync, free = cli.rows("--diff", FORMAT_1, "after.json")
    assert (free["name"], free["count_before"], free["count_after"]) == ("free", 2, 1)
    assert (sync["name"], sync["change_us"]) == ("sync", 5000)
    assert cli("report", "--diff", FORMAT_1, FORMAT_1).out == "Nothing changed.\n"


def test_names_from_the_program_stay_text(cli):
    done = cli.trace(f"import nvtx; nvtx.mark({HOSTILE!r})", "--source", "nvtx", "--print")
    assert "\x1b" not in done.err and done.err.count("[red]") == 2
    assert cli.rows("run.json")[0]["name"] == HOSTILE
    (row,) = csv.DictReader(cli("report", "--format", "csv", "run.json").out.splitlines())
    assert row["name"] == r"""'=cmd|[red]"x",\x1b[2J\nnext"""


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("t.json", lambda data: data[:-500], "truncated"),
        ("t.json.gz", lambda data: gzip.compress(data)[:-50], "truncated"),
        ("t.json.gz", lambda data: data, "Not a gzipped file"),
        ("t.json", gzip.compress, "ends in .gz"),
        ("t.json", lambda data: b'{"traceEvents": [{"ph": "X"}]}', "not written by switchboard"),
        ("t.json", lambda data: b"[1, 2]", "not written by switchboard"),
        ("t.json", lambda data: data.replace(b'"format":1', b'"format":2'), "format 2"),
        ("t.json", lambda data: data.replace(b'"ph":"X"', b'"hp":"X"'), "malformed"),
    ],
)
def test_a_damaged_or_foreign_file_names_the_cause(cli, name, damage, cause):
    (cli.folder / name).write_bytes(damage(FORMAT_1.read_bytes()))
    done = cli("report", name, status=2)
    assert name in done.err and cause in done.err and done.out == ""


def test_other_misuses_of_report(cli):
    assert "No such file" in cli("report", "none.json", status=2).err
    assert "--stacks" in cli("report", "--by", "line", FORMAT_1, status=2).err
    assert "two traces" in cli("report", "--diff", FORMAT_1, status=2).err


def test_list(cli):
    assert "opencl.runtime 150 callbacks" in " ".join(cli("list").out.split())
    launches = cli("list", "cuda.driver", "cuLaunch*").out.split()
    assert launches[launches.index("cuLaunchKernel") - 1] == "307" and "cuInit" not in launches
    assert "did you mean 'cuda.driver'" in cli("list", "cuda.drivr", status=2).err
    assert "did you mean 'cuInit'" in cli("list", "cuda.driver", "cuInti", status=2).err


def test_doctor(cli):
    lines = dict(line.split(maxsplit=1) for line in cli("doctor").out.splitlines())
    assert lines.keys() == {"cuda", "libtorch", "nvtx", "opencl", "python", "torch", "native"}
    assert lines["opencl"].startswith("ok: OpenCL ") and "libOpenCL" in lines["opencl"]
    cli.environment["NVTX_INJECTION64_PATH"] = "/opt/other.so"
    assert "run without that tool" in cli("doctor", "nvtx", status=1).out
