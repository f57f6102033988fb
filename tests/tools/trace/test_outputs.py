"""A trace harms no file of the user's, and gives away no secret."""

import gzip
import os
import stat

import pytest
from readers import FORMATS
from support import PATIENCE

from switchboard._base.procfs import name_of

pytestmark = pytest.mark.slow

DB = "--events", "db"


def names_in(cli, trace):
    return {row["name"] for row in cli.rows(trace) if row["domain"] == "nvtx"}


def mark(cli, name, *options, **expected):
    cli.program("import nvtx; nvtx.mark(sys.argv[1])")
    return cli("trace", *options, "app.py", name, **expected)


@pytest.mark.parametrize(
    "content",
    [
        b"print('my only copy')\n",
        b'{"traceEvents": [{"ph": "X", "name": "from another profiler"}]}',
        b'MARKER = "switchboard_format"',
        gzip.compress(b"a,b\n1,2\n", mtime=0),
        b"PAR1 a data set \x04\0\0\0PAR1",
    ],
)
def test_a_file_that_is_no_trace_is_never_replaced(cli, content):
    (cli.folder / "mine").write_bytes(content)
    app = cli.program("print('ran')")
    for command in (
        ["trace", "-o", "mine", app],
        ["profile", "-o", "mine", app],
        ["convert", app, "mine"],
    ):
        done = cli(*command, status=2)
        assert "would be lost" in done.err and done.out == ""
    assert (cli.folder / "mine").read_bytes() == content


def test_nor_is_one_that_the_program_writes_under_that_name(cli):
    done = cli.trace("query.emit(); open('run.json', 'w').write('{}')", *DB)
    assert (cli.folder / "run.json").read_text() == "{}" and "later-1-run.json" in done.err
    assert cli.events("later-1-run.json", cat="db")


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_trace_is_replaced_through_its_link_and_keeps_its_permissions(cli, suffix):
    mark(cli, "old", "-o", name := f"run.{suffix}")
    os.chmod(cli.folder / name, 0o640)
    os.symlink(name, cli.folder / f"link.{suffix}")
    mark(cli, "new", "-o", f"link.{suffix}")
    assert names_in(cli, name) == {"new"} and (cli.folder / f"link.{suffix}").is_symlink()
    assert stat.S_IMODE(os.stat(cli.folder / name).st_mode) == 0o640


@pytest.mark.parametrize(
    ("program", "status"),
    [(["missing.py"], 2), (["-m", "missing"], 1), (["typo.py"], 1), (["--", "true"], 0)],
)
def test_a_program_that_never_got_going_leaves_a_good_trace(cli, program, status):
    mark(cli, "good", "-o", "run.json")
    (cli.folder / "typo.py").write_text("import nvtx, missing")
    assert "left as it was" in cli("trace", "-o", "run.json", *program, status=status).err
    assert names_in(cli, "run.json") == {"good"}


def test_convert_does_not_take_a_patterns_second_match_for_its_output(cli):
    mark(cli, "first", "-o", "a1.json"), mark(cli, "second", "-o", "a2.json")
    assert "matched two files" in cli("convert", "a1.json", "a2.json", status=2).err
    assert names_in(cli, "a2.json") == {"second"}


@pytest.mark.parametrize("suffix", ["json", "pftrace"])
def test_ranks_that_share_an_output_lose_nothing_and_a_rerun_adds_no_file(cli, suffix):
    for run in "first", "second":
        for rank in "01":
            cli.environment["RANK"] = rank
            done = mark(cli, run + rank, "-o", f"t.{suffix}")
        assert "{rank}" in done.err and names_in(cli, f"t.{suffix}") == {f"{run}0"}
        assert (
            names_in(cli, f"t.rank1.{suffix}") == {f"{run}1"} and len(os.listdir(cli.folder)) == 3
        )


def test_runs_that_overlap_lose_nothing(cli):
    app = cli.program("query.emit(sys.argv[1]); print(flush=True); sys.stdin.read()")
    commands = [cli.start("trace", *DB, "-o", "t.json", app, number) for number in range(3)]
    assert [command.stdout.readline() for command in commands] == ["\n"] * 3
    for command in commands:
        command.stdin.close()
    assert [command.wait(PATIENCE) for command in commands] == [0] * 3
    traces = [cli.events(path.name, cat="db") for path in cli.folder.glob("*t.json")]
    assert sorted(event["args"]["data"] for (event,) in traces) == ["0", "1", "2"]


def test_a_job_that_removes_its_output_folder_loses_nothing(cli):
    (cli.folder / "out").mkdir()
    app = cli.program("import shutil; query.emit(1); shutil.rmtree('out'); query.emit(2)")
    cli("trace", *DB, "-o", "out/t.json", app)
    assert len(cli.events("out/t.json", cat="db")) == 2


def test_arguments_are_in_a_trace_only_if_asked_for(cli):
    for options in [], ["--arguments"]:
        cli.trace("query.emit(); os._exit(0)", *DB, *options, arguments=["--token=made-up"])
        assert ("made-up" in (cli.folder / "run.json").read_text()) == bool(options)


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("/bin/python3 -u -X dev train.py secret", "python3 train.py"),
        ("python -um pip secret", "python -m pip"),
        ("python -Wignore -mpip secret", "python -m pip"),
        ("python -c secret", "python"),
        ("python -Icsecret more", "python"),
        ("python - secret", "python"),
        ("./app secret", "app"),
    ],
)
def test_a_process_is_named_without_its_arguments(command, name):
    assert name_of(command.split()) == name


def test_a_plus_adds_to_the_default_events(cli):
    cli.trace(
        "import nvtx; nvtx.mark('default'); query.emit()", "--events", "+db", "--source=+nvtx"
    )
    assert cli.events(name="default") and cli.events(cat="db")
