import ctypes
import importlib.util
import subprocess
import sys
import sysconfig

import pytest
from support import TESTS, compile_library, run_python

import switchboard
from switchboard import ALL, CHandler, Site

PYTHON_H = f"-I{sysconfig.get_paths()['include']}"


def load(path):
    spec = importlib.util.spec_from_file_location(path.stem, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


@pytest.mark.parametrize("loader", [ctypes.CDLL, ctypes.PyDLL], ids=["no GIL", "GIL"])
@pytest.mark.parametrize(
    "scenario",
    ["events", "one_tool", "switches", "changes_inside_a_handler", "bad_calls", "bad_layouts"],
)
def test_scenario(board, native, libraries, scenario, loader):
    path = str(libraries("scenarios.c", "-pedantic"))
    assert ctypes.PyDLL(path).load()
    line = loader(path)[scenario](native.board(board))
    assert line == 0, (TESTS / "support/native/scenarios.c").read_text().splitlines()[line - 1]


@pytest.fixture(scope="module")
def c_extension(libraries):
    return load(libraries("c_extension.c", PYTHON_H))


def test_a_c_extension_declares_a_queued_domain_with_a_layout(c_extension):
    seen, board = [], switchboard.default()
    with board.register("cdb", ALL, seen.append):
        c_extension.run("select 1")
    assert board.domain("cdb").queued
    assert [(e.site, e.data.sql, e.data.keys, e.result) for e in seen] == [
        (Site.ENTER, "select 1", (3, 4), None),
        (Site.EXIT, "select 1", (3, 4), 2),
    ]


def test_the_emitters_own_exception_survives_a_python_handler(c_extension):
    seen, board = [], switchboard.default()
    with (
        board.register("cdb", ALL, lambda event: seen.append(event.name), queued=False),
        pytest.raises(KeyError, match="mine"),
    ):
        c_extension.fail_then_emit()
    assert seen == ["query"]


@pytest.mark.parametrize("stand_in", ["None", "type(sys)('switchboard')"])
def test_a_library_carries_on_without_switchboard(libraries, stand_in):
    script = f"""
        import sys
        sys.modules["switchboard"] = {stand_in}
        sys.path.append(sys.argv[1])
        import c_extension
        assert c_extension.run("select 1") == 2
    """
    run_python(script, libraries("c_extension.c", PYTHON_H).parent)


def test_the_header_links_into_a_program_without_python(tmp_path, emulator):
    source, program = tmp_path / "main.c", tmp_path / "main"
    source.write_text("#include <switchboard.h>\nint main(void) { return sb_import() ? 1 : 7; }\n")
    subprocess.run(["cc", f"-I{switchboard.get_include()}", source, "-o", program], check=True)
    assert subprocess.run([*emulator, program]).returncode == 7


def test_a_library_built_for_a_later_release_gets_an_import_error(tmp_path):
    header = (TESTS.parent / "switchboard/include/switchboard.h").read_text()
    (tmp_path / "switchboard.h").write_text(header.replace("} sb_api;", "void *more; } sb_api;"))
    (source := tmp_path / "later.c").write_text(
        '#include "switchboard.h"\nint load(void) { return sb_import() != NULL; }\n'
    )
    with pytest.raises(ImportError, match="does not fit"):
        ctypes.PyDLL(str(compile_library(source, tmp_path / "later.so"))).load()


def test_a_library_built_for_the_first_release_is_told_to_rebuild():
    import_capsule = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.c_char_p, ctypes.c_int)
    with pytest.raises(ImportError, match=r"0\.1: rebuild it"):
        import_capsule(("PyCapsule_Import", ctypes.pythonapi))(b"switchboard._C_API", 0)


def test_a_cpp_extension_gets_python_objects(board, query, libraries):
    extension = load(libraries("cpp_extension.cpp", PYTHON_H))
    with pytest.raises(RuntimeError, match="board is NULL"):
        extension.start("not a board")
    extension.start(board)
    query.emit("a")
    with query.span("b"):
        pass
    assert extension.stop() == (0, "abb") and not query.active


@pytest.mark.slow_native
def test_a_cython_extension_emits_and_exports_a_handler(board, query, counter, tmp_path):
    source, generated = (
        TESTS / "support/native/cython_extension.pyx",
        tmp_path / "cython_extension.c",
    )
    include = f"-I{switchboard.get_include()}"
    subprocess.run([sys.executable, "-m", "cython", include, source, "-o", generated], check=True)
    extension = load(compile_library(generated, generated.with_suffix(".so"), PYTHON_H, "-w"))
    board.register("db", "query", CHandler(extension.__pyx_capi__["add_results"], counter))
    extension.run(board, 100)
    assert counter.value == sum(range(100))
