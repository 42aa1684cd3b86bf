"""The commands that check changes outside a run, and those that set up machines for checks."""

from argparse import BooleanOptionalAction

from duscode.cli.arguments import values
from duscode.cli.arguments.declaring import JSON, Argument, Command, OneOf, switch

_GUARD = Command(
    "guard",
    "guard:guard",
    "look for secrets, conflict markers and weakened checks in a change",
    ("", "--staged", "--base origin/main --head HEAD"),
    (
        Argument("--base", "its start (default: HEAD, or the parent of --head)", metavar="REV"),
        OneOf(
            Argument("--head", "its end (default: your files as they are now)", metavar="REV"),
            switch("--staged", "look at what the next commit would hold"),
        ),
        JSON,
    ),
)
_CI_INIT = Command(
    "init",
    "ci:init",
    "show a CI config made from the project's checks, and write it on a yes",
    ("", "--host gitlab --yes"),
    (
        Argument(
            "--host",
            "the kind of host (default: that of the remote)",
            choices=("github", "gitlab", "bitbucket", "gitea", "forgejo"),
        ),
        switch("--yes", "write the file without asking"),
        JSON,
    ),
)


def _on_or_off(flag: str, means: str) -> Argument:
    return Argument(flag, means, action=BooleanOptionalAction)


_LOCAL_CI_ACTIONS = (
    Command("status", "local_ci:status", "show whether it is on, and its results", takes=(JSON,)),
    Command(
        "on",
        "local_ci:on",
        "check what is new every few minutes",
        ("", "--pull-requests"),
        (
            _on_or_off("--pull-requests", "also check each open pull request and its merge result"),
            _on_or_off(
                "--counts-for-merging",
                "let `dus ship` merge on these checks while hosted CI cannot run",
            ),
            _on_or_off("--keep", "stay on when hosted CI passes again"),
            JSON,
        ),
    ),
    Command("off", "local_ci:off", "stop, and end any pending status", takes=(JSON,)),
    Command(
        "run",
        "local_ci:run",
        "make one pass now and wait for it, also while it is off",
        takes=(
            switch("--force", "run however busy the machine is"),
            switch("--again", "also check what failed, and ask again about what you declined"),
            JSON,
        ),
    ),
    Command(
        "log",
        "local_ci:log",
        "list its runs, or show the output of one",
        ("", "12", "'#7'"),
        (
            Argument(
                "which",
                "a run's number, `last`, a commit, or #NUMBER for a pull request",
                nargs="?",
                metavar="WHICH",
            ),
            JSON,
        ),
    ),
)
_SERVICE_ACTIONS = (
    Command("status", "service:status", "show whether it is installed and runs", takes=(JSON,)),
    Command(
        "install",
        "service:install",
        "write the systemd unit or the launchd agent, and start it",
        takes=(switch("--no-start", "only write the file"), JSON),
    ),
    Command("uninstall", "service:uninstall", "stop it, and remove its file", takes=(JSON,)),
)


def _address(means: str) -> Argument:
    return Argument("address", f"HOST or HOST:PORT {means}", nargs="?", metavar="ADDRESS")


_SCHEDULER = _address("of the scheduler (default: the fleet.scheduler setting)")
_INVITATION = Argument("--cert", "an invitation, which is moved among the settings", metavar="FILE")
_FLEET_ACTIONS = (
    Command("status", "fleet:status", "list the nodes", takes=(_SCHEDULER, _INVITATION, JSON)),
    Command("init", "fleet:init", "make a new fleet's certificates on this machine"),
    Command(
        "invite",
        "fleet:invite",
        "make the certificate with which another machine joins",
        ("box1",),
        (Argument("name", "what to call that machine", metavar="NAME"), JSON),
    ),
    Command(
        "scheduler",
        "fleet:scheduler",
        "run the scheduler on this machine",
        ("", "--cert box1.pem"),
        (_address("to listen on (default: every interface)"), _INVITATION),
    ),
    Command(
        "join",
        "fleet:join",
        "take the fleet's jobs on this machine",
        ("box1.lan --cert box2.pem",),
        (
            _SCHEDULER,
            _INVITATION,
            Argument(
                "--slots",
                "how many jobs at a time (default: the usable cores)",
                metavar="N",
                type=values.whole_number("a number of slots", 1, 256),
            ),
        ),
    ),
)

COMMANDS = (
    _GUARD,
    Command("ci", None, "write a CI config for the project", ("init",), actions=(_CI_INIT,)),
    Command(
        "local-ci",
        "local_ci:status",
        "check commits and pull requests on this machine, and post the results",
        ("on --pull-requests", "run", "log"),
        (JSON,),
        _LOCAL_CI_ACTIONS,
    ),
    Command(
        "service",
        "service:status",
        "have the system keep this project's supervisor up, also after a reboot",
        ("install", "status", "uninstall"),
        (JSON,),
        _SERVICE_ACTIONS,
    ),
    Command(
        "fleet",
        "fleet:status",
        "run checks and workers' commands on other machines",
        ("init", "invite box1", "status"),
        (JSON,),
        _FLEET_ACTIONS,
        fixed={"address": None, "cert": None},
    ),
)
