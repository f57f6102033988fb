"""The private Python's loader, on damaged libraries and under a job's limits."""

import struct
from pathlib import Path

import pytest
from support import compile_library, run_python

import switchboard

LINKED = Path(switchboard.__file__).parent / "lib/libswitchboard.so"
OPEN = """
    import ctypes, os, resource, signal, sys
    sbopen = ctypes.CDLL(sys.argv[1]).sbopen
    sbopen.restype = ctypes.c_void_p
    opened = lambda path: bool(sbopen(os.fsencode(path), os.RTLD_NOW))
"""
DYNAMIC, DYNSYM, FAR = 6, 11, 1 << 40


@pytest.fixture
def extension(tmp_path):
    (tmp_path / "tiny.c").write_text("int PyInit_tiny(void) { return 0; }")
    return compile_library(tmp_path / "tiny.c", tmp_path / "tiny.so")


def damages(content):
    """Yield the place, the format and a wrong value of each offset that only we would read."""
    (table,), (count,) = struct.unpack_from("Q", content, 40), struct.unpack_from("H", content, 60)
    yield 32, "Q", FAR  # the segments, which the system's loader then refuses
    yield 40, "Q", 2**64 - 64  # the sections, so that their end wraps round
    for header in range(table, table + 64 * count, 64):
        _, kind, *_, link = struct.unpack_from("IIQQQQI", content, header)
        if kind in (DYNAMIC, DYNSYM):
            yield header + 24, "Q", FAR
            yield header + 32, "Q", FAR
        if kind == DYNSYM:
            yield header + 40, "I", 1 << 30
            yield table + 64 * link + 24, "Q", FAR
            yield table + 64 * link + 32, "Q", 1


def test_offsets_that_leave_the_file_are_not_followed(extension, tmp_path):
    content, paths = extension.read_bytes(), []
    for number, (place, format, value) in enumerate(damages(content)):
        damaged = bytearray(content)
        struct.pack_into(format, damaged, place, value)
        paths.append(tmp_path / f"damaged{number}.so")
        paths[-1].write_bytes(damaged)
    assert len(paths) == 9
    script = """
    for path in sys.argv[2:]:
        opened(path)
    assert "memfd:damaged" not in open("/proc/self/maps").read()
    """
    run_python(OPEN + script, LINKED, *paths)


def test_a_low_limit_on_open_files_is_enough(extension):
    script = """
    resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
    assert opened(sys.argv[2]) and "memfd:tiny" in open("/proc/self/maps").read()
    """
    run_python(OPEN + script, LINKED, extension)


def test_a_limit_on_file_size_does_not_end_the_program(extension):
    script = """
    signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    assert not opened(sys.argv[2])
    """
    run_python(OPEN + script, LINKED, extension)
