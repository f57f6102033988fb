"""These classes are the commands `dump`, `replace` and `profile`.

They are outside the package `kernels`, whose import brings NumPy and has to wait for a runtime.
"""

from __future__ import annotations

import os
import re

from switchboard import ArgumentValueError, Run, Tool, declarations

from .._base.stderr import reporting, say
from ._outputs import check_output, open_partial, partial_of, publish
from ._paths import expand
from ._quantities import as_bytes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from argparse import ArgumentParser
    from collections.abc import Sequence
    from typing import Any

    from switchboard import Subscriber

    from ._notes import Note
    from .kernels._tool import KernelTool

_NEEDS_A_PROGRAM = {"--from": "it needs the program's own memory"}


def declare_types(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--arg",
        action="append",
        default=[],
        metavar="N=TYPE",
        help="give an argument a type, such as 0=f32[4096,4096]",
    )


def pairs(given: Sequence[str], example: str) -> dict[Any, str]:
    found: dict[Any, str] = {}
    for text in given:
        key, _, value = text.partition("=")
        if not key.strip() or not value:
            raise ArgumentValueError(f"{text!r} should look like {example}")
        if found.setdefault(key.strip(), value) != value:
            raise ArgumentValueError(f"{key.strip()!r} is given twice")
    return found


class _KernelCommand(Tool):
    """This runs the context manager of the package `kernels` that has the subclass's name."""

    starts_with_board = True  # so that it hears of a runtime that another tool holds
    survives_fork = True
    uses_stdout = False

    _inner: KernelTool | None = None

    @classmethod
    def add_options(cls, parser: ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--kernel",
            action="append",
            metavar="GLOB",
            help="match a kernel's name, mangled or not",
        )
        add(
            "--launch",
            action="append",
            metavar="N,N-M",
            help="match launch indices, as trace shows them",
        )
        add(
            "--nth",
            action="append",
            metavar="N,N-M",
            help="match that kernel's launches; 1 is its first",
        )

    @classmethod
    def _own_settings(cls, options: Any) -> dict[str, Any]:
        raise NotImplementedError

    @classmethod
    def _make(cls, settings: dict[str, Any]) -> KernelTool:
        from . import kernels

        made: KernelTool = getattr(kernels, cls.__name__.removesuffix("Tool").lower())(**settings)
        return made

    @classmethod
    def prepare(cls, run: Run) -> list[str]:
        options = run.options
        chosen = {"kernel": options.kernel, "launch": options.launch, "nth": options.nth}
        settings = chosen | cls._own_settings(options)
        options.settings = {name: value for name, value in settings.items() if value is not None}
        options.choices = cls._make(options.settings)._choices  # which also checks the settings
        return [name for name, each in declarations().items() if each.runtime]

    def start(self, subscriber: Subscriber, options: Any) -> None:
        self._settings = options.settings

    def on_source(self, name: str) -> None:
        if self._inner is None:
            self._inner = self._make(self._settings)
            self._inner._pass_on, self._inner._sources = self._pass_on, ()
            self._inner.__enter__()
        self._inner._follow(name)

    def _pass_on(self, note: Note) -> None:
        self.send(note)
        if text := note.get("warning") or note.get("error"):
            say(text)

    def finish(self) -> None:
        if self._inner is not None:
            self._inner._close()

    @classmethod
    def _show(cls, run: Run) -> None:
        """Show what the tool has found, beside what it has done."""

    @classmethod
    def report(cls, run: Run) -> int | None:
        """Show the results, and fail a program that succeeded if the tool has not done its job."""
        from ._notes import values
        from .kernels._verdict import failure

        notes = [note for process in run.processes for note in process.messages]
        states = [f"{name}: {state}" for name, state in run.sources.items()] or run.gaps
        verdict = failure(notes, run.options.choices, states)
        for text in filter(None, values(notes, "done")):
            say(text)
        cls._show(run)
        for gap in run.gaps:
            if gap not in str(verdict):
                say(f"not seen: {gap}")
        if isinstance(verdict, LookupError):
            say(str(verdict))
        elif verdict is not None:  # again, since the program's own output may have buried it
            say(str(verdict).splitlines()[0].rstrip(":"))
        return run.status or int(verdict is not None)


class DumpTool(_KernelCommand):
    """Run a program, and save launches with their code and buffers."""

    conflicts = _NEEDS_A_PROGRAM | {
        "replace": "a dump would hold the original code with the replacement's results"
    }

    @classmethod
    def add_options(cls, parser: ArgumentParser) -> None:
        super().add_options(parser)
        declare_types(parser)
        add = parser.add_argument
        add(
            "-o",
            "--output",
            default="dumps",
            help="the folder; takes {rank}, {host} and {pid}; default: dumps",
        )
        add("--max-count", type=int, metavar="N", help="stop after this many dumps; default: 100")
        add(
            "--max-bytes",
            metavar="SIZE",
            help="stop before this many bytes; default: 8G",
        )

    @classmethod
    def _own_settings(cls, options: Any) -> dict[str, Any]:
        return {
            "output": os.path.abspath(options.output),
            "args": pairs(options.arg, "0=f32[4096,4096]"),
            "max_count": options.max_count,
            "max_bytes": options.max_bytes and as_bytes(options.max_bytes),
        }


class ReplaceTool(_KernelCommand):
    """Run a program, with the code of FILE in place of a kernel, for each KERNEL=FILE."""

    conflicts = _NEEDS_A_PROGRAM | {
        "replace": "a launch runs one kernel. Give all the replacements to one"
    }

    @classmethod
    def add_options(cls, parser: ArgumentParser) -> None:
        super().add_options(parser)
        parser.set_defaults(words=[])

    @classmethod
    def _own_settings(cls, options: Any) -> dict[str, Any]:
        files = pairs(options.words, "saxpy=faster.cl")
        return {"kernels": {k: os.path.abspath(os.path.expanduser(v)) for k, v in files.items()}}


def _is_profile(path: str) -> bool:
    with open(path, "rb") as file:
        head = file.read(200)
    return re.match(rb'\s*\[\s*\{\s*"format":\s*\d+,\s*"status":', head) is not None


class ProfileTool(_KernelCommand):
    """Run a program, and show the hot instructions of its kernels."""

    conflicts = _NEEDS_A_PROGRAM | {
        "profile": "a launch is sampled by one. Give all the kernels to it"
    }

    @classmethod
    def add_options(cls, parser: ArgumentParser) -> None:
        super().add_options(parser)
        add = parser.add_argument
        add("-o", "--output", help="also write the profiles to this file, as a JSON list")
        add("--max-count", type=int, metavar="N", help="stop after so many launches; default: 100")

    @classmethod
    def _own_settings(cls, options: Any) -> dict[str, Any]:
        if options.output:
            options.output = expand(options.output, os.getpid())
            check_output(options.output, "profile", _is_profile)
        return {"max_count": options.max_count}

    @classmethod
    def _show(cls, run: Run) -> None:
        from .kernels._profile import profiles_in

        profiles = [each for process in run.processes for each in profiles_in(process.messages)]
        with reporting() as stderr:
            for each in profiles:
                print(f"\n{each}", file=stderr)
        if (output := run.options.output) and profiles:
            try:
                with open_partial(partial := partial_of(output), output) as file:
                    file.write(f"[{', '.join(e.to_json(run.gaps) for e in profiles)}]\n".encode())
                publish(partial, output)
            except OSError as error:
                raise ArgumentValueError(f"cannot write to {output}: {error.strerror}") from None
