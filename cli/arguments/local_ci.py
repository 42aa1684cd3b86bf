"""The options of `dus local-ci` and `dus service`."""

from argparse import ArgumentParser, BooleanOptionalAction
from collections.abc import Callable

Add = Callable[..., ArgumentParser]


def add_local_ci(add: Add, actions_of: Callable[[ArgumentParser], Add]) -> None:
    does = "check commits and pull requests on this machine, and post the results"
    action = actions_of(
        add("local-ci", "local_ci:status", does, "on --pull-requests", "run", "log")
    )
    action("status", "local_ci:status", "show whether it is on, and the results that stand", "")
    on = action("on", "local_ci:on", "check what is new every few minutes", "", "--pull-requests")
    for flag, means in (
        ("--pull-requests", "also check each open pull request, and its merge result"),
        ("--counts-for-merging", "let `dus ship` merge on these checks while hosted CI cannot run"),
        ("--keep", "stay on when hosted CI passes again"),
    ):
        on.add_argument(flag, action=BooleanOptionalAction, help=means)
    action("off", "local_ci:off", "stop, and end any pending status", "")
    run = action("run", "local_ci:run", "make one pass now and wait, also while it is off", "")
    run.add_argument("--force", action="store_true", help="even above a lowered load.maxPerCore")
    again = "also check what failed, and ask again about what you declined"
    run.add_argument("--again", action="store_true", help=again)
    log = action("log", "local_ci:log", "list the runs, or show one's output", "", "12", "'#7'")
    which = "a run's number, `last`, a commit, or #NUMBER for a pull request"
    log.add_argument("which", nargs="?", metavar="RUN", help=which)

    does = "have the system keep this project's supervisor up, also after a reboot"
    action = actions_of(add("service", "service:status", does, "install", "status", "uninstall"))
    install = action("install", "service:install", "write the unit or the agent, and start it", "")
    install.add_argument("--no-start", action="store_true", help="only write the file")
    action("status", "service:status", "show whether it is installed and running", "")
    action("uninstall", "service:uninstall", "stop it, and remove its file", "")
