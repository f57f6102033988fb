"""What Perfetto's own importer makes of our files."""

import json
import random

import pytest
from made_traces import query, save, span
from readers import ask_perfetto
from support import ROOT

pytestmark = [pytest.mark.unsanitized, pytest.mark.parametrize("suffix", ["json", "pftrace"])]
THREADS = "slice join thread_track on track_id = thread_track.id join thread using (utid)"


@pytest.mark.slow
def test_each_span_is_a_slice_however_spans_overlap(tmp_path, suffix):
    chance, spans = random.Random(1), []
    for number in range(40_000):  # more than a batch, and so close that many ends coincide
        start = 1000 + chance.randrange(30_000)
        length = chance.choice([0, 1, 2, 3, 5, 8, 40]) if number % 500 else chance.randrange(9999)
        spans.append(span(f"s{number}", start, start + length, tid=1 + number % 3))
    path = save(tmp_path / f"run.{suffix}", spans)
    (slices,) = ask_perfetto(path, "select name, ts, dur from slice")
    assert sorted(slices) == sorted((s["name"], s["ts"] * 1000, s["dur"] * 1000) for s in spans)


@pytest.mark.slow
def test_names_threads_and_overlaps_of_a_program(cli, suffix):
    script = r"""
        import nvtx
        threading.current_thread().name = "trainer"
        def work():
            for name in "étape", "训练 🚀", "data\\", 'a "b"', "last":
                with nvtx.annotate(name):
                    pass
        thread = threading.Thread(target=work, name="lädt")
        thread.start(), thread.join()
        load, compute = nvtx.start_range("load"), nvtx.start_range("compute")
        nvtx.end_range(load), nvtx.end_range(compute)
    """
    cli("trace", "-o", "run.json", "-o", "run.pftrace", cli.program(script))
    slices, threads = ask_perfetto(
        cli.folder / f"run.{suffix}",
        "select name, dur from slice where category = 'nvtx' order by ts",
        f"select thread.name from {THREADS} where slice.name = 'last'",
    )
    recorded = sorted(cli.events(ph="X", cat="nvtx"), key=lambda event: event["ts"])
    assert [length for _, length in slices] == [round(each["dur"] * 1000) for each in recorded]
    names = ["étape", "训练 🚀", "data\\", 'a "b"', "last", "load", "compute"]
    assert [each["name"] for each in recorded] == names and threads == [("lädt",)]
    if suffix == "json":  # whose escapes Perfetto leaves in
        names[2:4] = slices[2][0], slices[3][0]
    assert [name for name, _ in slices] == names


@pytest.mark.slow
def test_each_kind_of_argument_shows_and_comes_back(tmp_path, suffix):
    numbers = {"small": -3, "low": -(2**63), "real": 0.1, "tiny": 5e-324}
    given = {**numbers, "high": 2**64 - 1, "huge": 10**30, "none": None, "list": [None, 1.5]}
    path = save(tmp_path / f"run.{suffix}", [span("call", 1, 2, **given)])
    (shown,) = ask_perfetto(
        path, "select substr(key, instr(key, '.') + 1), coalesce(int_value, real_value) from args"
    )
    assert dict(shown).items() >= {"small": -3, "real": 0.1}.items()
    ((stored,),) = query("select args from events", path)
    assert json.loads(stored) == given


@pytest.mark.slow
@pytest.mark.pyopencl
def test_kernels_have_arrows_arguments_and_a_counter(cli, suffix):
    cli("trace", "-o", f"run.{suffix}", ROOT / "docs/examples/saxpy.py")
    prefix = {"json": "args", "pftrace": "debug"}[suffix]
    arrows, memory = ask_perfetto(
        cli.folder / f"run.{suffix}",
        f"""select a.category caller, b.category, extract_arg(a.arg_set_id, '{prefix}.index'),
                   extract_arg(b.arg_set_id, '{prefix}.index')
            from flow join slice a on a.id = slice_out join slice b on b.id = slice_in
            where b.name = 'saxpy' order by a.ts""",
        "select value from counter order by ts",
    )
    assert arrows == [("device", "device.completed", index, index) for index in range(6)]
    assert memory == [(4096,), (8192,), (4096,), (0,)]
