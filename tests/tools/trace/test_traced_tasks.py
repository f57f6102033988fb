"""Spans nest within their asyncio task or greenlet, and those with a given time apart from all."""

import random

import pytest
from made_traces import report, run, save, span
from readers import FORMATS, ask_perfetto

from switchboard.tools.trace._formats import batches


def of_task(task, *arguments):
    return span(*arguments, **{"task id": task})


def folded(path):
    lines = run("report", path, "--format", "folded").splitlines()
    return {chain: int(us) for chain, us in (line.rsplit(" ", 1) for line in lines)}


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_task_lies_in_its_thread_and_not_in_another_task(tmp_path, suffix):
    spans = [
        span("serve", 0, 100),
        of_task(8, "upload", 10, 60),
        of_task(16, "download", 20, 70),
        of_task(8, "disk", 30, 40),
        of_task(16, "disk", 32, 35),
        of_task(25, "greenlet", 80, 85),
        of_task(-1, "worked out", 90, 98),
        of_task(-1, "part", 91, 93),
    ]
    assert folded(save(tmp_path / f"run.{suffix}", spans)) == {
        "serve": 40,
        "serve;upload": 40,
        "serve;upload;disk": 10,
        "serve;download": 47,
        "serve;download;disk": 3,
        "greenlet": 5,
        "worked out": 6,
        "worked out;part": 2,
    }


def many_tasks(count):
    chance, spans = random.Random(6), []
    for task in range(8, 8 * count + 1, 8):
        start = chance.randrange(1, 5000)
        spans += [of_task(task, f"request {task}", start, start + 900, "nvtx")]
        spans += [of_task(task, f"db {task}", start + at, start + at + 100) for at in (5, 700)]
    return spans


def test_hundreds_of_tasks_at_once_across_batches(tmp_path, monkeypatch):
    monkeypatch.setattr(batches, "ROWS", 100)
    found = report(save(tmp_path / "run.json", many_tasks(1000)), "--by", "range")
    assert found["gaps"] == [] and len(found["rows"]) == 2000
    for row in found["rows"]:
        kind, task = row["name"].split()
        assert (row["range"], row["self_us"]) == (f"request {task}", 200 if kind == "db" else 700)


@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.parametrize("suffix", ["json", "pftrace"])
def test_perfetto_draws_a_span_only_inside_its_own_tasks(tmp_path, suffix):
    path = save(tmp_path / f"run.{suffix}", many_tasks(60))
    sql = "select a.name, b.name outer_name from slice a left join slice b on a.parent_id = b.id"
    (pairs,) = ask_perfetto(path, sql)
    assert len(pairs) == 180
    for name, outer in pairs:
        assert outer == (name.replace("db", "request") if name.startswith("db") else None)


def test_ranges_of_interleaved_asyncio_tasks(cli):
    source = """
        import asyncio, nvtx
        async def work(name, wait, wake):
            label = nvtx.start_range(name)
            wake.set()
            await wait.wait()
            with query.span(name):
                await asyncio.sleep(0)
            nvtx.end_range(label)
        async def main():
            a, b = asyncio.Event(), asyncio.Event()
            await asyncio.gather(work("first", a, b), work("second", b, a))
        with nvtx.annotate("loop"):
            asyncio.run(main())
    """
    cli.trace(source, "--events", "db,nvtx", "--stacks")
    assert {"loop;first;query", "loop;second;query"} <= set(folded(cli.folder / "run.json"))
    assert len({event["args"]["task id"] for event in cli.events(cat="db")}) == 2


def test_a_greenlets_span_is_no_child_of_the_main_ones(cli):
    pytest.importorskip("greenlet")
    source = """
        import greenlet
        other = switchboard.default().domain("db").add("other")
        def work():
            with other.span():
                time.sleep(0.001)
        with query.span():
            greenlet.greenlet(work).switch()
    """
    cli.trace(source, "--events", "db")
    assert set(folded(cli.folder / "run.json")) == {"query", "other"}


@pytest.mark.slow_native
@pytest.mark.parametrize("suffix", FORMATS)
def test_what_a_queued_handler_works_out_lands_where_it_happened(cli, suffix):
    source = """
        board = switchboard.default()
        rows, cost = board.add_domain("counters").add("rows"), board.domain("db").add("cost")
        @board.on("db", "query", queued=True)
        def work_out(event):
            if event.site == switchboard.Site.ENTER:
                rows.emit_at(event.time_ns, event.time_ns, thread=event.thread)
                cost.emit_at(event.time_ns + 1, end_ns=event.time_ns + 9, thread=event.thread)
        for step in range(12_000):
            with query.span(step):
                time.sleep(0) if step % 1000 else time.sleep(0.001)
        board.flush(None)
    """
    cli("trace", "--events", "db,counters", "-o", f"given.{suffix}", cli.program(source))
    run("convert", cli.folder / f"given.{suffix}", cli.folder / "run.json")
    queries, costs, counts = (cli.events(name=name) for name in ("query", "cost", "rows"))
    starts = [each["args"]["value"] for each in counts]
    assert [round(each["ts"] * 1000) for each in counts] == starts and len(starts) == 12_000
    assert [round(each["ts"] * 1000) - 1 for each in costs] == starts
    assert {(each["thread"], each["dur"]) for each in costs} == {(queries[0]["tid"], 0.008)}
    found = report(cli.folder / f"given.{suffix}")
    assert found["gaps"] == [] and all(row["self_us"] == row["total_us"] for row in found["rows"])


@pytest.mark.slow
@pytest.mark.unsanitized
@pytest.mark.parametrize("suffix", ["json", "pftrace"])
def test_perfetto_draws_a_tools_counter(cli, suffix):
    source = """
        loss = switchboard.default().add_domain("counters").add("loss")
        for time_ns, value in (3000, 0.25), (1000, 4), (2000, -2**63):
            loss.emit_at(time_ns, value)
    """
    cli("trace", "--events", "counters", "-o", f"run.{suffix}", cli.program(source))
    sql = "select ts, value, name, unit from counter join counter_track t on track_id = t.id"
    (found,) = ask_perfetto(cli.folder / f"run.{suffix}", sql)
    name = {"json": "loss value", "pftrace": "loss"}[suffix]
    assert sorted(found) == [
        (1000, 4, name, None),
        (2000, -(2**63), name, None),
        (3000, 0.25, name, None),
    ]
