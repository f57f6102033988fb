"""`query`, and Parquet in other engines."""

import re
import subprocess
import sys

import pytest
from made_traces import process, query, report, run, save, span
from readers import FORMATS, needs_readers
from support import ROOT

pytestmark = needs_readers
TOTALS = "select rank, sum(duration_ns) from events group by 1 order by 1"


def of_rank(path, rank):
    work = [span("work", 10 * i, 10 * i + rank + 1, rows=i, line="a.py:1") for i in range(4)]
    return save(path, [*work, process(1, rank)], host=f"node{rank}", clock_offset_ns=10**18 + rank)


@pytest.mark.parametrize("suffix", FORMATS)
def test_the_columns_and_arguments_of_each_format(tmp_path, suffix):
    columns = "host, rank, pid, tid, domain, name, start_ns + clock_offset_ns, duration_ns, line"
    path = of_rank(tmp_path / f"run.{suffix}", 1)
    assert query(f"select {columns} from events where (args->>'rows')::int = 2", path) == [
        ("node1", 1, 1, 1, "db", "work", 10**18 + 20_001, 2000, "a.py:1")
    ]
    ((count, own),) = query("select count(*), sum(self_ns) / 1000 from events", path)
    assert [(row["count"], row["self_us"]) for row in report(path)["rows"]] == [(count, own)]


def test_files_of_any_formats_and_names_are_one_view(tmp_path):
    names = "a*.parquet", "it's [1].json", "ab.pftrace"
    paths = [of_rank(tmp_path / name, rank) for rank, name in enumerate(names)]
    of_rank(tmp_path / "abc.parquet", 9)
    assert query(TOTALS, *paths) == [(0, 4000), (1, 8000), (2, 12000)]
    assert run("query", "--format", "csv", TOTALS, *paths).split()[1:] == [
        "0,4000", "1,8000", "2,12000",
    ]  # fmt: skip
    assert run("query", TOTALS, *paths).split()[-2:] == ["2", "12000"]


def test_a_bad_query_says_what_is_wrong(tmp_path, capfd):
    run("query", "select nmae from events", of_rank(tmp_path / "run.json", 0), status=2)
    assert "nmae" in capfd.readouterr().err


@pytest.mark.slow
@pytest.mark.unsanitized
def test_pandas_polars_and_duckdb_read_the_file_as_it_is(tmp_path):
    script = """if True:
        import duckdb, pandas, polars
        print(pandas.read_parquet("run.parquet").groupby("name").duration_ns.sum()["work"])
        print(polars.read_parquet("run.parquet").filter(name="work")["duration_ns"].sum())
        print(duckdb.sql("select sum(duration_ns) from 'run.parquet'").fetchall()[0][0])
    """
    of_rank(tmp_path / "run.parquet", 2)
    printed = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True)
    assert printed.split() == ["12000"] * 3


@pytest.mark.slow
@pytest.mark.unsanitized
def test_the_manuals_dask_recipe_on_a_local_cluster(tmp_path):
    (tmp_path / "ranks").mkdir()
    for rank in range(3):
        of_rank(tmp_path / f"ranks/{rank}.parquet", rank)
    recipe = ROOT / "docs/examples/dask_ranks.py"
    printed = subprocess.check_output([sys.executable, recipe, "ranks"], cwd=tmp_path, text=True)
    assert re.findall(r"(\d) +work +(\d+)", printed) == [
        ("2", "12000"),
        ("1", "8000"),
        ("0", "4000"),
    ]
