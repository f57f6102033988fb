"""What a signal handler raises, and any other interrupt, reaches the program."""

import pytest
from support import run_python

BOARD = """
import functools, os, signal, sys, threading, time, switchboard
board = switchboard.Switchboard()
query = board.add_domain("db", ["query"])["query"]
alarm = lambda *_: signal.raise_signal(signal.SIGALRM)
def time_out(*_):
    raise TimeoutError
signal.signal(signal.SIGALRM, time_out)
def outcome(function, *arguments):
    try:
        print("returned", function(*arguments))
    except BaseException as error:
        print(type(error).__name__)
class Runtime(switchboard.Source):
    name = "runtime"
    def open(self):
        self.add_domain("rt", ["call"])
    def update(self, wanted):
        on_update()
    def disconnect(self):
        on_disconnect()
on_update = on_disconnect = lambda: None
"""


def printed(*lines, arguments=()):
    done = run_python(BOARD + "\n".join(lines), *arguments)
    assert done.stderr == ""
    return done.stdout.splitlines()


@pytest.mark.parametrize(
    "handler",
    [
        "pass",
        "def h(number, frame):\n del number, frame; raise TimeoutError",
        "def h(number, frame):\n signal.signal(number, signal.SIG_IGN); time_out()",
        "h = functools.partial(time_out, 'first')",
        "class H:\n def __call__(self, number, frame): raise TimeoutError\nh = H()",
    ],
)
def test_a_signal_handlers_error_is_no_failure_of_the_handler_that_it_met(handler):
    assert printed(
        f"h = time_out\n{handler}\nsignal.signal(signal.SIGALRM, h)",
        "board.register('db', 'query', alarm)",
        "board.register('db', 'query', lambda event: print('still called'))",
        "outcome(query.emit); print(board.stats().errors)",
    ) == ["still called", "TimeoutError", "0"]


def test_a_handlers_own_timeout_error_stays_isolated():
    script = "board.register('db', 'query', lambda e: time.sleep(-1)); outcome(query.emit)"
    assert run_python(BOARD + script).stdout == "returned None\n"


@pytest.mark.parametrize(
    ("action", "name"), [("time_out()", "TimeoutError"), ("sys.exit()", "SystemExit")]
)
def test_under_a_native_emitter_it_is_raised_once_that_has_returned(native, action, name):
    assert printed(
        "from support import Native; native, seen, signals = Native(sys.argv[1]), [], []",
        f"signal.signal(signal.SIGALRM, lambda *_: signals.append(1) or {action})",
        "board.register('db', 'query', alarm, once=True)",
        "board.register('db', 'query', lambda event: seen.append(1))",
        "outcome(native.lib.emit_in_turns, native.find(board, 'db', 'query'), 4)",
        "print(len(seen), len(signals), board.stats().errors)",
        arguments=[native.path],
    ) == [name, "4 1 0"]


def test_an_isolated_plugin_does_not_swallow_it():
    assert printed(
        "from switchboard.hooks import PluginManager, HookimplMarker",
        "class Plugin:\n @HookimplMarker('p')\n def work(self): alarm()",
        "manager = PluginManager('p', isolate=True); manager.register(Plugin())",
        "outcome(manager.hook.work)",
    ) == ["TimeoutError"]


@pytest.mark.parametrize(
    ("cause", "name"),
    [
        ("board.register('source', 'detaching', lambda event: sys.exit(3))", "SystemExit"),
        ("board.register('source', 'detaching', alarm)", "TimeoutError"),
        ("on_disconnect = alarm", "TimeoutError"),
        ("on_disconnect = alarm; Runtime.inline_steps = True", "TimeoutError"),
        ("on_disconnect = sys.exit; Runtime.inline_steps = True", "SystemExit"),
    ],
)
@pytest.mark.parametrize("where", ["outcome(board.finalize)", "outcome(source.finalize)"])
def test_an_interrupt_inside_finalize_reaches_its_caller_and_it_detaches(cause, name, where):
    assert printed(
        "source = board.attach(Runtime())", cause, where, "board.flush()",
        "print(source.status.attached)",
    ) == [name, "False"]  # fmt: skip


def test_an_exit_inside_finalize_ends_only_its_thread():
    assert printed(
        "board.attach(Runtime()); board.register('source', 'detaching', lambda event: sys.exit())",
        "thread = threading.Thread(target=outcome, args=[board.finalize])",
        "thread.start(); thread.join(); print('went on')",
    ) == ["SystemExit", "went on"]


def test_an_interrupted_registration_has_not_happened():
    assert printed(
        "board.attach(Runtime()); calls = iter([alarm])",
        "on_update = lambda: next(calls, int)()",
        "outcome(board.register, 'rt', 'call', print); print(board.stats().registrations)",
    ) == ["TimeoutError", "0"]


@pytest.mark.parametrize(
    "call", ["board.finalize", "source.finalize", "registration.remove", "tool.close"]
)
def test_a_timeout_bounds_a_sources_step_and_calling_again_waits_again(call):
    assert printed(
        "source, tool, go = board.attach(Runtime()), board.subscriber('t'), threading.Event()",
        "registration = tool.register('rt', 'call', print)",
        "on_update = on_disconnect = go.wait",
        f"outcome({call}, 0.05); go.set(); outcome({call}, None)",
    ) == ["returned False", "returned True"]


def test_finalize_detaches_in_an_atexit_function_that_is_older_than_the_import():
    early = "import atexit; atexit.register(lambda: print(board.finalize()))\n"
    late = "board.attach(Runtime()); on_disconnect = lambda: print('disconnected')"
    assert run_python(early + BOARD + late).stdout.split() == ["disconnected", "True"]


DELIVER = "board.register('db', 'query', {}, queued=True); query.emit(); board.flush(None)"


def test_our_threads_leave_a_blocked_signal_to_sigwait():
    assert printed(
        DELIVER.format("id"),
        "board.attach(Runtime()); board.finalize()",
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])",
        "os.kill(os.getpid(), signal.SIGTERM); time.sleep(0.1)",
        "print(signal.sigwait([signal.SIGTERM]).name)",
    ) == ["SIGTERM"]


@pytest.mark.parametrize("keyword", ["", "command="])
def test_they_leave_it_while_a_handler_waits_in_os_system(keyword):
    assert printed(
        "signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])",
        DELIVER.format(f"lambda event: print(os.system({keyword}'kill $PPID; exit 3') >> 8)"),
        "print(signal.sigwait([signal.SIGTERM]).name)",
    ) == ["3", "SIGTERM"]


@pytest.mark.parametrize("arguments", ["", "cmd='true'", "'true', command='true'"])
def test_os_system_refuses_wrong_arguments_in_a_handler_too(arguments):
    call = f"lambda event: outcome(lambda: os.system({arguments}))"
    assert printed(DELIVER.format(call)) == ["TypeError"]


def test_a_signal_that_a_queued_handler_raises_reaches_the_program():
    """Python puts off a signal that comes just before a sleep, so the sleeps are short."""
    script = f"def main():\n {DELIVER.format('alarm')}\n for _ in range(6000): time.sleep(0.01)"
    assert printed(script, "outcome(main)") == ["TimeoutError"]


def test_our_threads_are_not_pinned_with_the_thread_that_starts_them():
    assert printed(
        "cpus = os.sched_getaffinity(0); os.sched_setaffinity(0, [min(cpus)])",
        DELIVER.format("lambda event: print(os.sched_getaffinity(0) == cpus)"),
    ) == ["True"]
