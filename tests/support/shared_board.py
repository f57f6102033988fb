"""A runtime attaches once in a process, so these fixtures give its tests one shared board."""

import gc

import pytest

import switchboard
from switchboard import ALL


@pytest.fixture
def board():
    board = switchboard.default()
    before = board.stats()
    yield board
    assert board.flush() and board.stats() == before


@pytest.fixture
def pocl():
    """Oclgrind, which `make test` falls back to, has no shared memory and runs no machine code."""
    from support.opencl import pocl

    if pocl() is None:
        pytest.skip("needs PoCL (Debian: pocl-opencl-icd)")


@pytest.fixture
def tool(board):
    with board.subscriber("test") as tool:
        yield tool


@pytest.fixture
def listen(board, tool):
    """Give a function that returns the events since it was last called.

    With a `context`, those of other OpenCL contexts are left out: the runtime's own threads may
    destroy an earlier test's objects at any time.
    """
    gc.collect()  # or an earlier test's garbage would release its resources during this one

    def listen(domain, callback=ALL, context=None, **options):
        events = []
        tool.register(domain, callback, lambda event: events.append(event.copy()), **options)

        def taken():
            assert board.flush()
            count = len(events)
            batch, events[:count] = events[:count], []
            if context is None:
                return batch
            return [e for e in batch if getattr(e.data, "context", 0) in (0, context.int_ptr)]

        return taken

    return listen
