import shlex

import pytest

from duscode.cli.arguments import build_parser

COMMANDS = build_parser()._subparsers._group_actions[0].choices


@pytest.mark.parametrize("name", COMMANDS)
def test_every_commands_help_has_examples_that_parse(name):
    examples = COMMANDS[name].format_help().split("\nexample")[1].splitlines()[1:]
    assert examples
    for example in examples:
        assert build_parser().parse_args(shlex.split(example)[1:]).command == name


@pytest.mark.parametrize(
    ("text", "seconds"), [("90", 90), ("1h30m", 5400), ("1.5M", 90), ("2d", 172800)]
)
def test_durations(text, seconds):
    assert build_parser().parse_args(["continue", "--deadline", text]).deadline == seconds
