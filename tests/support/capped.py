"""These helpers run a scenario or the command under caps, for input past a limit.

    run_capped("...script...", argument, megabytes=200).stdout
    assert "too large" in command_capped("report", path, status=2).stderr

Past the memory cap an allocation fails, so assert on the refusal's words, not only on its status.
The time cap is on processor time, which a busy machine does not stretch. Children inherit both.
"""

import textwrap
from pathlib import Path

import switchboard
from support import PATIENCE, SANITIZERS, SLOWDOWN, TESTS, run_python

_ENVIRONMENT = {
    "PYTHONPATH": f"{TESTS}:{Path(switchboard.__file__).parent.parent}",
    "OPENBLAS_NUM_THREADS": "1",  # or numpy maps a buffer for each of the machine's cores
    "MIMALLOC_ARENA_RESERVE": "0",  # or a free-threaded Python starts with a gigabyte
}


def run_capped(script, *arguments, megabytes=512, seconds=10, status=0, **variables):
    """Do as `run_python` does. The cap counts all private, writable memory, stacks included."""
    caps = {"CPU": seconds * SLOWDOWN, "CORE": 0}
    if not SANITIZERS:  # a sanitizer maps terabytes
        caps["DATA"] = megabytes << 20
    prelude = "import resource"
    for name, cap in caps.items():
        prelude += f"; resource.setrlimit(resource.RLIMIT_{name}, ({cap}, {cap}))"
    return run_python(
        f"{prelude}\n{textwrap.dedent(script)}",
        *arguments,
        status=status,
        timeout=PATIENCE + 12 * seconds,  # An endless wait takes no processor time.
        **_ENVIRONMENT | variables,
    )


def command_capped(*arguments, **options):
    """Run `switchboard ARGUMENTS...`, with the options of `run_capped`."""
    script = "from switchboard.cli import main; raise SystemExit(main())"
    return run_capped(script, *arguments, **options)
