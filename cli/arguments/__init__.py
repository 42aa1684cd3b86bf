"""Every command and option, as data. `parsing.py` makes argparse's parsers from it."""

from duscode.cli.arguments import checking, knowledge, upkeep, views, work
from duscode.cli.arguments.declaring import Argument, Command, OneOf, switch

GROUPS = {
    "Do the work": work.COMMANDS,
    "See how it stands": views.COMMANDS,
    "Check changes": checking.COMMANDS,
    "Teach Dus": knowledge.COMMANDS,
    "Set up and look after": upkeep.COMMANDS,
}
COMMANDS = {command.name: command for group in GROUPS.values() for command in group}

DUS = Command(
    "dus",
    "repl:repl",
    "Duscode plans a request as tracks, runs each in its own worktree, checks and reviews every "
    "result, and merges them in order. With no command, it talks with you",
    ("", "demo", 'run --mode auto "Add CSV export"', "run --help"),
    (
        OneOf(
            switch(
                "--worktree",
                "open the session in a worktree of its own, beside your checkout",
                dest="own_worktree",
            ),
            Argument(
                "--resume",
                "go back to a session (default: choose from a list)",
                metavar="SESSION",
                nargs="?",
                const="",
            ),
        ),
    ),
    tuple(COMMANDS.values()),
)

EXIT_CODES = {
    0: "all done",
    1: "ended with something left",
    2: "bad usage, input or settings; nothing was started",
    3: "only cards remain, and the run can be continued",
}
