"""What Local CI leaves once it is off. While it is on, it trims its own history."""

from collections.abc import Iterator

import msgspec

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.git.branches import drop_refs
from duscode.actors.drivers.store.folders import remove
from duscode.actors.retention.chore import Chore
from duscode.actors.retention.runs import Send
from duscode.protocol.bus.addresses import LOCAL_CI_SCOPE
from duscode.protocol.bus.frames import Commit
from duscode.protocol.bus.history import History
from duscode.protocol.places import Places
from duscode.protocol.runs import terms_key
from duscode.protocol.shipping.local_ci import ENTRIES, LOCAL_CI_KEY, LocalCiState


def local_ci_chores(
    places: Places, history: History, send: Send, cut_off: float
) -> Iterator[Chore]:
    def forget(state: LocalCiState) -> None:
        # Cards are named after tickets, so an old answer must never meet a new ticket.
        fresh = LocalCiState(ticket=state.ticket, entries=state.entries)
        keys = [*history.raw_under(ENTRIES), *history.raw_under(f"result/{LOCAL_CI_SCOPE}/")]
        gone: dict[str, bytes | None] = dict.fromkeys([*keys, terms_key(LOCAL_CI_SCOPE)])
        send(Commit(states=gone | {LOCAL_CI_KEY: msgspec.json.encode(fresh)}, durable=True))
        drop_refs(Git(places.git_dir), LOCAL_CI_SCOPE)
        remove(places.run_folder(LOCAL_CI_SCOPE))

    last = history.load(LOCAL_CI_KEY, LocalCiState)
    if (
        last
        and last.looked_at
        and last.looked_at <= cut_off
        and not (last.on or last.has_loose_ends)
    ):
        yield Chore("logs", "the history and the logs of Local CI", lambda: forget(last))
