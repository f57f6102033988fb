"""The four commands, on a program that knows nothing of them."""

import json
import os

import pytest
from support import ROOT

pytestmark = [pytest.mark.pyopencl, pytest.mark.slow]

APP = ROOT / "docs/examples/saxpy.py"
OUTPUT = "".join(f"step {step}: y = {1 + 2.0 * step}\n" for step in range(1, 7))
TENFOLD = """kernel void saxpy(float a, global const float *x, global float *y) {
    y[get_global_id(0)] += 10 * a * x[get_global_id(0)];
}"""


def values(output):
    return [float(line.split()[-1]) for line in output.splitlines()]


def test_a_dump_replays_in_a_fresh_process_and_a_wrong_candidate_is_caught(cli, write):
    done = cli(
        "dump", "--kernel", "saxpy*", "--launch", 3, "--arg", "y=f32[32,32]", "-o", "d/", APP
    )
    assert done.out == OUTPUT and "dumped launch 3 (saxpy)" in done.err
    assert os.listdir(cli.folder / "d") == ["launch-3"]
    assert "saxpy: the outputs match" in cli("replay", "d/launch-3", "--profile").out
    wrong = cli("replay", "d/launch-3", "--with", write(TENFOLD), "--block", "128,1", status=1)
    assert "first [0, 0]: 27.0, and the dump has 9.0" in wrong.out and "speed-up" in wrong.out
    cli("replay", "d/launch-3", "--with", "new.cl", "--atol", 18)
    again = cli("dump", "--launch", "2-4", "-o", "d", APP, status=1)
    assert again.out == OUTPUT and "launch-3 exists, and is never overwritten" in again.err


def test_a_name_that_the_terminal_cannot_show_is_escaped(cli):
    cli("dump", "--launch", 3, "-o", "d", APP)
    path = cli.folder / "d/launch-3/manifest.json"
    manifest = json.loads(path.read_text())
    manifest["device"]["name"] = "Arc™"
    path.write_text(json.dumps(manifest))
    cli.environment["PYTHONIOENCODING"] = "ascii"
    assert r"dumped on Arc\u2122" in cli("replay", path.parent).out


def test_replace_changes_the_matched_launches_only(cli, write):
    write(TENFOLD, "a b=c;.cl")
    done = cli("replace", "--launch", "0-4", "saxpy=a b=c;.cl", "--nth", "2,5-", APP, "x=1")
    assert values(done.out) == [3, 23, 25, 27, 47, 49] and "replaced saxpy with" in done.err


def test_a_replacement_that_does_not_build_fails_a_program_that_carries_on(cli, write):
    write("oops")
    script = f"import runpy\ntry: runpy.run_path({str(APP)!r})\nexcept Exception: print('on')"
    done = cli("replace", "saxpy=new.cl", cli.program(script), status=1)
    assert done.out == "on\n" and "unknown type name 'oops'" in done.err


def test_profile_follows_children_and_leaves_the_results_alone(cli):
    script = f"import subprocess; subprocess.run([sys.executable, {str(APP)!r}]); sys.exit(7)"
    done = cli("profile", "--kernel", "saxpy", "-o", "p.json", cli.program(script), status=7)
    assert done.out == OUTPUT and "saxpy, launch 0 and 5 more" in done.err
    (found,) = json.loads((cli.folder / "p.json").read_text())
    assert found.keys() == {
        "format", "status", "reason", "kernel", "launch", "launches", "device_ns", "instructions",
        "caveat",
    }  # fmt: skip
    assert (found["format"], found["launches"]) == (1, 6)


def test_a_program_that_dies_keeps_its_profile(cli):
    script = cli.program(f"import runpy; runpy.run_path({str(APP)!r}); os.kill(os.getpid(), 9)")
    assert "saxpy, launch 0 and 5 more" in cli("profile", script, status=-9).err
    assert "cut off" in cli("profile", "--nth", 7, script, status=-9).err


def test_no_match_lists_the_kernels_and_fails(cli):
    done = cli("dump", "--nth", 7, APP, status=1)
    assert done.out == OUTPUT and not (cli.folder / "dumps").exists()
    assert "The kernels seen:\n  saxpy: 6 launches, from index 0 to 5" in done.err


def test_bad_options_are_refused_before_the_program_runs(cli):
    for arguments, message in [
        (["dump", "--launch", "three"], "numbers and ranges"),
        (["dump", "--arg", "0=float"], "is not a type"),
        (["dump", "--max-bytes", "lots"], "a size is written as"),
        (["replace"], "saxpy=faster.cl"),
        (["replace", "saxpy=absent.cl"], "No such file"),
        (["profile", "-o", "absent/p.json"], "cannot write"),
        (["replay"], "is not a dump"),
    ]:
        done = cli(*arguments, APP, status=2)
        assert done.out == "" and message in done.err
