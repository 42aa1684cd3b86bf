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


@pytest.mark.parametrize("text", ["0", "0s", "0d"])
def test_cleaning_takes_an_age_of_nothing(text):
    assert build_parser().parse_args(["clean", "--older-than", text]).older_than == 0


@pytest.mark.parametrize("text", ["x", "-1", "9" * 19])
def test_what_no_event_can_be_numbered_is_refused(text, capsys):
    with pytest.raises(SystemExit):
        build_parser().parse_args(["monitor", "--since", text])
    assert "not an event's number" in capsys.readouterr().err
