"""The `/` commands. One that `dus` has too is one line here, and runs that very command."""

import importlib
from collections.abc import Awaitable, Callable
from typing import TYPE_CHECKING, NamedTuple

from duscode.cli import pages
from duscode.cli.repl.children import split
from duscode.cli.repl.keys import KEYS
from duscode.cli.repl.menu import Item
from duscode.cli.repl.mode import MODES
from duscode.cli.terminal import Line, table
from duscode.protocol.errors import UsageError
from duscode.protocol.report import Report
from duscode.protocol.runs import LEAD_TRACK

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

Handler = Callable[["Repl", str], Awaitable[object]]


class Slash(NamedTuple):
    name: str
    about: str
    handler: Handler


def dus(*words: str) -> Handler:
    """Its output goes to the scrollback."""

    return lambda repl, typed: repl.children.run_typed(words, typed)


def dus_in_front(*words: str) -> Handler:
    """It has the keyboard until it ends."""
    return lambda repl, typed: repl.children.run_in_front([*words, *split(typed)])


def dus_on_this_run(command: str) -> Handler:
    async def handle(repl: "Repl", typed: str) -> None:
        named = split(typed) or filter(None, [(await _latest(repl)).run])
        await repl.children.run([command, *named])

    return handle


def dus_on_a_track(command: str) -> Handler:
    async def handle(repl: "Repl", typed: str) -> None:
        if not (name := typed.strip() or await _pick_track(repl, command)):
            return
        if (command, name) == ("diff", LEAD_TRACK):
            await later("edits.diff")(repl, "")
        elif run := await repl.call(lambda client: client.facts.run_with(name)):
            repl.open_track((run, name), command)
        else:
            await repl.children.run([command, *split(name)])

    return handle


async def _pick_track(repl: "Repl", command: str) -> str | None:
    titles = {track.name: track.title for track in (await _latest(repl)).tracks}
    titles[LEAD_TRACK] = "Dus's own work"
    items = [Item(name, name, title) for name, title in titles.items()]
    return await repl.prompt.dialogs.pick(f"Whose {command}?", items) if items[1:] else LEAD_TRACK


def later(name: str) -> Handler:
    """`module.function` in this package, imported at its first use to keep the start quick."""
    module, function = name.split(".")

    def handle(repl: "Repl", typed: str) -> Awaitable[object]:
        handler: Handler = getattr(importlib.import_module(f".{module}", __package__), function)
        return handler(repl, typed)

    return handle


async def _latest(repl: "Repl") -> Report:
    report = await repl.call(lambda client: client.report())
    if not report.run:
        raise UsageError("Nothing has run in this session yet. Say what you want first.")
    return report


async def _help(repl: "Repl", _: str) -> None:
    commands = table([[(f"  /{each.name}", "cyan"), each.about] for each in COMMANDS])
    keys = table([[(f"  {key}", "cyan"), does] for key, does in KEYS])
    repl.tell([[("Commands", "bold")], *commands, [], [("Keys", "bold")], *keys])


async def _cost(repl: "Repl", _: str) -> None:
    reports = await repl.call(lambda client: [client.report(run) for run in client.session.runs])
    rows: list[Line] = []
    for report in reports:
        rows.append([f"{pages.dollars(report.cost_usd):>8}", report.title])
        for track in report.tracks:
            rows.append(
                [(f"{pages.dollars(track.cost_usd):>8}", "dim"), (f"  {track.name}", "dim")]
            )
    whole = pages.dollars(sum(report.cost_usd for report in reports))
    repl.tell(table([*rows, [(f"{whole:>8}", "bold"), ("This session", "bold")]]))


async def _mode(repl: "Repl", typed: str) -> None:
    items = [Item(mode, mode, about) for mode, about in MODES.items()]
    named = next((mode for mode in MODES if mode == typed.lower()), None)
    if typed and not named:
        raise UsageError(f"`{typed}` is not a mode. Use one of: {', '.join(MODES)}.")
    if mode := named or await repl.prompt.dialogs.pick("Mode", items):
        repl.modes.choose(mode)


async def _stop(repl: "Repl", _: str) -> None:
    if not await repl.call(lambda client: client.stop()):
        repl.tell([["Nothing is running."]])


async def _continue(repl: "Repl", _: str) -> None:
    if not await repl.call(lambda client: client.carry_on()):
        repl.tell([["Nothing is stopped."]])


def _ci(repl: "Repl", typed: str) -> Awaitable[None]:
    return repl.children.run_in_front(["ci", *split(typed or "init")])


async def _cards(repl: "Repl", _: str) -> None:
    repl.prompt.desk.bring_back()
    if not repl.prompt.desk.card:
        await repl.children.run(["cards"])


COMMANDS = (
    Slash("skills", "Create, edit or delete a skill", later("skills.skills")),
    Slash("help", "List the commands and the keys", _help),
    Slash("finish", "Merge this session into the default branch", later("edits.finish")),
    Slash("ship", "Open a pull request, and see it through CI", later("edits.ship")),
    Slash("undo", "Take back Dus's latest edits; `all` for every one", later("edits.undo")),
    Slash("stop", "Stop Dus and its workers, keeping the work", _stop),
    Slash("continue", "Carry on with stopped work", _continue),
    Slash("queue", "Add a request that waits its turn, or steer the queue", later("queue.queue")),
    Slash("status", "Show the board", dus_on_this_run("status")),
    Slash("report", "Show what works and what is left", dus_on_this_run("report")),
    Slash("log", "Show a track's activity", dus_on_a_track("log")),
    Slash("diff", "Show a track's change", dus_on_a_track("diff")),
    Slash("cards", "Bring back the open cards", _cards),
    Slash("cost", "Show what each request and track has cost", _cost),
    Slash("mode", "Choose Plan, Ask or Auto", _mode),
    Slash("settings", "Show the settings, or `set KEY VALUE`", dus("config")),
    Slash("setup", "Choose which key or agent does the work", later("welcome.set_up")),
    Slash("web", "Serve the board and the cards to a browser, until Esc", dus("web")),
    Slash("doctor", "Explain what was detected, and what is missing", dus("doctor")),
    Slash("memory", "Show, edit or delete memories and instructions", later("knowledge.memory")),
    Slash("lessons", "Show, edit or delete the lessons from reviews", later("knowledge.lessons")),
    Slash("import", "Bring in skills and rules from other tools", dus_in_front("import")),
    Slash("notices", "List notices and suggestions", dus("notices")),
    Slash("answer", "Answer a card or a suggestion by its id", dus("answer")),
    Slash("guard", "Look for secrets and weakened checks in your changes", dus("guard")),
    Slash("ci", "Write a CI config from the checks", _ci),
    Slash("local-ci", "Check commits here: its settings and history", later("local_ci.local_ci")),
    Slash("service", "`install` keeps Local CI running after a reboot", dus("service")),
    Slash("feedback", "List the steps that Duscode's rules blocked", dus("feedback")),
    Slash("self-review", "Find needless stops in all your projects", dus("self-review")),
    Slash("demo", "Run the whole job on a sample project", dus_in_front("demo")),
    Slash("earlier", "Show more of the conversation's past", later("sessions.earlier")),
    Slash("new", "Start a new session", lambda repl, _: repl.leave("new")),
    Slash("resume", "Go to another session", later("sessions.resume")),
    Slash("quit", "Leave. Work goes on", lambda repl, _: repl.leave()),
)
_ALIASES = {"exit": "quit", "config": "settings", "clear": "new", "model": "setup"}


def handler_of(name: str) -> Handler | None:
    return next((each.handler for each in COMMANDS if each.name == _ALIASES.get(name, name)), None)


def items() -> list[Item[str]]:
    """For the menu."""
    return [
        *(
            Item(f"/{name} ", f"/{name}", about, "Your skills" if name == "skills" else "Commands")
            for name, about, _ in COMMANDS
        ),
        *(
            Item(f"/{n} ", f"/{n}", f"The same as /{to}", is_listed=False)
            for n, to in _ALIASES.items()
        ),
    ]
