"""`/local-ci`: its standing, its settings and its history, each by way of `dus local-ci`."""

from typing import TYPE_CHECKING

from duscode.cli.repl.menu import Item
from duscode.protocol.settings import LocalCi
from duscode.protocol.settings_files import owners_settings
from duscode.protocol.shipping import local_ci as ci

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_HISTORY = ("local-ci", "log")


async def local_ci(repl: "Repl", typed: str) -> None:
    await (repl.children.run_typed(["local-ci"], typed) if typed else _manage(repl))


async def _manage(repl: "Repl") -> None:
    await repl.children.run(["local-ci"])
    settings = await repl.call(lambda client: owners_settings(client.workspace.places))
    words = await repl.prompt.dialogs.pick("Local CI", _ways(settings.local_ci))
    if words == _HISTORY:
        entries = await repl.call(
            lambda client: client.workspace.history.scan(ci.ENTRIES, ci.Entry)
        )
        runs = [
            Item((*_HISTORY, str(each.number)), f"{each.number} {each.label}", each.summary)
            for each in sorted(entries, key=lambda each: -each.number)
        ]
        words = await repl.prompt.dialogs.pick("Which run?", runs) if runs else words
    if words:
        await repl.children.run([*words])


def _ways(now: LocalCi) -> list[Item[tuple[str, ...]]]:
    def switch(key: str, is_on: bool, name: str, about: str) -> Item[tuple[str, ...]]:
        words = ("config", "set", f"localCi.{key}", str(not is_on).lower())
        return Item(words, f"{name}: turn {'off' if is_on else 'on'}", about)

    verb = "off" if now.enabled else "on"
    merging = "Dus may merge on these checks while hosted CI cannot run"
    return [
        Item(("local-ci", verb), f"Turn {verb}", "Check what is new every few minutes"),
        Item(("local-ci", "run"), "Run now", "One pass, whether it is on or off"),
        Item(_HISTORY, "History", "Each run, with its whole output"),
        switch("pullRequests", now.pull_requests, "Pull requests", "Each head and merge result"),
        switch("countsForMerging", now.counts_for_merging, "Counts for merging", merging),
        switch("keep", now.keep, "Keep", "Stay on when hosted CI passes again"),
    ]
