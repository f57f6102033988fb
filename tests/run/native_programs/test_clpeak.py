"""clpeak, a C++ benchmark of OpenCL devices, as Debian builds it."""

import shutil

import pytest

from switchboard.tools.kernels import load

pytestmark = [
    pytest.mark.slow,
    pytest.mark.unsanitized,
    pytest.mark.skipif(not shutil.which("clpeak"), reason="needs clpeak"),
]

CLPEAK = "--", "clpeak", "--platform", "0", "--device", "0", "--kernel-latency"
KERNEL = "global_bandwidth_v1_local_offset"
LAUNCHES = 20_002  # two to warm up


def test_its_kernels_are_traced(cli):
    done = cli("trace", "-o", "run.pftrace", *CLPEAK)
    rows = {row["clock"]: row["count"] for row in cli.rows("run.pftrace") if row["name"] == KERNEL}
    assert rows == {"host": LAUNCHES, "device": LAUNCHES} and "Kernel launch latency" in done.out


def test_one_is_dumped_and_replayed(cli):
    cli("dump", "--kernel", "global_bandwidth*", "--nth", "1", "-o", "dumps", *CLPEAK)
    dumped = load(cli.folder / "dumps/launch-0")
    assert (dumped.kernel, [each.name for each in dumped.arguments]) == (KERNEL, ["A", "B"])
    assert "match" in cli("replay", "dumps/launch-0").out


def test_one_is_replaced(cli):
    (cli.folder / "new.cl").write_text(f"""
        kernel void {KERNEL}(global float *A, global float *B) {{
            if (get_global_id(0) == 0) printf("the new code ran\\n");
        }}
    """)
    done = cli("replace", f"{KERNEL}=new.cl", "--nth", "1-3", *CLPEAK)
    assert done.out.count("the new code ran") == 3 and "Kernel launch latency" in done.out
