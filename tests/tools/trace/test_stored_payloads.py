"""What a trace keeps of a payload, and what it keeps apart from one."""

import json
import random

import pytest
from made_traces import query, report, run, save, span
from readers import FORMATS, needs_readers
from support import ROOT

from switchboard.tools._lines import is_in_packages, is_library

NATIVE = """
    import ctypes
    from support import Native
    native, board = Native(sys.argv[1]), switchboard.default()
    def declare(name, fields, domain="db", **more):
        layout = type("Payload", (ctypes.Structure,), {"_fields_": fields, **more})
        board.add_domain(domain, ["query"] if domain == "db" else []).add(name, layout=layout)
        return native.find(board, domain, name), layout
"""
OWN = ["line", "range", "module", "shapes", "operator", "callback", "error", "stack", "shape"]
FLAGS = ["failed", "unfinished"]
NUMBERS = ["allocated", "bytes", "correlation", "result", "task id", "thread", "node", "line_"]


def converted(cli, suffix, **wanted):
    """The events of run.json, once they have been through that format."""
    run("convert", cli.folder / "run.json", through := cli.folder / f"through.{suffix}")
    run("convert", through, cli.folder / "back.json")
    return through, cli.events("back.json", **wanted)


@pytest.mark.parametrize("suffix", FORMATS)
def test_a_payloads_fields_are_never_the_tracers(cli, native, suffix):
    source = f"""
    fields = [(name, ctypes.c_char_p) for name in {OWN}] + [(n, ctypes.c_bool) for n in {FLAGS}]
    parse, Parse = declare("parse", fields + [(name, ctypes.c_long) for name in {NUMBERS}],
                           _result_=ctypes.c_int)
    payload = Parse(*[b"mine"] * {len(OWN)}, True, True, *[7] * {len(NUMBERS)})
    native.emit(parse, payload)
    native.exit(native.enter(parse, payload), ctypes.c_int(5))
    query.emit(dict.fromkeys({OWN + FLAGS}, True))
    """
    cli.trace(NATIVE + source, "--events", "db", arguments=[native.path])
    path, (instant, call) = converted(cli, suffix, name="parse")
    expected = {f"{name}_": "mine" for name in OWN[1:-1]} | {"line__": "mine", "shape": "mine"}
    expected |= {"failed_": True, "unfinished_": True, "allocated_": 7, "result_": 7, "task id_": 7}
    expected |= dict.fromkeys(["bytes", "correlation", "thread", "node", "line_"], 7)
    assert (instant["args"], call["args"]) == (expected, expected | {"result": 5})
    rows = report(path)["rows"]
    assert sorted((row["count"], row["failed"], row["unfinished"]) for row in rows) == [
        (1, 0, 0),
        (2, 0, 0),
    ]
    for by in "line", "module", "shape":
        run("report", path, "--by", by, status=2)
    if suffix == "parquet":
        labels = "coalesce(line, range, module, shape, operator), coalesce(bytes, task)"
        assert query(f"select distinct {labels} from events", path) == [(None, None)]


@pytest.mark.pyopencl
def test_a_module_that_a_runtime_loads_is_not_a_models(cli):
    cli("trace", "-o", "run.json", ROOT / "docs/examples/saxpy.py")
    run("report", cli.folder / "run.json", "--by", "module", status=2)
    launch, work = (cli.events(name="saxpy", cat=cat)[0] for cat in ("device", "device.completed"))
    for field in "runtime", "kernel", "stream", "context", "index":
        assert work["args"][field] == launch["args"][field]
    assert work["args"]["end_ns"] - work["args"]["start_ns"] == round(work["dur"] * 1000)
    alloc = cli.events(name="alloc")[0]["args"]
    assert alloc["address"] and alloc["at enter"] == {"address": 0}


@pytest.mark.parametrize("suffix", FORMATS)
def test_counters_from_python_and_from_c(cli, native, suffix):
    source = """
    depth, Depth = declare("depth", [("now", ctypes.c_double), ("of", ctypes.c_int)], "counters")
    loss = board.domain("counters").add("loss")
    for value in 3, -0.25, "no number":
        loss.emit(value)
    native.emit(depth, Depth(1.5, 8))
    """
    cli.trace(NATIVE + source, "--events", "counters", arguments=[native.path])
    path, events = converted(cli, suffix, cat="counters")
    assert events == cli.events(cat="counters")
    assert [(each["ph"], each["name"], each["args"]) for each in events] == [
        ("C", "loss", {"value": 3}),
        ("C", "loss", {"value": -0.25}),
        ("i", "loss", {"data": "no number"}),
        ("C", "depth", {"value": 1.5}),
    ]
    assert events[-1]["more"]["payload"] == {"now": 1.5, "of": 8}
    assert "peaks" not in report(path)


@needs_readers
def test_a_flipped_bit_never_changes_the_answer_of_a_query(tmp_path, capfd):
    """The times are made up, since real ones would decide what the flipped bits belong to."""
    import pyarrow.parquet as pq

    from switchboard.cli import main

    chance = random.Random(5)
    starts = enumerate(1000 * step + chance.randrange(500) for step in range(3000))
    spans = [span("query", at, at + chance.randrange(1, 500), data=step) for step, at in starts]
    whole = (path := save(tmp_path / "run.parquet", spans)).read_bytes()
    sql = "select sum(duration_ns), max(start_ns), sum((args->>'data')::int) from events"
    right, refused = run("query", "--format=json", sql, path), 0
    group = pq.read_metadata(path).row_group(0)
    for column in map(group.column, range(group.num_columns)):
        start = column.dictionary_page_offset or column.data_page_offset
        for part in (1, 2) if column.path_in_schema in ("duration_ns", "start_ns", "args") else ():
            at = start + column.total_compressed_size * part // 3
            path.write_bytes(whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1 :])
            status, shown = main(["query", "--format=json", sql, str(path)]), capfd.readouterr()
            assert "damaged" in shown.err if status else json.loads(shown.out) == json.loads(right)
            refused += status == 2
    assert refused == 6


@pytest.mark.parametrize(
    ("filename", "is_installed"),
    [
        ("/env/lib/python3.12/site-packages/helper.py", True),
        ("/usr/lib/python3/dist-packages/helper/a.py", True),
        ("/home/me/ml-packages/helper.py", False),
        ("/home/me/my-site-packages/helper.py", False),
    ],
)
def test_only_a_real_folder_of_packages_makes_a_library(filename, is_installed):
    assert is_library(filename) == is_in_packages(filename, ["helper"]) == is_installed


def test_titles_name_the_events_of_any_python_payload(cli):
    (info := cli.folder / "shop-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: shop\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[switchboard.declarations]\nshop = shop:declaration\n")
    (cli.folder / "shop.py").write_text(
        "import switchboard\n"
        "class Shop(switchboard.Source):\n"
        "    name = 'shop'\n"
        "    def open(self): self.add_domain('shop', ['buy'], queued=False)\n"
        "titles = {'shop': 'what'}\n"
        "declaration = switchboard.Declaration('shop:Shop', events=['shop'], titles=titles)"
    )
    source = """
        import collections, dataclasses, types
        class Computed:
            what = property(lambda self: os._exit(9))
        buy = switchboard.default().domain("shop")["buy"]
        for payload in (
            dict.fromkeys(range(99)) | {"what": "in a dict"},
            dataclasses.make_dataclass("Order", ["what"], slots=True)("in a slot"),
            collections.namedtuple("Order", ["price", "what"])(3, "in a tuple"),
            types.SimpleNamespace(what=17),
            Computed(), {"what": None}, None,
        ):
            with buy.span(payload):
                pass
    """
    cli.environment["PYTHONPATH"] += f":{cli.folder}"
    cli.trace(source, "--source", "shop")
    events = cli.events(cat="shop")
    assert [e["name"] for e in events] == [
        "in a dict",
        "in a slot",
        "in a tuple",
        "17",
        *["buy"] * 3,
    ]
    assert events[2]["args"] == {"data": [3, "in a tuple"], "callback": "buy"}
