"""Run a program, and find where its first NaN came from, or who writes its parameters."""

import argparse
import os

from .._base.errors import ArgumentValueError
from .._run.supervisor import exit_like
from ..tools._notes import make_folder, read_notes, write_settings
from ..tools._paths import expand
from ..tools._watch_start import VARIABLE
from ._programs import USAGE, command_of, declare_program, start


def declare(parser: argparse.ArgumentParser) -> None:
    parser.usage = f"switchboard watch (--nonfinite | --tensor GLOB) [options] {USAGE}"
    add = parser.add_argument
    add("--nonfinite", action="store_true", help="find the first NaN or infinity that matters")
    add("--tensor", action="append", metavar="GLOB", help="watch these parameters and buffers")
    add("--gradients", action="store_true", help="and their gradients")
    add("--optimizer", action="store_true", help="report the optimizer's own writes too")
    add(
        "--when", choices=["changed", "overrun", "nonfinite"], help="which writes; default: changed"
    )
    add("--on-change", choices=["log", "stop"], help="default: stop for --nonfinite, or else log")
    add("-o", "--output", metavar="FOLDER", help="for dumps; takes {rank}, {host} and {pid}")
    add("--content", action="store_true", help="dump the tensors' values, not only checksums")
    add("--dump-nums", type=int, metavar="N", help="at most this many dumps of each tensor")
    declare_program(parser)


def _check(options: argparse.Namespace) -> None:
    if not (options.nonfinite or options.tensor):
        raise ArgumentValueError("say what to watch: --nonfinite, or --tensor and a glob")
    for name in "gradients", "optimizer", "when", "content", "dump_nums":
        given = getattr(options, name)
        if given is not None and given is not False and not options.tensor:
            raise ArgumentValueError(f"--{name.replace('_', '-')} goes with --tensor")
    if options.content and not options.output:
        raise ArgumentValueError("--content needs a folder: give -o")
    if (options.dump_nums or 0) < -1:
        raise ArgumentValueError(f"--dump-nums must be 0 or more, not {options.dump_nums}")
    if options.output:
        _check_output(expand(options.output, os.getpid()), bool(options.tensor))


def _check_output(folder: str, has_index: bool) -> None:
    """Now, and not after hours of training."""
    if has_index and os.path.exists(index := os.path.join(folder, "index.jsonl")):
        raise ArgumentValueError(f"{index} exists, and is never overwritten: choose another -o")
    while not os.path.exists(folder):
        folder = os.path.dirname(folder)
    if not (os.path.isdir(folder) and os.access(folder, os.W_OK | os.X_OK)):
        raise ArgumentValueError(f"cannot write to {folder}: it is no folder, or it is read-only")


def run(options: argparse.Namespace) -> int:
    command = command_of(options)
    _check(options)
    settings = {
        name: getattr(options, name)
        for name in ("nonfinite", "gradients", "optimizer", "on_change", "content")
    }
    settings["tensors"] = options.tensor or []
    settings["when"] = options.when or "changed"
    settings["output"] = os.path.abspath(options.output) if options.output else None
    settings["dump_nums"] = -1 if options.dump_nums is None else options.dump_nums
    try:
        folder = make_folder(None)
    except OSError as error:
        raise ArgumentValueError(f"cannot make a temporary folder: {error}") from None
    try:
        write_settings(folder, settings)
        status = start(command, VARIABLE, folder).wait()
        notes = [note for _, own in sorted(read_notes(folder).items()) for note in own]
    finally:
        import shutil  # only now, since it is slow to import

        shutil.rmtree(folder, ignore_errors=True)
    from ._watch_ending import conclude

    return exit_like(conclude(notes, settings, status))
