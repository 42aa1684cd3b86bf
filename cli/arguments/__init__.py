"""Every command and option."""

import argparse
import math
import os
import re
from typing import Any

from duscode.cli.arguments.knowledge import add_knowledge
from duscode.cli.arguments.local_ci import Add, add_local_ci

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_EXIT_CODES = """exit codes:
  0  all done
  1  ended with something left
  2  bad usage, input or settings; nothing was started
  3  only cards remain; the run can be continued"""


def parse(words: list[str]) -> argparse.Namespace:
    parser = build_parser()
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    options = parser.parse_args(words)
    if options.command and (options.own_worktree or options.resume is not None):
        parser.error("--worktree and --resume go with no command")
    return options


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="dus",
        description="Duscode plans a request as tracks, runs each in its own worktree, "
        "checks and reviews\nevery result, and merges them in order. "
        "With no command, it talks with you.",
        epilog='examples:\n  dus\n  dus demo\n  dus run --mode auto "Add CSV export"\n\n'
        + _EXIT_CODES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version")
    _add_session(parser)
    commands = _Commands(parser.add_subparsers(dest="command", metavar="COMMAND"))
    _add_work(commands)
    _add_queue(commands)
    _add_views(commands)
    add_knowledge(commands.add)
    add_local_ci(commands.add, _actions_of)
    _add_upkeep(commands)
    _add_fleet(commands)
    return parser


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: Any, **__: Any) -> None:
        from importlib.metadata import version

        print(f"duscode {version('duscode')}")
        parser.exit()


class _Commands:
    def __init__(self, subparsers: Any, under: str = "dus") -> None:
        self._subparsers, self._under = subparsers, under

    def add(
        self, name: str, handler: str, does: str, *examples: str, json: str | None = "JSON"
    ) -> argparse.ArgumentParser:
        lines = "".join(f"\n  {self._under} {name} {example}".rstrip() for example in examples)
        parser: argparse.ArgumentParser = self._subparsers.add_parser(
            name,
            help=does,
            description=f"{does[0].upper()}{does[1:]}.",
            epilog=f"example{'s' * (len(examples) > 1)}:{lines}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        parser.set_defaults(handler=handler)
        if json:
            parser.add_argument("--json", action="store_true", help=f"print {json}, and only that")
        return parser


def _actions_of(parser: argparse.ArgumentParser) -> Add:
    return _Commands(parser.add_subparsers(metavar="ACTION"), parser.prog).add


def _add_session(parser: argparse.ArgumentParser) -> None:
    parser.set_defaults(handler="repl:repl")
    where = parser.add_mutually_exclusive_group()
    beside = "open the session in a worktree of its own, beside your checkout"
    where.add_argument("--worktree", dest="own_worktree", action="store_true", help=beside)
    back = "go back to a session (default: choose from a list)"
    where.add_argument("--resume", metavar="SESSION", nargs="?", const="", help=back)


def _add_work(commands: _Commands) -> None:
    run = commands.add(
        "run",
        "work:run",
        "carry out a request or a plan, in a new session",
        '--mode auto "Add CSV export and due-date reminders"',
        "--mode auto --plan plan.toml --base origin/main --deadline 6h --key nightly",
        json="the report as JSON",
    )
    what = run.add_mutually_exclusive_group(required=True)
    what.add_argument("request", nargs="?", metavar="REQUEST", help="what you want, in words")
    what.add_argument("--plan", metavar="FILE", help="a plan file, in TOML or JSON")
    run.add_argument("--base", metavar="REV", help="start from here; a remote branch is fetched")
    run.add_argument(
        "--key", metavar="NAME", help="continue the run or open pull request with this key"
    )
    run.add_argument("--ship", action="store_true", help="then ship it, as `dus ship` does")
    _add_shipping(run)
    _add_following(run)
    resume = commands.add(
        "continue", "work:resume", "resume unfinished work and follow it", "", "--budget 40"
    )
    _add_run(resume, "the latest that is unfinished")
    _add_following(resume)
    stop = commands.add("stop", "work:stop", "stop the work, keeping it", "", json=None)
    _add_run(stop, "every run")
    finish = commands.add(
        "finish", "finish:finish", "merge a session into the default branch, after its card", ""
    )
    _add_run(finish, "the latest")
    finish.add_argument("--wait", action="store_true", help="stay until the card is answered")
    _add_ship(commands)
    commands.add("cards", "cards:cards", "list the open cards", "")
    notices = commands.add("notices", "notices:notices", "list new notices and suggestions", "")
    notices.add_argument("--all", action="store_true", help="also the notices that you have seen")
    answer = commands.add(
        "answer", "cards:answer", "answer a card", "3fa9c2d1 fix 'Use the csv module'", json=None
    )
    answer.add_argument("card", metavar="CARD", help="its id, or the start of it")
    answer.add_argument("choice", metavar="CHOICE", help="one of the card's choices")
    answer.add_argument("text", metavar="TEXT", nargs="*", help="words for the worker")
    demo = commands.add(
        "demo", "demo:demo", "run the whole job on a sample project, with no key", ""
    )
    demo.add_argument("folder", metavar="DIR", nargs="?", help="a new or empty folder")


def _add_queue(commands: _Commands) -> None:
    does = "queue requests, to run side by side where they can"
    queue = commands.add("queue", "queue:listing", does, 'add "Add CSV export"', "list")
    actions = _Commands(queue.add_subparsers(metavar="ACTION"), "dus queue")
    add = actions.add(
        "add", "queue:add", "add requests and start", '"Add CSV export" "Then document it"'
    )
    add.add_argument("requests", nargs="+", metavar="REQUEST", help="what you want, in words")
    add.add_argument("--mode", choices=("ask", "auto"), help="auto does not ask before edits")
    add.add_argument("--budget", metavar="USD", type=_dollars, help="the whole queue's cap")
    add.add_argument("--paused", action="store_true", help="start nothing until it is resumed")
    where = add.add_mutually_exclusive_group()
    where.add_argument("--base", metavar="REV", help="start a new queue from here")
    where.add_argument("--run", help="land on this run's branch, after its own work")
    actions.add("list", "queue:listing", "show each request, and why it waits", "")
    which = "a request's number, or a track's name"
    move = actions.add("move", "queue:move", "move a request that has not started", "4 1")
    move.add_argument("request", metavar="REQUEST", help=which)
    move.add_argument("position", metavar="POSITION", type=_position, help="1 starts next")
    remove = actions.add("remove", "queue:remove", "remove requests, and what builds on them", "4")
    remove.add_argument("requests", nargs="+", metavar="REQUEST", help=which)
    actions.add("pause", "queue:pause", "start no further request", "")
    actions.add("resume", "queue:resume", "carry on after a pause or a stop", "")
    for name, how, does in (
        ("resume-now", "resumed", "end a parked wait early, and let its task go on"),
        ("stop-waiting", "abandoned", "have a parked task finish without what it waits for"),
    ):
        ending = actions.add(name, "queue:end_wait", does, "", "2")
        ending.add_argument("request", nargs="?", metavar="REQUEST", help=which)
        ending.set_defaults(how=how)


def _add_views(commands: _Commands) -> None:
    _add_run(commands.add("status", "views:status", "show the board", ""), "the latest")
    _add_run(
        commands.add("report", "views:report", "show what works and what is left", ""), "the latest"
    )
    for name, does in (("log", "show one track's activity"), ("diff", "show one track's change")):
        view = commands.add(name, f"tracks:{name}", does, "csv-export")
        view.add_argument("track", metavar="TRACK")
        view.add_argument("--run", help="default: the latest run that has this track")
    monitor = commands.add(
        "monitor",
        "kernel:monitor",
        "print events as they happen",
        "--topic track.",
        "--since 0 --no-follow --json",
        json="one JSON object a line",
    )
    monitor.add_argument("--topic", metavar="PREFIX", default="", help="only these topics")
    monitor.add_argument("--since", metavar="SEQ", type=_seq, help="start after this event")
    monitor.add_argument("--no-follow", action="store_true", help="print the past, then exit")
    monitor.add_argument("--schema", action="store_true", help="print the messages' JSON Schema")
    commands.add(
        "web", "web:web", "serve the board and the cards to a browser", "", "--port 8420"
    ).add_argument("--port", type=_port, help="default: the last one used; 0 takes a free one")
    commands.add("ps", "kernel:ps", "list the supervisor and its actors; starts nothing", "")
    guard = commands.add(
        "guard",
        "guard:guard",
        "look for secrets, conflict markers and weakened checks in a change",
        "",
        "--staged",
        "--base origin/main --head HEAD",
    )
    guard.add_argument("--base", metavar="REV", help="default: HEAD, or with --head its parent")
    head = guard.add_mutually_exclusive_group()
    head.add_argument("--head", metavar="REV", help="default: your files as they are now")
    head.add_argument("--staged", action="store_true", help="what the next commit would hold")


def _add_upkeep(commands: _Commands) -> None:
    up = commands.add("up", "kernel:up", "start the project's supervisor", "", json=None)
    up.add_argument("--foreground", action="store_true", help="stay, and keep it up until ended")
    commands.add("down", "kernel:down", "end the supervisor and all that it started", "", json=None)
    config = commands.add(
        "config",
        "config:config",
        "show or change the settings; log in to a git host",
        "",
        "set checks.test 'pytest -q' --project",
        "set mode auto --user",
        "login github.com",
    )
    config.add_argument(
        "action",
        nargs="?",
        choices=("list", "get", "set", "unset", "login", "logout"),
        default="list",
    )
    config.add_argument("key", nargs="?", metavar="KEY", help="as in lead.budgetUsd, or a host")
    config.add_argument("value", nargs="?", metavar="VALUE", help="JSON, or plain text")
    where = config.add_mutually_exclusive_group()
    where.add_argument("--user", action="store_true", help="for all your projects")
    where.add_argument("--project", action="store_true", help="in .duscode/config.json, to commit")
    setup = commands.add(
        "setup", "setup:setup", "choose which key or installed agent does the work", "", "opencode"
    )
    setup.add_argument("engine", nargs="?", metavar="ENGINE", help="default: list them, and ask")
    doctor = commands.add(
        "doctor", "doctor:doctor", "explain what was detected, and what is missing", "", "--prove"
    )
    doctor.add_argument(
        "--prove", action="store_true", help="make one small, billed call to each model or agent"
    )
    doctor.add_argument("--notify", action="store_true", help="send a test to each channel")
    ci = commands.add(
        "ci", "ci:init", "write a CI config from the project's checks", "init", "init --host gitlab"
    )
    ci.add_argument("action", choices=("init",))
    ci.add_argument(
        "--host",
        choices=("github", "gitlab", "bitbucket", "gitea", "forgejo"),
        help="default: that of the remote",
    )
    ci.add_argument("--yes", action="store_true", help="write the file without asking")
    clean = commands.add("clean", "clean:clean", "remove what is safe to remove", "--dry-run")
    clean.add_argument("--dry-run", action="store_true", help="only say what would go")
    clean.add_argument(
        "--older-than",
        metavar="DURATION",
        type=lambda text: 0 if re.fullmatch("0[smhd]?", text) else _duration(text),
        default=30 * _SECONDS["d"],
        help="how long logs, transcripts and events are kept (default: 30d)",
    )
    feedback = commands.add(
        "feedback", "self_review:feedback", "list the steps that Duscode's rules blocked", ""
    )
    feedback.add_argument("--sent", action="store_true", help="only what leaves this machine")
    commands.add(
        "self-review", "self_review:self_review", "find needless stops in all your projects", ""
    ).add_argument(
        "--since", metavar="DURATION", type=_duration, default="7d", help="how far back (7d)"
    )


def _add_fleet(commands: _Commands) -> None:
    fleet = commands.add(
        "fleet",
        "fleet:fleet",
        "run checks and workers' commands on other machines",
        "init",
        "invite box1",
        "scheduler --cert box1.pem",
        "join box1.lan --cert box2.pem",
        "status",
    )
    actions = ("status", "init", "invite", "scheduler", "join")
    fleet.add_argument("action", nargs="?", choices=actions, default="status")
    fleet.add_argument("name", nargs="?", metavar="NAME|ADDRESS", help="a member; or HOST[:PORT]")
    fleet.add_argument("--cert", metavar="FILE", help="an invitation, which is then kept here")
    fleet.add_argument("--slots", metavar="N", type=int, help="jobs at a time (default: the cores)")


def _add_run(parser: argparse.ArgumentParser, default: str) -> None:
    parser.add_argument("run", nargs="?", metavar="RUN", help=f"a run's id (default: {default})")


def _add_ship(commands: _Commands) -> None:
    does = "open a pull request, see it through CI and review, and merge it after its card"
    ship = commands.add("ship", "ship:ship", does, "", "--until green", "--draft", "verify")
    which = "a run's id (default: the current branch); `verify` checks its pull request now"
    ship.add_argument("words", nargs="*", metavar="[verify] RUN", help=which)
    ship.add_argument("--all", action="store_true", help="also commit your uncommitted changes")
    ship.add_argument("--ask", action="store_true", help="ask about those, even when detached")
    ship.add_argument("-m", "--message", metavar="TEXT", help="for the commit and the title")
    ship.set_defaults(key=None)
    _add_shipping(ship)
    _add_following(ship)


def _add_shipping(parser: argparse.ArgumentParser) -> None:
    how_far = "how far to ship it (default: merged; for a draft, green)"
    parser.add_argument("--until", choices=("pr", "green", "merged"), help=how_far)
    parser.add_argument("--draft", action="store_true", help="open the pull request as a draft")


def _add_following(parser: argparse.ArgumentParser) -> None:
    modes = "plan changes nothing; ask asks before edits and commands; auto does not"
    parser.add_argument("--mode", choices=("plan", "ask", "auto"), help=modes)
    parser.add_argument("--budget", metavar="USD", type=_dollars, help="the run's cap")
    parser.add_argument(
        "--deadline", metavar="DURATION", type=_duration, help="stop after this, as in 1h30m"
    )
    staying = parser.add_mutually_exclusive_group()
    staying.add_argument("--detach", action="store_true", help="print the run's id and return")
    staying.add_argument("--wait", action="store_true", help="stay while cards are open")


def _duration(text: str) -> float:
    if re.fullmatch(r"(\d{1,9}(\.\d+)?([smhd]|$))+", text.lower()):
        parts = re.findall(r"([\d.]+)([smhd]?)", text.lower())
        if seconds := sum(float(number) * _SECONDS[unit or "s"] for number, unit in parts):
            return seconds
    raise argparse.ArgumentTypeError(f"`{text}` is not a duration. Write it as 90s, 45m or 1h30m")


def _seq(text: str) -> int:
    if re.fullmatch(r"\d{1,18}", text):
        return int(text)
    raise argparse.ArgumentTypeError(f"`{text}` is not an event's number. Give its `seq`, or 0")


def _position(text: str) -> int:
    if re.fullmatch(r"[1-9]\d{0,5}", text):
        return int(text)
    raise argparse.ArgumentTypeError(f"`{text}` is not a position. Count from 1")


def _port(text: str) -> int:
    if re.fullmatch(r"[0-9]{1,5}", text) and int(text) < 2**16:
        return int(text)
    raise argparse.ArgumentTypeError(f"`{text}` is not a port. Give a number up to 65535")


def _dollars(text: str) -> float:
    try:
        amount = float(text.removeprefix("$"))
    except ValueError:
        amount = math.nan
    if not 0 <= amount < math.inf:
        raise argparse.ArgumentTypeError(f"`{text}` is not an amount. Write it as 5 or 2.50")
    return amount
