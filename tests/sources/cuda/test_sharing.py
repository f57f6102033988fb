"""CUPTI beside other tools, from 13.3 on."""

import pytest

BESIDE_ANOTHER = """
        theirs = cupti.subscribe_as("XLA", shared=True)
        returned = cupti.take_records(theirs)
        assert cupti.lib.cuptiActivityEnable_v2(theirs, 10, None) == 0
"""
OURS = """
        source, taken, scale = board.attach("cuda"), listen("device", "completed"), app.load(two)
"""


@pytest.mark.parametrize(
    "order", [BESIDE_ANOTHER + OURS, OURS + BESIDE_ANOTHER], ids=["2nd", "1st"]
)
def test_both_get_their_records_and_our_leaving_costs_the_other_nothing(run, order):
    script = """
        app.scale(scale, 0, 1)
        assert board.collect() and len(taken()) == len(returned) == 1 and source.status.shared
        app.scale(scale, 0, 1)
        cupti["stalled"] = 1
        finalize_while_stalled(source)
        cupti["stalled"] = 0
        assert source.status.handle is None
        assert cupti["handle"] == theirs.value and "another tool" in source.take_gaps()[0]
        assert cupti["forced_flushes"] == cupti["finalizations"] == 0
        source.reenable()
        app.scale(scale, 0, 1)
        assert board.collect() and len(taken()) == 1 and sum(returned) == 3 * returned[0]
    """
    run(order + script)


@pytest.mark.slow_native
@pytest.mark.parametrize(
    ("version", "old_driver", "shared"),
    [(0, 0, True), (0, 1, False), (130200, 0, False), (28, 0, False)],
    ids=["13.5", "13.5 on an old driver", "13.2", "12.9"],
)
def test_status_and_doctor_say_whether_it_is_shared(run, version, old_driver, shared):
    script = f"""
        from switchboard.cli import main
        cupti["driver_is_old"] = {old_driver}
        taken = listen("device", "completed")
        app.scale(app.load(two), 0, 1)
        assert board.finalize() and len(taken()) == 1 and not cupti["initialized"]
        assert board.attach("cuda").status.shared is {shared}
        sys.argv[1:] = ["doctor", "cuda"]
        assert main() == 0
    """
    words = "shared with other tools" if shared else "one tool at a time"
    assert run(script, version).stdout.endswith(f", {words}\n")
