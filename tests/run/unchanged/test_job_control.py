"""The command passes on signals, stops with its program, and exits with its status."""

import os
import signal
from contextlib import contextmanager, suppress

import pytest
from support import wait_until
from support.cli import TIMEOUT, state_of, wait_for_supervision

pytestmark = pytest.mark.slow

READY = "\nprint(os.getpid(), flush=True)\n"
# Python puts off a signal that comes just before a sleep until that ends.
WAIT = "for _ in range(6000): time.sleep(0.01)"


@contextmanager
def job(cli, script, *options):
    """Start it as a shell does, and yield the command and the program's id."""
    with cli.start("trace", *options, cli.program(script), process_group=0) as command:
        try:
            program = int(command.stdout.readline())
            wait_for_supervision(command)
            yield command, program
        finally:
            with suppress(ProcessLookupError):
                os.killpg(command.pid, signal.SIGKILL)


def add_start_up_hook(cli, source):
    (cli.folder / "hooks").mkdir()
    (cli.folder / "hooks/sitecustomize.py").write_text(source)
    cli.environment["PYTHONPATH"] = str(cli.folder / "hooks")


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_it_stops_and_goes_on_with_the_program(cli, send):
    with job(cli, READY + "input()") as (command, program):
        for _ in range(3):
            send(command.pid, signal.SIGTSTP)
            wait_until(lambda: state_of(command.pid) == state_of(program) == "T")
            send(command.pid, signal.SIGCONT)
            wait_until(lambda: "T" not in (state_of(command.pid), state_of(program)))
        command.communicate("\n", timeout=TIMEOUT)
        assert command.returncode == 0


def test_a_program_that_handles_ctrl_z_is_not_stopped(cli):
    script = "signal.signal(signal.SIGTSTP, lambda *_: sys.exit(5))" + READY + WAIT
    with job(cli, script) as (command, _):
        os.killpg(command.pid, signal.SIGTSTP)
        assert command.wait(TIMEOUT) == 5


def test_a_program_that_is_stopped_and_continued_alone_is_still_waited_for(cli):
    with job(cli, READY + "input()") as (command, program):
        os.kill(program, signal.SIGSTOP)
        wait_until(lambda: state_of(program) == "T")
        os.kill(program, signal.SIGCONT)
        command.communicate("\n", timeout=TIMEOUT)
        assert command.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGALRM, signal.SIGWINCH, signal.SIGRTMIN + 1])
def test_any_signal_is_passed_on(cli, number):
    script = f"signal.signal({number}, lambda *_: sys.exit(5))" + READY + WAIT
    with job(cli, script) as (command, _):
        command.send_signal(number)
        assert command.wait(TIMEOUT) == 5


def test_killing_the_command_kills_the_program(cli):
    with job(cli, READY + "time.sleep(600)") as (command, program):
        command.kill()
        wait_until(lambda: state_of(program) == "Z")


def test_ctrl_c_twice_ends_the_writing_and_keeps_the_events(cli):
    """The hook keeps a writer that is quicker than the test from giving the file its name."""
    add_start_up_hook(cli, """
import sys, time
def hold(event, arguments):
    if event == "os.rename" and str(arguments[0]).endswith(".partial"):
        for _ in range(6000):
            time.sleep(0.01)
sys.addaudithook(hold)
""")  # fmt: skip
    script = "for _ in range(1_000_000): query.emit()" + READY
    with job(cli, script, "-o", "run.json.gz", "--events", "db") as (command, _):
        wait_until(lambda: list(cli.folder.glob("*.partial")), TIMEOUT)
        os.killpg(command.pid, signal.SIGINT)
        assert "Ctrl-C again" in command.stderr.readline()
        os.killpg(command.pid, signal.SIGINT)
        assert command.wait(TIMEOUT) == -signal.SIGINT and not (cli.folder / "run.json.gz").exists()
        folder = command.stderr.read().split("`")[1].split()[2]
    assert any(name.endswith(".journal") for name in os.listdir(folder))
    cli("snapshot", "--remove", folder)


SETUPS = {
    "stdout closed": lambda: os.close(1),
    "stderr closed": lambda: os.close(2),
    "stderr full": lambda: os.dup2(os.open("/dev/full", os.O_WRONLY), 2),
    "stderr unread": lambda: (ends := os.pipe(), os.dup2(ends[1], 2), os.close(ends[0])),
    "SIGCHLD ignored": lambda: signal.signal(signal.SIGCHLD, signal.SIG_IGN),
}


@pytest.mark.parametrize("command", [["trace", "--events", "db"], ["dump"]], ids=lambda c: c[0])
@pytest.mark.parametrize("setup", SETUPS)
def test_the_status_is_the_programs(cli, setup, command):
    script = "query.emit(); sys.exit(7 + (signal.getsignal(signal.SIGCHLD) == signal.SIG_IGN))"
    with cli.start(*command, cli.program(script), preexec_fn=SETUPS[setup]) as process:
        assert process.wait(TIMEOUT) == 7 + ("SIGCHLD" in setup)


@pytest.mark.pyopencl
def test_it_needs_no_proc(cli):
    add_start_up_hook(cli, """
import sys
def refuse(event, arguments):
    if event in ("open", "os.listdir") and str(arguments[0]).startswith("/proc/self"):
        raise FileNotFoundError(2, "as without /proc")
sys.addaudithook(refuse)
import os; access = os.access
os.access = lambda path, *rest: not str(path).startswith('/proc/self') and access(path, *rest)
""")  # fmt: skip
    script = "import pyopencl as cl; cl.Buffer(cl.create_some_context(False), 1, 64)"
    cli.trace(script)
    assert cli.events(name="alloc")


def test_a_reader_sees_the_end_when_the_program_closes_its_output(cli):
    with cli.start("trace", "--", "sh", "-c", "echo ready; exec >&-; read line") as process:
        assert process.stdout.read() == "ready\n" and process.poll() is None
        process.stdin.write("\n")
    assert process.returncode == 0


def test_a_script_without_a_first_line_for_the_kernel_goes_to_the_shell(cli):
    (cli.folder / "job").write_text('echo ran "$1"\n')
    (cli.folder / "job").chmod(0o755)
    assert cli("trace", "--", "./job", "a b").out == "ran a b\n"
