"""The commands for what Dus knows: memories, skills and lessons."""

from duscode.cli.arguments.declaring import JSON, Argument, Command, OneOf, switch

_FOR_ALL = switch("--user", "for all your projects")
_ONLY_OWN = switch("--user", "only those that are for all your projects")


def _shelf(
    name: str, does: str, entry: str, *adding: Command, narrows: tuple[Argument, ...] = ()
) -> Command:
    """Each kind is listed, shown, edited and deleted alike. `entry` names one, for examples."""
    one = Argument("name", "as the list gives it", metavar="NAME")
    text = Argument("text", "the new text (default: open your editor)", nargs="*", metavar="TEXT")
    actions = (
        Command("list", "knowledge:listing", "list them", takes=(*narrows, JSON)),
        Command("show", "knowledge:display", "show one in full", (entry,), (one, *narrows, JSON)),
        *adding,
        Command("edit", "knowledge:edit", "change one", (entry,), (one, text, *narrows)),
        Command("delete", "knowledge:delete", "delete one", (entry,), (one, *narrows)),
    )
    examples = ("", f"show {entry}")
    fixed = {"user": False}
    return Command(name, "knowledge:listing", does, examples, (*narrows, JSON), actions, fixed)


def _words(means: str) -> Argument:
    return Argument("text", means, nargs="+", metavar="TEXT")


_ADD_MEMORY = Command(
    "add",
    "knowledge:add_memory",
    "save a fact",
    ("test-database 'Tests need Postgres on port 5433'",),
    (
        Argument("name", "a short name, or the fact alone in quotes", metavar="NAME"),
        Argument("text", "the fact", nargs="*", metavar="TEXT", default=[]),
        _FOR_ALL,
    ),
)
_INSTRUCT = Command(
    "instruct",
    "knowledge:instruct",
    "save a standing instruction",
    ("'Answer in German' --user",),
    (_words("what Dus is to do from now on"), _FOR_ALL),
)
_ADD_SKILL = Command(
    "add",
    "knowledge:add_skill",
    "make a skill; on a terminal, it asks for what you leave out",
    ("", "add-page --description 'Add a page' --steps 'Copy pages/about.tsx'"),
    (
        Argument("name", "what to type after the slash", nargs="?", metavar="NAME"),
        Argument("text", "the steps, in place of --steps", nargs="*", metavar="TEXT"),
        Argument("--description", "what it does, in a line", metavar="TEXT"),
        Argument("--steps", "what Dus is to do", metavar="TEXT"),
        Argument("--when-to-use", "when Dus should choose it", default="", metavar="TEXT"),
        Argument("--category", "such as fix, test or review", default="custom", metavar="WORD"),
        Argument("--specialist", "whose work it is", default="", metavar="TEXT"),
        switch("--read-only", "it runs in Plan mode"),
        _FOR_ALL,
    ),
)
_ADD_LESSON = Command(
    "add",
    "knowledge:add_lesson",
    "keep a lesson",
    ("'Close files on the failing path too'",),
    (_words("the lesson"),),
)

COMMANDS = (
    _shelf(
        "memory",
        "list or change memories, standing instructions and imported rules",
        "test-database",
        _ADD_MEMORY,
        _INSTRUCT,
        narrows=(_ONLY_OWN,),
    ),
    _shelf(
        "skills",
        'list or change skills; `dus run "/NAME ..."` uses one',
        "add-page",
        _ADD_SKILL,
        narrows=(_ONLY_OWN,),
    ),
    _shelf("lessons", "list or change the lessons from this project's reviews", "2", _ADD_LESSON),
    Command(
        "import",
        "importing:bring",
        "bring in skills and instructions from Claude Code, Codex, Gemini, Cursor and Copilot",
        ("", "--show deploy", "--yes deploy"),
        (
            Argument("names", "which to take (default: all)", nargs="*", metavar="NAME"),
            OneOf(
                switch("--show", "print them, and import nothing"),
                switch("--yes", "do not ask, since you have read them"),
            ),
            JSON,
        ),
    ),
)
