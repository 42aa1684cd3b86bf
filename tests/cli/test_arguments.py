import importlib
import shlex

import pytest

from duscode.cli.arguments import DUS
from duscode.cli.arguments.parsing import parse


def every(command=DUS, words=()):
    yield words, command
    for action in command.actions:
        yield from every(action, (*words, action.name))


each_command = pytest.mark.parametrize(
    ("words", "command"), [pytest.param(*each, id=" ".join(each[0])) for each in every()]
)


@each_command
def test_its_help_has_examples_that_parse_and_its_handler_exists(words, command, capsys):
    with pytest.raises(SystemExit, match="0"):
        parse([*words, "--help"])
    shown = capsys.readouterr().out
    examples = shown.split("\nexample")[1].split("\n\n")[0].splitlines()[1:]

    assert examples
    assert all(action.name in shown for action in command.actions)
    for example in (shlex.split(line) for line in examples if "--help" not in line):
        assert example[: len(words) + 1] == ["dus", *words]
        module, _, function = parse(example[1:]).handler.partition(":")
        assert callable(
            getattr(importlib.import_module(f"duscode.cli.commands.{module}"), function)
        )


@pytest.mark.parametrize(
    ("line", "wanted"),
    [
        ("queue --json list", {"json": True}),
        ("queue list --json", {"json": True}),
        ("queue list", {"json": False}),
        ("config --user set mode auto", {"user": True, "key": "mode", "value": "auto"}),
        ("config set --user mode auto", {"user": True, "key": "mode", "value": "auto"}),
        ("config set mode --project auto", {"user": False, "project": True, "value": "auto"}),
        ("memory add db --user It is red", {"user": True, "text": ["It", "is", "red"]}),
        ("ship verify --json r1", {"words": ["verify", "r1"]}),
        ("queue add a --mode auto b", {"requests": ["a", "b"]}),
        ("answer c1 fix -- --force is wrong", {"text": ["--force", "is", "wrong"]}),
        ("run -- --verbose", {"request": "--verbose"}),
        ("run status", {"command": "run", "request": "status"}),
        ("--resume status", {"command": None, "resume": "status"}),
        ("continue --deadline 90", {"deadline": 90}),
        ("continue --deadline 1h30m --budget '$2.50'", {"deadline": 5400, "budget": 2.5}),
        ("continue --deadline 1.5M", {"deadline": 90}),
        ("clean --older-than 0d", {"older_than": 0}),
        ("clean", {"older_than": 30 * 86400}),
    ],
)
def test_flags_stand_anywhere_and_values_are_read(line, wanted):
    options = vars(parse(shlex.split(line)))
    assert {name: options[name] for name in wanted} == wanted


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("init", "Did you mean `setup`?"),
        ("resume", "Did you mean `continue`?"),
        ("statsu", "Did you mean `status`?"),
        ("'Add a CSV export'", 'use `dus run "REQUEST"`'),
        ("run Add an export", "dus run: it takes no more arguments. Put text that has spaces in"),
        ("queue add a --fast", "dus queue add: it has no flag '--fast'"),
        ("--worktree status", "go with no command"),
        ("config set mode auto --user --project", "not allowed with"),
        ("run --plan ''", "--plan: it is empty"),
        ("run x --key ''", "--key: it is empty"),
        ("run x --base ''", "--base: it is empty"),
        ("stop ''", "RUN: it is empty"),
        ("ci", "required: ACTION"),
        ("continue --deadline 0", "no time at all"),
        ("continue --budget 1e9", "not an amount"),
        ("monitor --since -1", "not an event's number"),
        (f"monitor --since {'9' * 19}", "not an event's number"),
        ("web --port 65536", "from 0 to 65535"),
        ("fleet join box --slots 0", "from 1 to 256"),
    ],
)
def test_bad_usage_exits_2_and_says_what_to_do(line, said, capsys):
    with pytest.raises(SystemExit, match="2"):
        parse(shlex.split(line))
    out, err = capsys.readouterr()
    assert (out, said in err, "--help" in err) == ("", True, True), err


def test_a_stray_word_is_not_repeated_since_it_may_be_a_token(capsys):
    for stray in ("made-up-token", "--token=made-up-token"):
        with pytest.raises(SystemExit, match="2"):
            parse(["config", "login", "github.com", stray])
        assert "made-up" not in capsys.readouterr().err
