"""The examples of docs/ that take more than running a script."""

import re

import pytest
from support import ROOT, compile_library, compile_program, run_python
from support.cli import cli  # noqa: F401
from support.nvidia import build_stand_in, includes


def block(page, language):
    (code,) = re.findall(rf"^```{language}\n(.*?)^```", page, re.M | re.S)
    return code


def test_the_example_test_passes(tmp_path):
    page = (
        (ROOT / "docs/tasks/write-a-profiler.md").read_text().partition("## Testing your tool")[2]
    )
    (tmp_path / "conftest.py").write_text(re.search(r"`(pytest_plugins = .*?)`", page)[1])
    (tmp_path / "test_theirs.py").write_text(block(page, "python"))
    script = "import pytest, sys; sys.exit(pytest.main(sys.argv[1:]))"
    assert "1 passed" in run_python(script, tmp_path, PYTEST_DISABLE_PLUGIN_AUTOLOAD="1").stdout


def test_the_ported_callback_and_kinetos_four_ids(tmp_path):
    page = (ROOT / "docs/tasks/port-from-kineto.md").read_text()
    (tmp_path / "ported.c").write_text(block(page, "c"))
    ported = compile_library(tmp_path / "ported.c", tmp_path / "ported.so", *includes(13))
    callbacks = re.findall(r"^\| `[A-Z_]+` \| `(\S+)` \| `(\S+)` \|", page, re.M)
    script = f"""
        import ctypes, sys, switchboard
        cupti, tool = ctypes.CDLL(sys.argv[1]), ctypes.PyDLL(sys.argv[2])
        board, counts = switchboard.default(), []
        for step in tool.start, tool.mute, tool.unmute, board.finalize, board.reenable, tool.stop:
            step()
            cupti.launch(ctypes.c_long(1))
            counts.append(ctypes.c_long.in_dll(tool, "launches").value)
        assert counts == [1, 1, 2, 2, 3, 3], counts
        assert board.attach("cuda").status.handle is None
        print([board.domain(domain)[name].id for domain, name in {callbacks}])
    """
    ids = run_python(script, build_stand_in(tmp_path), ported).stdout
    assert ids == "[211, 430, 1, 2]\n"  # CUPTI's, for the callbacks that Kineto routes


@pytest.mark.unsanitized
def test_the_first_zones(cli):  # noqa: F811
    page = (ROOT / "docs/tasks/trace-native-code.md").read_text()
    (source := cli.folder / "app.cpp").write_text(re.search(r"```cpp\n(.*?)```", page, re.S)[1])
    cli("trace", "-o", "run.json", "--", compile_program(source, cli.folder / "app"))
    assert [each["name"] for each in cli.events(ph="X")] == ["mesh.obj", "main"]
    assert cli.events(name="mesh.obj")[0]["args"]["pending"] == 3
