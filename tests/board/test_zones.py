"""These tests use switchboard.hpp, each in its own process, as zones use the default board."""

import re
import shutil
import subprocess
import textwrap

import pytest
from support import compile_library, run_python

import switchboard

STRICT = "-pedantic", "-Wshadow", "-Wconversion"
PRELUDE = """
import ctypes, sys
library = ctypes.CDLL(sys.argv[1])

def listen(domain="@zones"):
    import switchboard
    global board, seen
    board, seen = switchboard.default(), []
    note = lambda event: seen.append((event.domain, event.name, event.site.name, event.copy().data))
    return board.register(domain, "*", note, queued=False, pending=True)

def entered():
    return [f"{domain}.{name}" for domain, name, site, _ in seen if site == "ENTER"]
"""


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_library("zones.cpp", tmp_path_factory.mktemp("zones") / "zones.so", *STRICT)


@pytest.fixture
def run(library):
    return lambda script, *more: run_python(PRELUDE + textwrap.dedent(script), library, *more)


def test_zones_start_nothing_and_reach_a_board_that_appears_later(run):
    run("""
        library.solve()
        assert library.evaluations() == 0 and "switchboard" not in sys.modules
        registration = listen("solver")
        library.solve()
        assert [each[1:3] for each in seen] == [
            ("solve", "ENTER"), ("step", "ENTER"), ("step", "EXIT"), ("solve", "EXIT")
        ]
        assert library.evaluations() == 1
        registration.remove()
        assert library.evaluations() == 0
    """)


def test_fields_keep_their_types_and_their_text_until_the_exit(run):
    run("""
        listen()
        for length in 0, 100, 112, 113, 5000:
            seen.clear()
            library.fields(length)
            expected = (-2, 2**64 - 2, 0.5, True, -3, 64, None, "before", "x" * length)
            assert [tuple(data._asdict().values()) for *_, data in seen] == [expected] * 2
        seen.clear()
        library.named()
        assert [data.zone_name for *_, data in seen[::2]] == ["file 0", "file 1"]
    """)


@pytest.mark.unsanitized  # ASan cannot intercept the exceptions of a libstdc++ that is loaded late.
def test_an_exception_ends_a_zone(run):
    run("""
        listen()
        library.throwing()
        assert [site for _, _, site, _ in seen] == ["ENTER", "EXIT"]
    """)


@pytest.mark.parametrize("first", ["library.counted()", "board.add_domain('counters').add('mine')"])
def test_counters_share_their_domain_with_pythons(run, first):
    run(f"""
        listen()
        {first}
        library.counted()
        counters = board.domain("counters")
        assert [data.value for *_, data in seen[-3:]] == [-1, 7, 1.5]
        board.add_domain("counters").add("mine").emit(4)
        assert seen[-1] == ("counters", "mine", "INSTANT", 4)
        assert sorted(each.name for each in counters) == ["depth", "mine"]
    """)


def test_a_name_that_is_taken_gets_a_number_and_a_refused_zone_says_so_once(run):
    done = run("""
        listen()
        library.clashing()
        assert entered() == ["solver.scale", "solver.scale", "solver.scale#2", "device#2.launch"]
        library.refused(), library.refused()
        board.add_domain("db", ["query"])["query"].emit()
        assert len(seen) == 8
        import switchboard
        try:
            board.remove_domain("solver")
        except switchboard.ConflictError as error:
            print(error)
    """)
    assert "has zones" in done.stdout
    assert done.stderr.count("twice of solver is off: two fields are named 'a'") == 1


def test_libraries_share_a_zone_and_can_be_unloaded(run, library, tmp_path):
    script = """
        import _ctypes
        listen()
        library.solve()
        for _ in range(2):
            other = ctypes.CDLL(sys.argv[2])
            other.solve()
            _ctypes.dlclose(other._handle)
            assert "other.so" not in open("/proc/self/maps").read()
        assert entered() == ["solver.solve", "solver.step"] * 3
        assert [each.name for each in board.domain("solver")] == ["solve", "step"]
    """
    flags = "-fvisibility=hidden", "-O0", "-ffunction-sections", "-Wl,--gc-sections"
    run(script, compile_library("zones.cpp", tmp_path / "other.so", *flags))


def test_a_library_with_default_visibility_exports_nothing_of_the_header(library):
    symbols = subprocess.check_output(["nm", "-DC", "--defined-only", library], text=True)
    assert " solve" in symbols and not re.findall(r".*(?:switchboard|sb_).*", symbols)


def assembly(*flags):
    if not shutil.which("c++"):
        pytest.skip("needs c++")
    source = """
        #include <switchboard.hpp>
        extern "C" int probe(int only_for_zones) {
            SB_ZONE("a", "b", SB_FIELD("n", only_for_zones));
            SB_COUNTER("c", only_for_zones);
            return 1;
        }
    """
    command = ["c++", "-xc++", "-", "-S", "-o-", "-O2", "-Wall", "-Wextra", "-Werror", *STRICT]
    command += [f"-I{switchboard.get_include()}", *flags]
    return subprocess.check_output(command, input=source, text=True)


def test_a_macro_compiles_zones_away():
    assert "sb_zones_table_" in assembly("-std=c++20", "-fno-exceptions", "-fno-rtti")
    assert not re.search("sb_|switchboard", assembly("-DSB_DISABLE"))


@pytest.mark.unsanitized  # It throws too.
def test_a_subscriber_owns_its_handlers(library, tmp_path):
    tool = compile_library("subscribers.cpp", tmp_path / "subscribers.so", *STRICT)
    script = """
        import ctypes, sys
        solve = ctypes.CDLL(sys.argv[1]).solve
        print(ctypes.CDLL(sys.argv[2]).failing_line(solve))
    """
    assert run_python(script, library, tool).stdout == "0\n"
