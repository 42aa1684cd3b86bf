"""What the manual points at exists: pages, headings, source files, commands, flags and keys."""

import argparse
import re

import pytest

from duscode.cli.arguments.parsing import build_parser
from tests.support.manual import ROOT, page, pages

each_page = pytest.mark.parametrize("it", pages(), ids=lambda it: it.path.name)

PARSER = build_parser()
SOURCES = {
    path.relative_to(ROOT).as_posix() + "/" * path.is_dir()
    for folder in ("protocol", "supervisor", "actors", "cli", "tests", "docs")
    for path in (ROOT / folder, *(ROOT / folder).rglob("*"))
}
# A page may also name files of the reader's project, such as `tests/test_export.py`.
OUR_FOLDERS = re.compile(
    r"(protocol|supervisor|actors|cli|drivers|guards"
    r"|tests/(bench|support|stories|simulation|docs|protocol|supervisor|actors|cli))/[\w./-]*"
)
PLACEHOLDER = re.compile(r"[A-Z][A-Z_]*|.*….*|\.\.\.")


@each_page
def test_links_lead_to_a_file_and_a_heading(it):
    def leads_somewhere(link):
        name, _, anchor = link.partition("#")
        target = (it.path.parent / name).resolve() if name else it.path
        return target.exists() and (not anchor or anchor in page(target).anchors)

    assert [link for link in it.links if not leads_somewhere(link)] == []


def test_the_readme_links_to_every_page():
    readme, *manual = pages()
    linked = {link.partition("#")[0] for link in readme.links}
    assert [it.path.name for it in manual if f"docs/{it.path.name}" not in linked] == []


@each_page
def test_source_paths_exist(it):
    words = [word for text in (*it.code, *it.blocks("sh")) for word in text.split()]
    named = [w for w in words if OUR_FOLDERS.fullmatch(w) and not re.search("[A-Z]{3}", w)]
    known = {*SOURCES, *(path.removeprefix("actors/") for path in SOURCES)}
    assert [path for path in named if not known & {path, f"{path}/"}] == []


@each_page
def test_commands_in_the_text_parse_as_far_as_they_go(it):
    mentions = [text for text in it.code if text.startswith("dus ")]
    assert {text: word for text in mentions if (word := unknown_word(text))} == {}


@pytest.mark.parametrize(
    ("mention", "word"),
    [
        ("dus local-ci on|off|run", None),
        ('dus run --mode auto "Use --force" [--json]', None),
        ("dus local-ci on|of", "of"),
        ("dus statsu", "statsu"),
        ("dus run --mode always", "always"),
        ("dus queue list --paused", "--paused"),
        ("dus ps everything", "everything"),
    ],
)
def test_a_wrong_mention_is_noticed(mention, word):
    assert unknown_word(mention) == word


def unknown_word(mention):
    """The first word that `dus` would refuse. Placeholders and `a|b` are read as a person would."""
    command = re.split(r" [|<>&;#]", re.sub(r"\"[^\"]*\"|'[^']*'", "TEXT", mention))[0]
    words = [word.strip("[]").split("|") for word in command.split()[1:]]
    parser, places = PARSER, positionals(PARSER)
    while words:
        either = words.pop(0)
        if either[0].startswith("-"):
            flags = parser._option_string_actions
            if wrong := [word for word in either if word.partition("=")[0] not in flags]:
                return wrong[0]
            action = flags[either[0].partition("=")[0]]
            if action.nargs == 0 or "=" in either[0] or not words or words[0][0].startswith("-"):
                continue
            either = words.pop(0)
        elif not places:
            return None if PLACEHOLDER.fullmatch(either[0]) else either[0]
        else:
            action = places[0] if places[0].nargs in ("*", "+") else places.pop(0)
        literal = [word for word in either if not PLACEHOLDER.fullmatch(word)]
        if wrong := [word for word in literal if word not in (action.choices or literal)]:
            return wrong[0]
        if isinstance(action, argparse._SubParsersAction):
            if not literal:
                return None
            parser = action.choices[literal[-1]]
            places = positionals(parser)
    return None


def positionals(parser):
    return [action for action in parser._actions if not action.option_strings]
