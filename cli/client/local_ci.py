"""What a client does to Local CI: lends it an environment, tells it things, and waits for it."""

import contextlib
import time
from collections.abc import Callable
from typing import TYPE_CHECKING

import msgspec

from duscode.protocol.bus.addresses import LOCAL_CI, LOCAL_CI_SCOPE, SCOUT
from duscode.protocol.bus.children import Order, Revoke, Spawn
from duscode.protocol.bus.frames import Commit
from duscode.protocol.errors import DuscodeError
from duscode.protocol.report import open_cards
from duscode.protocol.settings_files import owners_settings
from duscode.protocol.shipping import local_ci as ci

if TYPE_CHECKING:
    from duscode.actors.runner.admission import Admission
    from duscode.cli.workspace import Workspace

_WINDING_DOWN_SECONDS = 15
_PING_SECONDS = 1


def state_of(workspace: "Workspace") -> ci.LocalCiState:
    return workspace.history.load(ci.LOCAL_CI_KEY, ci.LocalCiState) or ci.LocalCiState()


def has_work(workspace: "Workspace") -> bool:
    state = state_of(workspace)
    enabled = owners_settings(workspace.places).local_ci.enabled
    return enabled or state.on or state.has_loose_ends


def admission_of(workspace: "Workspace") -> "Admission":
    """The checkout's settings file has no say in Local CI, so it cannot stop it either."""
    from duscode.actors.runner.admission import Admission  # Slow to import.

    return Admission(workspace.project, owners_settings(workspace.places), workspace.inherited)


def tell(workspace: "Workspace", message: object, *, afresh: bool = False) -> None:
    """To a supervisor that is up. `afresh` has it take this command's environment for its own."""
    environment = admission_of(workspace).environment
    orders: list[Order] = [*([Revoke(LOCAL_CI_SCOPE)] if afresh else []), Spawn(ci.LOCAL_CI_SPEC)]
    mail = [(LOCAL_CI, msgspec.json.encode(message))]
    workspace.client.request(Commit(orders=orders, mail=mail, durable=True))
    workspace.client.lend(LOCAL_CI_SCOPE, environment)


def carry_on(workspace: "Workspace") -> None:
    """After a start of the supervisor. What is wrong with Local CI must not stop other work."""
    with contextlib.suppress(DuscodeError):
        if has_work(workspace):
            tell(workspace, ci.Rouse())


def rouse(workspace: "Workspace") -> bool:
    """Have it follow the settings now, and with this command's login if it is held up."""
    if not has_work(workspace):
        return False
    workspace.connect(with_local_ci=False)
    state = state_of(workspace)
    tell(workspace, ci.Rouse(), afresh=bool(state.setback and not state.checking))
    return True


def wait(
    workspace: "Workspace",
    until: Callable[[ci.LocalCiState], bool],
    meanwhile: Callable[[], None] = lambda: None,
) -> ci.LocalCiState:
    """Restarts a supervisor that dies meanwhile."""
    from duscode.cli.client.upkeep import Upkeep

    upkeep, pinged = Upkeep(workspace), time.monotonic()
    workspace.settle(LOCAL_CI)
    while True:
        state = state_of(workspace)
        meanwhile()
        if state.down or (time.monotonic() - pinged > _PING_SECONDS and not upkeep.keep_up({})):
            raise DuscodeError("The supervisor was taken down. `dus up` starts it again.")
        if until(state):
            return state
        if time.monotonic() - pinged > _PING_SECONDS:
            pinged = time.monotonic()
            if any({LOCAL_CI, SCOUT} & {*e.blocked} for e in open_cards(workspace.history)):
                raise DuscodeError("Local CI keeps failing. `dus cards` says what to do.")
        time.sleep(0.05)


def wind_down(workspace: "Workspace", halt: ci.Halt) -> None:
    """Gives it a moment to end its pending statuses. What is left is ended at its next start."""
    with contextlib.suppress(DuscodeError):
        state = state_of(workspace)
        live = workspace.live() if state.on or state.has_loose_ends else None
        if not (live and LOCAL_CI_SCOPE in live.lent):
            return
        workspace.client.tell(LOCAL_CI, halt)
        deadline = time.monotonic() + _WINDING_DOWN_SECONDS
        while time.monotonic() < deadline and _owes_a_post(workspace):
            time.sleep(0.02)


def _owes_a_post(workspace: "Workspace") -> bool:
    with workspace.history.snapshot():
        state = state_of(workspace)
        has_mail = LOCAL_CI in workspace.history.oldest_mail()
    return has_mail or bool(state.outbox and state.step and not state.is_wanted)
