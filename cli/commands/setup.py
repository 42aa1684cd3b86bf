"""`dus setup`: lists the keys and agents here, and saves which of them does the work."""

from argparse import Namespace

from msgspec.structs import replace

from duscode.actors.drivers.engines import choose_engine, no_engine, offers
from duscode.cli.console import first_run
from duscode.cli.terminal import is_interactive, say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Models


def setup(options: Namespace) -> int:
    workspace = Workspace()
    settings, environment = workspace.settings, workspace.admission.environment
    found = offers(settings, environment)
    if options.engine:
        _choose(workspace, options.engine)
    if options.json:
        chosen = workspace.settings.engine
        show_json([{**offer._asdict(), "chosen": offer.engine == chosen} for offer in found])
    elif options.engine:
        show([offer.what] for offer in found if offer.engine == options.engine)
    elif not found:
        raise UsageError(no_engine(settings, environment))
    elif is_interactive():
        _choose(workspace, first_run.ask(workspace, found))
    else:
        show([line] for line in first_run.listing(workspace, found))
        say(f"Chosen: {settings.engine or 'none yet'}. Choose with `dus setup NAME`.")
    return 0


def _choose(workspace: Workspace, engine: str) -> None:
    wished = replace(workspace.settings, engine=engine)
    models, agent = choose_engine(wished, workspace.admission.environment, needed=True)
    first_run.save(workspace, engine)
    if models and not agent and wished.models != Models():
        say(f"Your `models` setting still names the models, so workers use {models.standard}.")
