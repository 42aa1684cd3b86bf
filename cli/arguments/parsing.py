"""Turns the declared commands into argparse's parsers, and a command line into options."""

import argparse
import os
import textwrap
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable
from typing import Any, NoReturn

from duscode.cli.arguments import COMMANDS, DUS, EXIT_CODES, GROUPS, values
from duscode.cli.arguments.declaring import Argument, Command, OneOf

_WIDTH = 79
_READERS = {
    **dict.fromkeys(("FILE", "DIR", "REV"), values.path),
    **dict.fromkeys(("RUN", "NAME"), values.name),
    "VALUE": str,
}
"""By metavar, where an argument has no `type` of its own."""
_KNOWN_ELSEWHERE_AS = {
    "setup": ("init",),
    "run": ("start", "plan"),
    "stop": ("cancel", "abort", "kill", "pause"),
    "continue": ("resume", "retry", "restart"),
    "finish": ("merge", "apply"),
    "ship": ("push", "pr"),
    "answer": ("approve", "allow", "deny", "drop", "fix"),
    "status": ("list", "ls", "show", "board", "runs", "tracks"),
    "config": ("settings",),
    "config login": ("login", "auth"),
    "config logout": ("logout",),
    "--version": ("version",),
}
"""The nearest spelling would mislead: that of `init` is `finish`."""


def parse(words: list[str]) -> Namespace:
    """Exits with 2 on bad usage, and with 0 after the help, the version or a completion."""
    if "_ARGCOMPLETE" in os.environ:
        from duscode.cli.arguments.completion import complete

        complete(build_parser())
    if words[:1] == ["help"]:
        words = [*words[1:], "--help"]
    # Making every parser takes as long as starting Python, so only those that are named are made.
    parser = build_parser(COMMANDS[word] for word in dict.fromkeys(words) if word in COMMANDS)
    if words and not words[0].startswith("-") and words[0] not in COMMANDS:
        _refuse_command(parser, words[0])
    options, rest = parser.parse_known_args(words)
    if options.command and (options.own_worktree or options.resume is not None):
        parser.error("--worktree and --resume go with no command")
    if rest and (not options.open_list or any(word.startswith("-") for word in rest)):
        # A stray word may be a token, and standard error may be a log.
        flags = [word.partition("=")[0] for word in rest if word.startswith("-")]
        options.parser.error(
            f"it has no flag {flags[0]!r}"
            if flags
            else "it takes no more arguments. Put text that has spaces in quotes"
        )
    if rest:  # Before Python 3.13, argparse ends a list of words at the first flag.
        setattr(options, options.open_list, [*getattr(options, options.open_list), *rest])
    return options


def build_parser(commands: Iterable[Command] = DUS.actions) -> ArgumentParser:
    parser = _Parser(
        prog="dus", usage="dus [--worktree | --resume [SESSION]]\n       dus COMMAND ..."
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    _declare(parser, DUS)
    subparsers = parser.add_subparsers(
        dest="command", prog="dus", metavar="COMMAND", help=argparse.SUPPRESS
    )
    for command in commands:
        _add_command(subparsers, command)
    return parser


class _Parser(ArgumentParser):
    """Its texts are laid out only when the help is asked for."""

    command: Command

    def __init__(self, **how: Any) -> None:
        how |= {"formatter_class": argparse.RawDescriptionHelpFormatter, "allow_abbrev": False}
        super().__init__(**how)

    def format_help(self) -> str:
        examples = [f"  {line}" for line in self.command.example_lines(self.prog)]
        parts = ["\n".join([f"example{'s' if len(examples) > 1 else ''}:", *examples])]
        if self.command is DUS:
            groups = [
                _listing(title[0].lower() + title[1:], {each.name: each.does for each in group}, 13)
                for title, group in GROUPS.items()
            ]
            parts = [*groups, *parts, _listing("exit codes", EXIT_CODES, 3)]
        self.description = textwrap.fill(self.command.sentence, _WIDTH)
        self.epilog = "\n\n".join(parts)
        return super().format_help()

    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {message.rstrip('.')}.\n`{self.prog} --help` shows examples.\n")


def _listing(title: str, rows: dict[Any, str], indent: int) -> str:
    lines = (
        textwrap.fill(f"  {name:<{indent}}{text}", _WIDTH, subsequent_indent=" " * (indent + 2))
        for name, text in rows.items()
    )
    return "\n".join([f"{title}:", *lines])


class _Version(argparse.Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from duscode.cli import VERSION

        print(f"duscode {VERSION}")
        parser.exit()


def _add_command(subparsers: Any, command: Command, above: Command | None = None) -> None:
    parser = subparsers.add_parser(command.name, help=command.does)
    parser.usage = "\n       ".join(f"%(prog)s {form}" for form in command.forms) or None
    _declare(parser, command, above)
    if command.actions:
        actions = parser.add_subparsers(
            title="actions", prog=parser.prog, metavar="ACTION", required=not command.handler
        )
        for action in command.actions:
            _add_command(actions, action, command)


def _declare(parser: _Parser, command: Command, above: Command | None = None) -> None:
    """A flag that the command above takes too may stand before or after the action."""
    inherited = {argument.names[0] for argument in above.arguments} if above else set()

    def add(to: Any, argument: Argument) -> None:
        kept = {"default": argparse.SUPPRESS} if argument.names[0] in inherited else {}
        metavar = argument.how.get("metavar")
        reading = {"type": _READERS.get(metavar, values.readable)} if metavar else {}
        to.add_argument(*argument.names, help=argument.means, **reading | argument.how | kept)

    lists = [each.names[0] for each in command.arguments if each.how.get("nargs") in ("*", "+")]
    parser.command = command
    parser.set_defaults(
        handler=command.handler, parser=parser, open_list=next(iter(lists), None), **command.fixed
    )
    for each in command.takes:
        if isinstance(each, OneOf):
            group = parser.add_mutually_exclusive_group(required=each.required)
            for argument in each.arguments:
                add(group, argument)
        else:
            add(parser, each)


def _refuse_command(parser: ArgumentParser, word: str) -> NoReturn:
    from duscode.protocol.documents import suggest

    meant = (f" Did you mean `{n}`?" for n, words in _KNOWN_ELSEWHERE_AS.items() if word in words)
    hint = (
        next(meant, "") or suggest(word, COMMANDS) or ' To make a request, use `dus run "REQUEST"`.'
    )
    parser.exit(2, f"dus: {word!r} is not a command.{hint} `dus --help` lists them.\n")
