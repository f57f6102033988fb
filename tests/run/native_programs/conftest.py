import pytest
from support import compile_program


@pytest.fixture(scope="session")
def programs(tmp_path_factory):
    """Compile a file of tests/support/native once, and return the executable's path."""
    folder = tmp_path_factory.mktemp("programs")

    def program(source, *flags):
        path = folder / source.partition(".")[0]
        return path if path.exists() else compile_program(source, path, *flags)

    return program


@pytest.fixture
def app(programs, system_platform):
    """It launches the kernel `fill` twice, and fails unless that writes 42."""
    return programs("opencl_program.c", "-lOpenCL")
