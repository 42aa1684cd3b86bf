"""The commands that show how the work stands."""

from duscode.cli.arguments import values
from duscode.cli.arguments.declaring import JSON, Argument, Command, switch
from duscode.cli.arguments.work import run_or

_LATEST_RUN = (run_or("the latest"), JSON)
_TRACK = Argument("track", "its name, as on the board", metavar="TRACK")
_IN_RUN = Argument(
    "--run", "the run to look in (default: the latest with this track)", metavar="RUN"
)
_TRACK_OR_ALL = Argument(
    "track", "its name, as on the board (default: all that landed)", metavar="TRACK", nargs="?"
)

COMMANDS = (
    Command("status", "views:status", "show the board", takes=_LATEST_RUN),
    Command("report", "views:report", "show what works and what is left", takes=_LATEST_RUN),
    Command("cards", "cards:cards", "list the open cards", takes=(JSON,)),
    Command(
        "log", "tracks:log", "show one track's activity", ("csv-export",), (_TRACK, _IN_RUN, JSON)
    ),
    Command(
        "diff",
        "tracks:diff",
        "show a run's change, or one track's",
        ("", "csv-export"),
        (_TRACK_OR_ALL, _IN_RUN, JSON),
    ),
    Command(
        "notices",
        "notices:notices",
        "list new notices and suggestions",
        takes=(switch("--all", "also list the notices that you have seen"), JSON),
    ),
    Command(
        "web",
        "web:web",
        "serve the board and the cards to a browser",
        ("", "--port 8420"),
        (
            Argument(
                "--port",
                "where to listen; 0 takes a free port (default: the last one used)",
                metavar="PORT",
                type=values.whole_number("a port", 0, 65535),
            ),
            JSON,
        ),
    ),
    Command(
        "monitor",
        "monitor:monitor",
        "print events as they happen",
        ("--topic track.", "--since 0 --no-follow --json"),
        (
            Argument("--topic", "only the topics that start so", metavar="PREFIX", default=""),
            Argument(
                "--since",
                "start after the event with this `seq`",
                metavar="SEQ",
                type=values.whole_number("an event's number", 0),
            ),
            switch("--no-follow", "print the past, then exit"),
            switch("--schema", "print the messages' JSON Schema"),
            switch("--json", "print one JSON object a line"),
        ),
    ),
)
