"""Asks the owner, once, which of the keys and agents on this machine is to do the work."""

from duscode.actors.drivers.engines import Offer, is_chosen, missing_adapters, offers
from duscode.cli.terminal import is_interactive, say
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import UsageError
from duscode.protocol.settings_files import user_file, write_private, write_setting


def settle_engine(workspace: Workspace) -> None:
    """Call it before work that needs a model. Where no one can be asked, admission decides."""
    settings, environment = workspace.settings, workspace.admission.environment
    if is_chosen(settings) or not (found := offers(settings, environment)):
        return
    if is_interactive():
        save(workspace, ask(workspace, found))
    elif len(found) == 1 and found[0].is_agent:
        say(f"The only engine here is {found[0].what}")
    elif not any(offer.is_agent for offer in found) and (agent := _last_agent(workspace)):
        raise UsageError(
            f"The last run here used {agent} on its own login, which is not on the PATH now. Dus "
            f"does not move to a billed key unasked. To do so, run `dus setup {found[0].engine}`."
        )


def listing(workspace: Workspace, found: list[Offer]) -> list[str]:
    rows = [f"  {number}. {offer.engine}: {offer.what}" for number, offer in enumerate(found, 1)]
    return [*rows, *missing_adapters(workspace.settings, workspace.admission.environment)]


def ask(workspace: Workspace, found: list[Offer]) -> str:
    say("\n".join(["Which should do the work? Found here:", *listing(workspace, found)]))
    by_answer = {str(number): offer.engine for number, offer in enumerate(found, 1)}
    by_answer |= {offer.engine: offer.engine for offer in found}
    # Among several, a bare Enter is no yes to being billed.
    by_answer |= {"": found[0].engine} if len(found) == 1 else {}
    while True:
        say("Press Enter to use it, or Ctrl-C." if "" in by_answer else "Type its number:")
        try:
            if engine := by_answer.get(input().strip()):
                return engine
        except EOFError:
            raise UsageError("No engine was chosen. `dus setup` asks again.") from None


def save(workspace: Workspace, engine: str) -> None:
    """For all projects, and over a choice that was made for this one."""
    write_setting(path := user_file(workspace.places), "engine", engine)
    workspace.reload_settings()
    if workspace.settings.engine != engine:
        write_private(workspace.places, "engine", None)
        workspace.reload_settings()
    say(f"Saved `{engine}` in {path}. `dus setup` changes it, and `dus doctor --prove` tries it.")


def _last_agent(workspace: Workspace) -> str | None:
    every = (workspace.terms(run.id) for run in workspace.runs())
    return next((terms.agent for terms in every if terms.models), None)
