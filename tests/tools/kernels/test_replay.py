import json
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import TESTS

from switchboard import ArgumentValueError
from switchboard.tools.kernels import DumpError, KernelToolError, dump, load, replay

pytestmark = [pytest.mark.pyopencl, pytest.mark.slow]

STORED = TESTS / "data/dump-format-1"
CANDIDATE = """
kernel void saxpy(float a, global const float *x, global float *y) {{
    for (size_t i = get_global_id(0); i < 256; i += get_global_size(0)) y[i] += {};
}}
"""
RIGHT = CANDIDATE.format("a * x[i] * SIGN")


@pytest.fixture
def folder(job, tmp_path):
    with dump(tmp_path) as tool:
        job.saxpy()
    return tool.paths[0]


def test_a_dump_of_format_1_opens_and_replays_from_its_source():
    found, result = load(STORED), replay(STORED)
    assert (found.index, found["a"].value, found["y"].after[1023]) == (3, 2, 9)
    assert result.matches and "dumped on" in result.remarks[0]


def test_a_retuned_candidate_is_checked_and_timed_beside_the_original(folder, write):
    result = replay(folder, code=write(RIGHT), grid=2, block=(8,))
    assert result.matches and result.speedup == result.original_ns / result.device_ns > 0
    assert "speed-up" in str(result) and replay(folder).speedup is None
    assert replay(folder, block=64).matches
    assert "128 of 256 elements differ, first [128]" in replay(folder, grid=8).mismatches[0]


def test_tolerances(folder, write):
    near = write(CANDIDATE.format("a * x[i] * 1.0001f"))
    (mismatch,) = replay(folder, code=near).mismatches
    assert mismatch.startswith("argument 2 (y): 255 of 256 elements differ, first [1]: 2.0002")
    assert replay(folder, code=near, rtol=2e-4).matches
    assert replay(folder, code=near, atol=0.06).matches
    assert not replay(folder, code=near, rtol=5e-5).matches
    assert not replay(folder, code=near, rtol=1, args={"y": "i32"}).matches
    assert not replay(folder, code=write(CANDIDATE.format("NAN")), rtol=1, atol=1e9).matches


def test_a_candidate_that_writes_to_an_input_is_caught(folder, write):
    code = write(CANDIDATE.format("a * x[i], ((global float *)x)[i] = 0"))
    assert [each[:14] for each in replay(folder, code=code).mismatches] == ["argument 1 (x)"]


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + RIGHT.encode(),
        RIGHT.replace("\n", "\r\n").encode(),
        ("// café\n" + RIGHT.rstrip()).encode("cp1252"),
    ],
)
def test_source_as_editors_save_it(folder, write, saved):
    assert replay(folder, code=write(saved, "New Kernel.CL")).matches


def test_what_cannot_run_is_named(folder, write):
    for options, error, message in [
        (
            {"code": write(RIGHT.encode("utf-16"), "wide.cl")},
            KernelToolError,
            "UTF-16|not valid UTF-8",
        ),
        ({"code": write(RIGHT, "new.txt")}, KernelToolError, r"must end in \.cl"),
        (
            {"code": write("kernel void saxpy() {}")},
            KernelToolError,
            "it has 0, and the original 3",
        ),
        ({"code": folder / "absent.cl"}, ArgumentValueError, "No such file"),
        ({"code": folder}, ArgumentValueError, "not a regular file"),
        ({"block": 7}, KernelToolError, "INVALID_WORK_GROUP_SIZE"),
        ({"grid": (1, 1, 1, 1)}, ArgumentValueError, "one to three"),
        ({"shared": 8}, ArgumentValueError, "__local"),
        ({"rtol": float("nan")}, ArgumentValueError, "finite"),
    ]:
        with pytest.raises(error, match=message):
            replay(folder, **options)


def test_an_edited_scalar_takes_effect_in_a_manifest_that_was_saved_again(folder):
    path = folder / "manifest.json"
    path.write_bytes(path.read_text().replace('"value": 2.0', '"value": 3').encode("utf-16"))
    assert "first [1]: 3.0, and the dump has 2.0" in replay(folder).mismatches[0]


def cut(path):
    path.write_bytes(path.read_bytes()[:-9])


@pytest.mark.parametrize(
    ("name", "damage", "message"),
    [
        ("manifest.json", lambda path: path.unlink(), "is not a dump"),
        ("manifest.json", cut, "not JSON"),
        ("manifest.json", lambda path: path.write_text('{"format": 2}'), "upgrade switchboard"),
        ("memory-0.after.npy", cut, "memory-0.after.npy cannot be read"),
        ("memory-1.before.npy", lambda path: path.unlink(), "No such file"),
        ("memory-1.before.npy", lambda path: np.save(path, [1.0]), "has 8 bytes of data"),
        ("memory-1.before.npy", lambda path: np.save(path, [None]), "cannot be read"),
    ],
)
def test_a_damaged_dump_says_what_is_wrong(tmp_path, name, damage, message):
    folder = shutil.copytree(STORED, tmp_path / "launch-3")
    damage(folder / name)
    with pytest.raises(DumpError, match=message):
        load(folder)


def places(value):
    keys = (
        range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    )
    for key in keys:
        yield value, key
        yield from places(value[key])


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=4)
    | st.sampled_from(["buffer", "local", "value", "i8", "f64", "bf16", "u8[3]", "00", 1e300]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=3), inner),
    max_leaves=4,
)  # fmt: skip


@given(st.data())
def test_any_edit_of_a_manifest_loads_or_is_refused_clearly(tmp_path_factory, data):
    folder = tmp_path_factory.getbasetemp() / "edited"
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    fields = json.loads((folder / "manifest.json").read_text())
    owner, key = data.draw(st.sampled_from(list(places(fields))))
    if data.draw(st.booleans()):
        del owner[key]
    else:
        owner[key] = data.draw(JSON)
    (folder / "manifest.json").write_text(json.dumps(fields))
    try:
        assert len(load(folder).arguments) == len(fields["arguments"])
    except DumpError as error:
        assert str(folder) in str(error)


def test_a_correct_kernel_is_no_mismatch_where_the_dump_lacks_what_it_read(folder, job, write):
    """The dump's input is changed, as if the kernel had read it from memory that no dump holds."""
    same, wrong = write(job.source), write(job.source.replace("+=", "-="), "wrong.cl")
    assert (replay(folder, code=same).matches, replay(folder, code=wrong).matches) == (True, False)
    path = folder / "manifest.json"
    path.write_text(path.read_text().replace('"value": 2.0', '"value": 3'))
    for result in replay(folder), replay(folder, code=same), replay(folder, block=64):
        assert result.matches is None and result.mismatches
        assert "cannot be judged" in str(result) and "DO NOT match" not in str(result)
