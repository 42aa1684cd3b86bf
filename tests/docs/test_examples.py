"""The manual's examples, by the word after the fence.

- `toml` is a whole, valid plan.
- `json` is valid settings, and `json output` is any JSON.
- `sh` is valid shell, in which each `dus` command parses.
- `console` is run, in order within its page, in a small git project with no model and no network.

In a console block, the lines under `$ command` must be among those that it prints, in that order.
`…` stands for any text, and runs of spaces are one space. A command must succeed, unless the next
one is `echo $?`. The page's first `toml` block is there as `plan.toml`.
"""

import json
import re
import shlex
import subprocess

import pytest

from duscode.cli.arguments.parsing import build_parser
from duscode.protocol.documents import convert, parse_document
from duscode.protocol.plan_checks import read_plan
from duscode.protocol.settings import Settings
from tests.support.manual import pages

PARSER = build_parser()


def each_block(*languages):
    cases = [
        pytest.param(text, id=f"{it.path.name}-{number}")
        for it in pages()
        for number, text in enumerate(it.blocks(*languages), 1)
    ]
    return pytest.mark.parametrize("text", cases)


@each_block("toml")
def test_plans_are_valid(text, tmp_path):
    (tmp_path / "plan.toml").write_text(text, encoding="utf-8")
    assert read_plan(tmp_path / "plan.toml").tracks


@each_block("json")
def test_settings_are_valid(text):
    document = parse_document(text.encode(), "config.json")
    for settings in (*document.pop("projects", {}).values(), document):
        convert(settings, Settings, "The example")


def test_output_is_json():
    for it in pages():
        for text in it.blocks("json output"):
            json.loads(text)


@each_block("sh")
def test_shell_is_valid_and_each_dus_command_parses(text):
    subprocess.run(["bash", "-n"], input=text, text=True, check=True)
    for words in dus_commands(text):
        if not {"--help", "--version"}.intersection(words):
            PARSER.parse_args(words)


def test_dus_commands_are_found_wherever_a_shell_would_run_them():
    script = 'cd dus && A=1 dus run \\\n "x; y" 2>>log  # dus no\necho "$(dus ps)" | dus cards >x'
    assert list(dus_commands(script)) == [["run", "x; y"], ["cards"], ["ps"]]


def dus_commands(script):
    """The arguments of each."""
    lines = re.sub(r" \d?>+&? ?\S+", "", script.replace("\\\n", " ")).splitlines()
    for line in (*lines, *re.findall(r"\$\((dus [^)]*)\)", script)):
        if not re.search(r"\bdus\b", line):
            continue
        lexer = shlex.shlex(line, posix=True, punctuation_chars=True)
        lexer.whitespace_split = True
        words = []
        for word in (*lexer, ";"):
            if not re.fullmatch(r"[();<>|&]+", word):
                words += [word] if words or not re.match(r"\w+=", word) else []
                continue
            if words[:1] == ["dus"]:
                yield words[1:]
            words = []


@pytest.mark.parametrize(
    "it", [it for it in pages() if it.blocks("console")], ids=lambda it: it.path.name
)
def test_sessions_print_what_they_show(it, story):
    if plans := it.blocks("toml"):
        story.commit({"plan.toml": plans[0]})
    steps = [
        re.split(r"(?<!\\)\n", step.rstrip())
        for block in it.blocks("console")
        for step in re.split(r"(?m)^\$ ", block)[1:]
    ]
    # One shell runs them all, so that `cd`, variables and `$?` carry over.
    script = "".join(
        f"{{ {command}\n}} 2>&1; code=$?; printf '\\0%s\\0' $code; (exit $code)\n"
        for command, *_ in steps
    )
    parts = story.shell(script, expect=None).out.split("\0")
    following = [command for command, *_ in steps[1:]] + [""]
    for step, printed, code, then in zip(steps, parts[:-1:2], parts[1::2], following, strict=True):
        command, *shown = step
        assert code == "0" or then.startswith("echo $?"), f"$ {command}\n{printed}"
        assert not missing(shown, printed), f"$ {command}\n{printed}"


def missing(shown, printed):
    """The first line that is shown and was not printed in its turn."""
    lines = (" ".join(line.split()) for line in printed.splitlines())
    for line in filter(str.strip, shown):
        pattern = ".*".join(map(re.escape, " ".join(line.split()).split("…")))
        if not any(re.fullmatch(pattern, candidate) for candidate in lines):
            return line
    return None


def test_a_line_that_was_not_printed_in_its_turn_is_noticed():
    assert missing(["a  … c", "", "d"], "x\na b c\ny\n d") is None
    assert missing(["d", "a"], "a\nd") == "a"
    assert missing(["a"], "a b") == "a"
