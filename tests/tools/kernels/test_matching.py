import ctypes

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import in_threads

from switchboard import ArgumentTypeError, ArgumentValueError, StateError
from switchboard._native.sources.opencl import hook
from switchboard.sources.opencl._loaders import library_at
from switchboard.tools.kernels import NoMatchError, _tool
from switchboard.tools.kernels._selection import Selection
from switchboard.tools.kernels._types import ArgumentType

pytestmark = pytest.mark.pyopencl


class Noting(_tool.KernelTool):
    _name = "note"

    def __init__(self, kernel=None, launch=None, nth=None):
        super().__init__(Selection.of(kernel, launch, nth))
        self.indices = []

    def _begin(self, match):
        self.indices.append(match.index)
        self._note(done="")


def next_index(job):
    with Noting() as tool:
        job.twice()
    return tool.indices[0] + 1


@pytest.mark.parametrize(
    ("selection", "expected"),
    [
        (lambda at: {}, [0, 1, 2, 3, 4, 5]),
        (lambda at: {"kernel": "sax*"}, [0, 2, 4]),
        (lambda at: {"kernel": ["nothing", "twice"]}, [1, 3, 5]),
        (lambda at: {"launch": at + 3}, [3]),
        (lambda at: {"launch": f"{at}, {at + 2}-{at + 3},{at + 5}-"}, [0, 2, 3, 5]),
        (lambda at: {"launch": [at, range(at + 3, at + 5)]}, [0, 3, 4]),
        (lambda at: {"nth": 2}, [2, 3]),
        (lambda at: {"kernel": "twice", "nth": "2-", "launch": range(at + 5)}, [3]),
    ],
)
def test_names_indices_and_ordinals_mix(job, selection, expected):
    first = next_index(job)
    with Noting(**selection(first)) as tool:
        for _ in range(3):
            job.saxpy()
            job.twice()
    assert [index - first for index in tool.indices] == expected


def test_no_match_lists_the_kernels_seen(job):
    first = next_index(job)
    with pytest.raises(NoMatchError) as caught, Noting("sax") as tool:
        job.saxpy(), job.twice(), job.saxpy()
    assert str(caught.value).splitlines()[1:] == [
        f"  saxpy: 2 launches, from index {first} to {first + 2}",
        f"  twice: index {first + 1}",
    ]
    with pytest.raises(StateError, match="has been used"), tool:
        pass
    with pytest.raises(NoMatchError, match=r"none was seen[\s\S]*opencl: attached"), Noting():
        pass
    with pytest.raises(KeyError), Noting():
        raise KeyError


def test_a_launch_that_does_not_match_never_takes_the_gil(job, libraries):
    """A thread launches while this one holds the GIL and waits for it."""
    launcher = ctypes.PyDLL(str(libraries("launch_beside_gil.c")))
    loaders = (library_at(code) for code in hook.loaders())
    loader = ctypes.CDLL(str(next(path for path in loaders if "pyopencl" in str(path))))
    job.twice().wait()
    handles = [ctypes.c_void_p(each.int_ptr) for each in (job.queue, job.built["twice"])]
    with Noting("saxpy") as tool:
        assert launcher.launch_beside_gil(loader.clEnqueueNDRangeKernel, *handles) == 0
        job.saxpy()
    assert [row[:2] for row in sorted(tool._matcher.seen())] == [("saxpy", 1), ("twice", 1)]


def test_threads_share_one_count(make_job):
    jobs = [make_job() for _ in range(4)]
    with Noting(nth="101-") as tool:
        in_threads(*(lambda job=job: [job.twice() for _ in range(50)] for job in jobs))
    for job in jobs:
        job.queue.finish()
    assert len(set(tool.indices)) == 100


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"nth": 0}, ArgumentValueError, "counts up from 1"),
        ({"launch": -1}, ArgumentValueError, "counts up from 0"),
        ({"launch": "5-3"}, ArgumentValueError, "5-3 matches nothing"),
        ({"launch": "3;4"}, ArgumentValueError, "such as 3,7-9"),
        ({"launch": range(0, 9, 2)}, ArgumentValueError, "no step"),
        ({"launch": 1.5}, ArgumentTypeError, "not float"),
        ({"launch": []}, ArgumentValueError, "empty list"),
        ({"kernel": ""}, ArgumentValueError, "empty"),
        ({"kernel": 3}, ArgumentTypeError, "must be a str"),
    ],
)
def test_bad_selections(options, error, message):
    with pytest.raises(error, match=message):
        Noting(**options)


@given(st.text("0123456789-, x\N{EN DASH}\N{ARABIC-INDIC DIGIT ONE}", max_size=30) | st.text())
def test_any_text_gives_ranges_or_a_clear_error(text):
    try:
        ranges = Selection.of(None, text, None).indices
    except ArgumentValueError as error:
        assert "launch" in str(error)
    else:
        assert len(ranges) == text.count(",") + 1
        assert all(0 <= first <= last < 2**63 for first, last in ranges)


@given(st.from_regex(r"[fiub]+(8|16|32|64)( ?\[[0-9, -]{0,12}\]?)?", fullmatch=True) | st.text())
def test_any_text_gives_a_type_or_a_clear_error(text):
    try:
        type = ArgumentType.parse(text)
    except ArgumentValueError as error:
        assert "is not a type" in str(error)
    else:
        assert ArgumentType.parse(str(type)) == type and type.size_within(0) > 0
