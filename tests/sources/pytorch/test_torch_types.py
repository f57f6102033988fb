"""The payload of `torch.op` has the fields of the type that is declared for it."""

import pytest
from support import run_python


@pytest.mark.slow_native
def test_an_operators_payload_has_its_types_fields():
    pytest.importorskip("torch")
    run_python("""
        import inspect, switchboard, torch
        from switchboard.sources.torch.payloads import OperatorCall
        board, seen = switchboard.default(), []
        board.attach("torch")
        names = inspect.get_annotations(OperatorCall)
        board.register("torch.op", "*", lambda e: seen.append([getattr(e.data, n) for n in names]))
        torch.ones(1)
        op, args, kwargs = seen[0]
        assert (op, type(args), type(kwargs)) == (torch.ops.aten.ones.default, tuple, dict)
    """)
