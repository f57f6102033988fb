"""Hosts, libraries, preloaded tools and interpreters meet on one board, or are told why not."""

import subprocess
import sys
import sysconfig

import pytest
from support import compile_library, compile_program, run_python

from switchboard._run.native_programs import LIBRARY_FOLDER, variables

pytestmark = pytest.mark.unsanitized

LINK = f"-L{LIBRARY_FOLDER}", f"-Wl,-rpath,{LIBRARY_FOLDER}", "-lswitchboard"
LIBPYTHON = "{LIBDIR}/libpython{LDVERSION}.so.1.0".format_map(sysconfig.get_config_vars())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("one_board")


@pytest.fixture(scope="module")
def plugin(folder):
    """It links nothing."""
    (folder / "plugin.c").write_text(
        "#include <switchboard.h>\n"
        "void *board(void) { return sb_import() ? sb_import()->default_board() : NULL; }\n"
    )
    return compile_library(folder / "plugin.c", folder / "plugin.so")


@pytest.fixture(scope="module")
def host(folder, plugin):
    program = compile_program("board_host.c", folder / "host", *LINK, "-ldl")

    def run(*steps):
        done = subprocess.run(
            [program, plugin, LIBPYTHON, *steps], env=variables(), capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return done

    run.command = program, plugin, LIBPYTHON
    return run


USE = f"import sys; sys.path += {sys.path!r}; import switchboard; board = switchboard.default()"
NAME_DOMAINS = f"{USE}; print(*[each.name for each in board.domains], flush=True)"


def test_a_plugin_finds_the_board_of_a_host_without_python(host):
    assert host("import", "start", "import").stdout == "none\nstarted\nsame\n"


def test_a_host_finds_the_board_of_its_python(host):
    assert host(USE, "start", "import", NAME_DOMAINS).stdout == "started\nsame\nhost\n"


def test_a_python_that_comes_after_sb_start_makes_no_second_board(host):
    done = host("start", USE, USE, "import")
    assert done.stdout == "started\nsame\n"
    assert done.stderr.count("StateError: this process already has its board") == 2


def test_a_commands_python_never_keeps_the_programs_from_its_board(cli, host):
    steps = "zone", USE, "start", "import", NAME_DOMAINS
    done = cli("trace", "--", "env", "PATH=", *host.command, *steps)  # libpython would search it
    assert done.out == "started\nsame\nhost\n"
    assert "once its own Python had loaded switchboard" in done.err


def test_sb_import_needs_no_gil(plugin):
    script = """
        import ctypes, sys
        free, held = ctypes.CDLL(sys.argv[1]).board, ctypes.PyDLL(sys.argv[1]).board
        sys.modules["switchboard"] = None
        assert free() == 0
        del sys.modules["switchboard"]
        assert free() == held() != 0
    """
    run_python(script, plugin)


def test_a_preloaded_tool_is_refused_until_python_has_started(tmp_path):
    (tmp_path / "tool.c").write_text(
        "#include <stdio.h>\n#include <switchboard.h>\n"
        "__attribute__((constructor)) int start(void) {\n"
        "    const char *problem;\n"
        "    return sb_start(&problem) ? 1 : (fputs(problem, stderr), 0);\n"
        "}\n"
    )
    tool = compile_library(tmp_path / "tool.c", tmp_path / "tool.so", *LINK)
    script = """
        import ctypes, sys, switchboard
        switchboard.default()
        assert ctypes.CDLL(sys.argv[1]).start() == 1
        assert not hasattr(ctypes.CDLL(None), "QX_IsInitialized")
    """
    assert "switchboard run --tool" in run_python(script, tool, LD_PRELOAD=str(tool)).stderr


def test_a_program_of_the_first_release_is_told_to_rebuild(host):
    assert "0.1: rebuild it" in host("old").stdout
