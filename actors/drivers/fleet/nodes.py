"""The nodes as the scheduler lists them, and the room that they have."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

from msgspec import Struct

from duscode.actors.drivers.fleet import wire
from duscode.protocol.fleet import FleetRoom

ALL_TAKEN = "waits for a slot on the fleet"


class Node(Struct, frozen=True):
    name: str
    address: str
    platform: str
    slots: int
    room: int
    """Its slots, less what its load takes."""
    why_less: str
    jobs: tuple[str, ...]

    @property
    def has_free_slot(self) -> bool:
        return self.room > len(self.jobs)

    @property
    def takes_more(self) -> bool:
        """Dask keeps a node to its slots. One with less room is passed over while it is full."""
        return self.room == self.slots or self.has_free_slot

    def __str__(self) -> str:
        return f"{self.name} ({self.platform})"


class Watcher(NamedTuple):
    """Told how a job on the fleet goes, on the thread that gave the job."""

    logged: Callable[[str, bytes], None]
    placed: Callable[[Node | None], None]
    """With None, again and again, while it waits for a slot."""
    lost: Callable[[Node | None], None]
    counted: Callable[[FleetRoom], None]
    waits: Callable[[], None]


def nodes_in(identity: Mapping[str, Any], processing: Mapping[str, Sequence[str]]) -> list[Node]:
    nodes = []
    for address, worker in identity["workers"].items():
        own = worker["metrics"].get("duscode") or {}
        if own.get("version") != wire.VERSION:
            own = {"why": "it runs another version of Duscode"}
        name, jobs = str(worker["name"]).rpartition("#")[0], tuple(processing.get(address, ()))
        room = (worker["nthreads"], own.get("room", 0), own["why"])
        nodes.append(Node(name or address, address, own.get("platform", "unknown"), *room, jobs))
    return sorted(nodes, key=lambda node: node.name)


def choices_in(nodes: Sequence[Node]) -> list[Node]:
    free = [node for node in nodes if node.has_free_slot]
    return free or [node for node in nodes if node.takes_more]


def room_in(nodes: Sequence[Node]) -> FleetRoom:
    if any(node.takes_more for node in nodes):
        return FleetRoom(sum(node.room for node in nodes))
    why = f"{nodes[0].name}: {nodes[0].why_less}" if nodes else ""
    return FleetRoom(0, f"no node has room ({why})" if nodes else "the fleet has no node")
