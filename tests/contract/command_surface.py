"""This lists the command's subcommands and their arguments, as one fact to a line."""

import argparse
from unittest import mock

from python_surface import shown

from switchboard import cli


def parser_facts(name, parser):
    positionals = [action for action in parser._actions if not action.option_strings]
    required = [a.option_strings[-1] for a in parser._actions if a.option_strings and a.required]
    required += ["an argument" for a in positionals if a.nargs in (None, "+")]
    yield f"{name} requires {', '.join(sorted(required)) or 'nothing'}"
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command, subparser in action.choices.items():
                yield from parser_facts(f"{name} {command}", subparser)
        elif not isinstance(action, argparse._HelpAction):
            for flag in action.option_strings or [f"<{positionals.index(action)}>"]:
                values = 1 if action.nargs is None else action.nargs
                yield f"{name} {flag} takes {values}, default {shown(action.default)}"
                yield from (f"{name} {flag} accepts {choice}" for choice in action.choices or ())


def facts():
    class Parsed(Exception):
        pass

    def stop(parser, *arguments):
        raise Parsed(parser)

    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_known_args", stop):
            cli.main([])
    except Parsed as parsed:
        return parser_facts("switchboard", *parsed.args)
    raise AssertionError("the command did not parse its arguments")
