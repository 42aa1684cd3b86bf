"""The first run: from nothing configured to an engine that works, or to the demo."""

import contextlib
import os
from typing import TYPE_CHECKING

from duscode.actors.drivers.engines import (
    BUILT_IN,
    choose_engine,
    is_chosen,
    missing_adapters,
    offers,
)
from duscode.actors.drivers.models.endpoints import VENDORS, key_variable
from duscode.cli.console import first_run
from duscode.cli.repl.menu import Item
from duscode.cli.session.client import SessionClient
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Models
from duscode.protocol.settings_files import user_file, write_setting

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_OTHER_WAYS = (
    Item("/demo", "Watch the demo", "The whole job on a sample project, with no key"),
    Item("/key", "Paste an API key", "Anthropic, OpenAI or Gemini, who bill it"),
    Item("/server", "Use my own server", "One that speaks OpenAI's API, such as llama.cpp"),
)


def has_engine(client: SessionClient) -> bool:
    client.workspace.reload_settings()
    return is_chosen(client.workspace.settings)


def warm_engine(workspace: Workspace) -> None:
    """Its libraries load while the owner types. What is wrong with it is said when they send."""
    with contextlib.suppress(UsageError):
        environment = workspace.admission.environment
        workspace.warm(*choose_engine(workspace.settings, environment, needed=False))


async def set_up(repl: "Repl", _: str = "") -> bool:
    """Whether an engine was chosen. Nothing is billed without that choice."""
    found, missing = await repl.call(lambda client: _look(client.workspace))
    if missing:
        repl.tell([[line] for line in missing])
    if found:
        repl.tell([[(f"{item.label}: ", "bold"), item.about] for item in found])
    title = (
        "Which should do the work?" if found else "Dus needs a model, and found no key or agent."
    )
    # Among several, a bare Enter is no yes to being billed.
    start = len(found) if len(found) > 1 else 0
    choice = await repl.prompt.dialogs.pick(title, [*found, *_OTHER_WAYS], start)
    if choice == "/demo":
        await repl.children.run_in_front(["demo"])
    ways = {"/key": _paste_key, "/server": _own_server}
    engine = await ways[choice](repl) if choice in ways else choice
    if not engine or engine == "/demo":
        repl.tell([[("/setup chooses a model, and /demo needs none.", "dim")]])
        return False
    await repl.call(lambda client: first_run.save(client.workspace, engine))
    return True


async def ask_for_a_lapsed_key(repl: "Repl") -> None:
    """A pasted key is not saved, so a later start has the choice of engine without its key."""
    if vendor := await repl.call(lambda client: _vendor_with_no_key(client.workspace)):
        await _take_key(repl, vendor)


def _vendor_with_no_key(workspace: Workspace) -> str | None:
    settings, environment = workspace.settings, workspace.admission.environment
    vendor = (settings.engine or "").removeprefix(f"{BUILT_IN}:")
    is_needed = vendor in VENDORS and vendor not in settings.providers
    if is_needed and settings.models == Models():
        return None if key_variable(VENDORS[vendor], environment) else vendor
    return None


def _look(workspace: Workspace) -> tuple[list[Item[str]], list[str]]:
    settings, environment = workspace.settings, workspace.admission.environment
    found = [
        Item(each.engine, f"{number}. {each.engine}", each.what)
        for number, each in enumerate(offers(settings, environment), 1)
    ]
    return found, missing_adapters(settings, environment)


async def _paste_key(repl: "Repl") -> str | None:
    items = [
        Item(vendor, VENDORS[vendor].key_variables[0])
        for vendor in ("anthropic", "openai", "google")
    ]
    vendor = await repl.prompt.dialogs.pick("Which kind of key?", items)
    return f"{BUILT_IN}:{vendor}" if vendor and await _take_key(repl, vendor) else None


async def _take_key(repl: "Repl", vendor: str) -> bool:
    """The key stays in memory, as one from the environment does."""
    variable = VENDORS[vendor].key_variables[0]
    asked = f"Paste your {variable} (it is not shown or saved)"
    if not (key := await repl.prompt.dialogs.words(asked, secret=True)):
        return False
    if not (key.isascii() and key.isprintable()) or " " in key:
        raise UsageError("That is no key: it holds a space or an odd character. /setup asks again.")
    os.environ[variable] = key
    lasting = f"export {variable}, or put it in a file and `/settings set envFile PATH`"
    repl.tell([[f"The key lasts until you leave. To keep it, {lasting}."]])
    return True


async def _own_server(repl: "Repl") -> str | None:
    dialogs = repl.prompt.dialogs
    url = await dialogs.words("The server's address, as in http://127.0.0.1:8080/v1")
    if url and not url.startswith(("http://", "https://")):
        raise UsageError(f"`{url}` does not start with http:// or https://. /setup asks again.")
    if not (model := url and await dialogs.words("The model's name there")):
        return None
    path = await repl.call(lambda client: user_file(client.workspace.places))
    write_setting(path, "providers.local.baseUrl", url)
    write_setting(path, "models.standard", f"local:{model}")
    return BUILT_IN
