"""The command prepares the tools, runs the program, and lets each tool report."""

from __future__ import annotations

import os
import sys
import time
from _pickle import dumps  # which is quicker to import than `pickle`
from types import SimpleNamespace

from .._base.errors import ArgumentValueError, SwitchboardError
from .._base.procfs import start_of
from .._base.stderr import say
from .._board.discovery import declaration_of
from . import environment, messages
from .api import Run, Tool
from .messages import Record
from .plan import Plan, PlannedTool, folder_of_tool, read_plan, runs, write_plan
from .store import StoredRun, unwritable
from .supervisor import Program, exit_like
from .tool_classes import describe_failure

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Any


class ChosenTool(Record):
    """This is a tool that the user has asked for."""

    __slots__ = ("name", "entry", "tool", "options")  # noqa: RUF023
    name: str
    entry: str
    tool: type[Tool] | str  # or why it could not be imported
    options: dict[str, Any]


def _prepare(choice: ChosenTool, tool: type[Tool], folder: str) -> PlannedTool:
    os.makedirs(folder, exist_ok=True)
    run = Run(folder, SimpleNamespace(**choice.options), lambda run, seconds: False)
    with environment.unchanged():
        chosen = tool.prepare(run)
    sources = tool.sources if chosen is None else chosen
    return PlannedTool(
        choice.name,
        choice.entry,
        [sources] if isinstance(sources, str) else list(dict.fromkeys(sources)),
        bool(tool.starts_with_board),
        dict(tool.conflicts),
        dumps(run.options),
    )


def _check_conflicts(tools: list[PlannedTool]) -> None:
    """Refuse tools that cannot run together, counting those of the commands around this one."""
    every = [*tools, *(tool for folder in runs() for tool in read_plan(folder).tools)]
    for tool in every:
        for other in every:
            is_new = tool in tools or other in tools
            if is_new and other is not tool and (reason := tool.conflicts.get(other.name)):
                raise ArgumentValueError(f"{tool.name} cannot run beside {other.name}: {reason}")


def make_plan(
    folder: str, command: list[str], choices: Iterable[ChosenTool], failures: list[str]
) -> tuple[Plan, list[type[Tool]]]:
    """Return the plan and the classes of its tools. One that is broken is named, and left out."""
    plan, tools = Plan(os.getpid(), command, []), list[type[Tool]]()
    for choice in choices:
        if isinstance(tool := choice.tool, str):
            failures.append(tool)
            continue
        try:
            plan.tools.append(_prepare(choice, tool, folder_of_tool(folder, len(tools))))
            tools.append(tool)
        except SwitchboardError:
            raise
        except (Exception, SystemExit) as error:
            failures.append(f"the tool {choice.name} failed to prepare: {describe_failure(error)}")
    _check_conflicts(plan.tools)
    try:
        write_plan(folder, plan)
    except OSError as error:
        raise unwritable(folder, error) from None
    return plan, tools


def run_program(command: list[str], choices: Iterable[ChosenTool]) -> int:
    """Run the command with those tools inside, and return the status to exit with."""
    if agent := sys.modules.get(f"{__package__}.agent"):
        agent.withdraw()
    stored, failures = StoredRun.make(), list[str]()
    try:
        plan, tools = make_plan(stored.folder, command, choices, failures)
        sources = {name: declaration_of(name) for tool in plan.tools for name in tool.sources}
        try:
            stored.add_to_list()
        except SwitchboardError as error:
            say(f"{error}. For now, a snapshot needs the folder {stored.folder}")
        for failure in failures:
            say(f"{failure}. The program runs without it.")
        variables = environment.for_program(command, stored.folder, sources.values())
        program = Program(command, variables, any(tool.uses_stdout for tool in tools))
    except BaseException:
        stored.remove()
        raise
    launched = messages.Launched(program.pid, start_of(program.pid))
    messages.send(stored.folder, launched, messages.COMMAND)
    time.sleep(0.015)  # The new process starts on our core, and should not have to share it.
    from .session import Session

    session = Session(stored, plan, tools, program.pid, sources)
    return exit_like(session.conclude(program.wait()))
