"""Makes a copy able to run the project."""

from pathlib import Path

from duscode.actors.drivers.copy import Copy
from duscode.actors.drivers.shell import OnActivity, Ran, Shell
from duscode.protocol.terms import Terms


def prepare(
    shell: Shell,
    terms: Terms,
    copy: Copy,
    *,
    log: Path,
    on_activity: OnActivity | None = None,
    network: bool = True,
) -> Ran | None:
    """Sets up a copy whose files are checked out. Returns the set-up's result if it failed."""
    if not terms.recipe.setup:
        return None
    ran = shell.run(
        terms.recipe.setup,
        log=log,
        timeout=terms.settings.check_timeout_seconds,
        network=network,
        owners=True,
        on_activity=on_activity,
    )
    return None if ran.exit_code == 0 else ran
