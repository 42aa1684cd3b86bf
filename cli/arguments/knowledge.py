"""The options of `dus memory`, `dus skills`, `dus lessons` and `dus import`."""

from argparse import ArgumentParser
from collections.abc import Callable


def add_knowledge(add: Callable[..., ArgumentParser]) -> None:
    memory = add(
        "memory",
        "knowledge:memory",
        "list or change memories, standing instructions and imported rules",
        "",
        "add test-database 'Tests need Postgres on port 5433'",
        "instruct 'Answer in German' --user",
        "delete test-database",
    )
    _add_action(memory, "add", "instruct")
    memory.add_argument("--user", action="store_true", help="for all your projects")
    skills = add(
        "skills",
        "knowledge:skills",
        'list or change skills; `dus run "/NAME ..."` uses one',
        "",
        "add",
        "add add-page --description 'Add a page' --steps 'Copy pages/about.tsx'",
        "edit add-page",
    )
    _add_action(skills, "add")
    skills.add_argument("--user", action="store_true", help="for all your projects")
    skills.add_argument("--description", help="what it does, in a line")
    skills.add_argument("--steps", help="what Dus is to do")
    skills.add_argument("--when-to-use", default="", metavar="WHEN")
    skills.add_argument("--category", default="custom", help="such as fix, test or review")
    skills.add_argument("--specialist", default="", help="whose work it is")
    skills.add_argument("--read-only", action="store_true", help="it runs in Plan mode")
    lessons = add(
        "lessons",
        "knowledge:lessons",
        "list or change the lessons from this project's reviews",
        "",
        "add 'Close files on the failing path too'",
        "delete 2",
    )
    _add_action(lessons, "add")
    bring = add(
        "import",
        "importing:bring",
        "bring in skills and instructions from Claude Code, Codex, Cursor and Copilot",
        "",
        "--show deploy",
        "--yes deploy",
    )
    bring.add_argument("names", nargs="*", metavar="NAME", help="default: all that are found")
    how = bring.add_mutually_exclusive_group()
    how.add_argument("--show", action="store_true", help="print them, and import nothing")
    how.add_argument("--yes", action="store_true", help="you have read them; do not ask")


def _add_action(parser: ArgumentParser, *more: str) -> None:
    actions = ("list", "show", *more, "edit", "delete")
    parser.add_argument("action", nargs="?", choices=actions, default="list")
    parser.add_argument("name", nargs="?", metavar="NAME", help="as the list gives it")
    parser.add_argument("text", nargs="*", metavar="TEXT", help="`edit` with none opens $EDITOR")
