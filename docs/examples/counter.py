"""A whole actor. Its total outlives any crash, and no message is counted twice."""

from msgspec import Struct

from duscode.supervisor.actor import Actor


class Add(Struct, frozen=True, tag=True):
    amount: int


class Counter(Actor):
    accepts = Add

    def handle(self, message: Add) -> None:
        total = (self.turn.load(f"total/{self.name}", int) or 0) + message.amount
        self.turn.save(f"total/{self.name}", total)
        self.turn.emit("counter.added", f"The total is {total}")
