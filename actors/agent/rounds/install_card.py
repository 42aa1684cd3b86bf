"""The card that must be answered before what an agent chose is fetched from the network."""

from collections.abc import Sequence

from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.runs import Track
from duscode.protocol.wording import listed

REFUSED = "the owner does not allow its change to the dependencies"


def install_card(track: Track, manifests: Sequence[str], setup: str) -> Question:
    return Question(
        f"{track.name}/{track.ticket}",
        "approval",
        f"{track.name} changed {listed(manifests)}. Checking it runs `{setup}` with the network, "
        f"which installs what it chose. `dus diff {track.name}` shows the change.",
        (
            Choice("allow", "Install it"),
            Choice("run", "Install what any track chooses, for this run"),
            Choice("always", "Install what any track chooses, always here"),
            Choice("deny", "Send it back to its worker"),
        ),
        rule="install what an agent chose",
    )
