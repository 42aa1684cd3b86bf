"""The commands that start work, steer it and land it."""

from duscode.cli.arguments import values
from duscode.cli.arguments.declaring import JSON, Argument, Command, OneOf, switch


def run_or(default: str) -> Argument:
    return Argument("run", f"a run's id (default: {default})", nargs="?", metavar="RUN")


_REPORT_AS_JSON = switch("--json", "print the report as JSON, and only that")
_FOLLOWING = (
    Argument(
        "--mode",
        "plan changes nothing; ask asks before edits and commands; auto does not ask",
        choices=("plan", "ask", "auto"),
    ),
    Argument("--budget", "the most that the run may cost", metavar="USD", type=values.dollars),
    Argument(
        "--deadline",
        "stop after this long, as in 1h30m, and keep the work",
        metavar="DURATION",
        type=values.duration,
    ),
    OneOf(
        switch("--detach", "print the run's id and return"),
        switch("--wait", "stay while cards are open"),
    ),
    _REPORT_AS_JSON,
)
_SHIPPING = (
    Argument(
        "--until",
        "how far to ship it (default: merged; for a draft, green)",
        choices=("pr", "green", "merged"),
    ),
    switch("--draft", "open the pull request as a draft"),
)
_KEY = Argument("--key", "continue the run or open pull request with this key", metavar="NAME")
_THEN_SHIPPING = (switch("--ship", "then ship it, as `dus ship` does"), *_SHIPPING)

_RUN = Command(
    "run",
    "work:run",
    "carry out a request or a plan, in a new session",
    (
        '--mode auto "Add CSV export and due-date reminders"',
        "--mode auto --plan plan.toml --base origin/main --deadline 6h --key nightly",
    ),
    (
        OneOf(
            Argument("request", "what you want, in words", nargs="?", metavar="REQUEST"),
            Argument("--plan", "a plan file, in TOML or JSON", metavar="FILE"),
            required=True,
        ),
        Argument("--base", "start from here; a remote branch is fetched first", metavar="REV"),
        _KEY,
        *_THEN_SHIPPING,
        *_FOLLOWING,
    ),
)
_ANSWER = Command(
    "answer",
    "cards:answer",
    "answer a card or a suggestion",
    ("3fa9c2d1 fix 'Use the csv module'",),
    (
        Argument("card", "its id, or the start of it", metavar="CARD"),
        Argument("choice", "one of the card's choices", metavar="CHOICE"),
        Argument("text", "words for the worker", metavar="TEXT", nargs="*", default=[]),
    ),
)
_SHIP = Command(
    "ship",
    "ship:ship",
    "open a pull request, see it through CI and review, and merge it after its card",
    ("", "--until green", "--draft", "verify"),
    (
        Argument(
            "words",
            "a run's id (default: the current branch); `verify` checks its pull request now "
            "and posts the statuses, shipping nothing",
            nargs="*",
            metavar="[verify] RUN",
        ),
        switch("--all", "also commit your uncommitted changes"),
        switch("--ask", "ask about your uncommitted changes, even when detached"),
        Argument("-m --message", "the commit's message and the title", metavar="TEXT"),
        _KEY,
        *_SHIPPING,
        *_FOLLOWING,
    ),
    forms=("[RUN] [OPTIONS]", "verify [RUN] [--deadline DURATION] [--detach | --wait] [--json]"),
)

_WHICH = "a request's number, or a track's name"
_PARKED = (Argument("request", _WHICH, nargs="?", metavar="REQUEST"), JSON)
_QUEUE_ACTIONS = (
    Command(
        "add",
        "queue:add",
        "add requests, and start on them",
        ('"Add CSV export" "Then document it"',),
        (
            Argument("requests", "what you want, in words", nargs="+", metavar="REQUEST"),
            Argument("--mode", "auto does not ask before edits", choices=("ask", "auto")),
            Argument(
                "--budget", "the most that the queue may cost", metavar="USD", type=values.dollars
            ),
            switch("--paused", "start nothing until the queue is resumed"),
            OneOf(
                Argument("--base", "start a new queue from here", metavar="REV"),
                Argument("--run", "land on this run's branch, after its own work", metavar="RUN"),
            ),
            JSON,
        ),
    ),
    Command("list", "queue:listing", "show each request, and why it waits", takes=(JSON,)),
    Command(
        "move",
        "queue:move",
        "move a request that has not started",
        ("4 1",),
        (
            Argument("request", _WHICH, metavar="REQUEST"),
            Argument(
                "position",
                "its new place, where 1 starts next",
                metavar="POSITION",
                type=values.whole_number("a position", 1),
            ),
            JSON,
        ),
    ),
    Command(
        "remove",
        "queue:remove",
        "remove requests, and those that build on them",
        ("4",),
        (Argument("requests", _WHICH, nargs="+", metavar="REQUEST"), JSON),
    ),
    Command("pause", "queue:pause", "start no further request", takes=(JSON,)),
    Command("resume", "queue:resume", "carry on after a pause or a stop", takes=(JSON,)),
    Command(
        "resume-now",
        "queue:end_wait",
        "end a parked wait early, and let its task go on",
        ("", "2"),
        _PARKED,
        fixed={"how": "resumed"},
    ),
    Command(
        "stop-waiting",
        "queue:end_wait",
        "have a parked task finish without what it waits for",
        ("", "2"),
        _PARKED,
        fixed={"how": "abandoned"},
    ),
)

COMMANDS = (
    Command(
        "demo",
        "demo:demo",
        "run the whole job on a sample project, with no key",
        ("", "sample"),
        (
            Argument(
                "folder",
                "a new or empty folder (default: a temporary one)",
                metavar="DIR",
                nargs="?",
            ),
            _REPORT_AS_JSON,
        ),
        fixed={"wait": False, "detach": False},
    ),
    _RUN,
    Command(
        "queue",
        "queue:listing",
        "queue requests, to run side by side where they can",
        ('add "Add CSV export"', "list"),
        (JSON,),
        _QUEUE_ACTIONS,
    ),
    _ANSWER,
    Command("stop", "work:stop", "stop the work, and keep it", takes=(run_or("every run"),)),
    Command(
        "continue",
        "work:resume",
        "resume unfinished work, and follow it",
        ("", "--budget 40", "--key nightly --ship"),
        (
            OneOf(
                run_or("the latest that is unfinished"),
                Argument("--key", "the run that was started with this key", metavar="NAME"),
            ),
            *_THEN_SHIPPING,
            *_FOLLOWING,
        ),
    ),
    Command(
        "finish",
        "finish:finish",
        "merge a session into the local default branch, after its card",
        takes=(
            run_or("the latest"),
            switch("--wait", "stay until the card is answered"),
            _REPORT_AS_JSON,
        ),
    ),
    _SHIP,
)
