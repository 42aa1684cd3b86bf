import asyncio
import sys
from types import SimpleNamespace

import pytest

from duscode.cli.arguments import COMMANDS
from duscode.cli.arguments.parsing import parse
from duscode.cli.repl import child
from duscode.cli.repl.cards import CardDesk
from duscode.cli.repl.children import Children
from duscode.cli.repl.commands.slash import handler_of
from duscode.cli.repl.drawing import rows
from duscode.cli.repl.drawing.scrollback import in_slashes


def test_a_commands_colours_are_kept_and_a_long_output_keeps_both_ends(monkeypatch, tmp_path):
    program = r"print('\x1b[1;31mred\x1b[0m'); print(*range(9000), sep='\n', end=''); exit(3)"
    monkeypatch.setattr(child, "command_line", lambda _: [sys.executable, "-c", program])
    lines = []
    assert asyncio.run(child.Child(["log"], tmp_path).relay(lines.extend)) == 3
    assert rows.spans(lines[0]) == [("red", "bold red")]
    texts = [*map(rows.plain, lines)]
    assert (len(texts), texts[1499], texts[1501], texts[-1]) == (2001, "1498", "8500", "8999")
    assert "7001 more lines" in texts[1500]


def test_advice_names_only_slash_commands_that_exist():
    for name in COMMANDS:
        advice = rows.plain(in_slashes([f"`dus {name}`"]))
        assert advice == f"`dus {name}`" or handler_of(advice.strip("`/")), advice


@pytest.mark.parametrize(
    "line",
    [
        *("status", "report", "log a", "diff a", "cards", "settings", "settings login h", "web"),
        *("doctor", "notices", "answer 1 fix", "guard", "ci", "service", "feedback", "self-review"),
        *("demo", "import", "memory list", "lessons list", "skills list", "local-ci log"),
    ],
)
def test_a_command_that_dus_has_too_gives_it_words_that_it_takes(line):
    ran = []

    async def run(words):
        ran.append(words)

    async def call(act):
        facts = SimpleNamespace(run_with=lambda _: None)
        return act(SimpleNamespace(report=lambda: SimpleNamespace(run="a-run"), facts=facts))

    repl = SimpleNamespace(call=call, prompt=SimpleNamespace(desk=CardDesk(lambda: 0)))
    repl.children = Children(repl)
    repl.children.run = repl.children.run_in_front = run
    name, _, typed = line.partition(" ")
    asyncio.run(handler_of(name)(repl, typed))
    assert [parse(words).command for words in ran] == [name.replace("settings", "config")]
