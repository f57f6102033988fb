"""CUPTI 13.2 crashes at its first call if it cannot use the driver, and so does the one here."""

import pytest
from support import compile_library, run_python

FUNCTIONS = "GetVersion GetResultString Subscribe Subscribe_v2 Unsubscribe EnableCallback"
FUNCTIONS += " EnableDomain GetCallbackState Finalize GetDeviceId GetContextId"
SCRIPT = """
    import ctypes, sys, pytest, switchboard
    if sys.argv[2]:
        ctypes.CDLL(sys.argv[2])
    with pytest.raises(switchboard.SourceError) as raised:
        switchboard.default().attach("cuda", library=sys.argv[1])
    print(raised.value)
"""


def build(folder, name, code):
    (source := folder / f"{name}.c").write_text(code)
    return compile_library(source, folder / name, f"-Wl,-soname,{name}")


@pytest.mark.parametrize(
    ("driver", "cause"),
    [
        ("", "has no driver"),
        ("int other;", "undefined symbol: cuDriverGetVersion"),
        ("int cuDriverGetVersion(int *v) { return *v = 0, 34; }", "gives error 34"),  # the stub's
        ("int cuDriverGetVersion(int *v) { return *v = 12040, 0; }", "and the driver for 12"),
    ],
)
def test_cupti_13_is_not_called_without_a_driver_that_it_can_use(tmp_path, driver, cause):
    opening = "import ctypes; ctypes.CDLL('libcuda.so.1')"
    if not driver and run_python(opening, status=None).returncode == 0:
        pytest.skip("needs a machine without NVIDIA's driver")
    code = "".join(f"void cupti{name}(void) {{ __builtin_trap(); }}" for name in FUNCTIONS.split())
    cupti = build(tmp_path, "libcupti.so.13", code)
    output = run_python(SCRIPT, cupti, driver and build(tmp_path, "libcuda.so.1", driver)).stdout
    assert cause in output and "needs an NVIDIA GPU" in output
