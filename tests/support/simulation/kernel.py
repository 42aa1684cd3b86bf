"""The supervisor's promises in memory: mail in order for each recipient, and atomic commits."""

import contextlib
import functools
import heapq
from dataclasses import dataclass, field

import msgspec

from duscode.protocol.bus.children import (
    ActorFailed,
    ChildSpec,
    Remove,
    Revive,
    Revoke,
    Share,
    Spawn,
)
from duscode.protocol.bus.frames import Commit
from duscode.protocol.turn import Turn

decoder = functools.cache(msgspec.json.Decoder)


class Part:
    """Stands where an actor's process would. A crash loses it, and all that it remembers."""

    accepts = None
    holds_its_job = False
    """Its first message stays unacknowledged while it waits for another."""

    def __init__(self, world, name):
        self.world, self.name = world, name
        self.turn = Turn(world.kernel)


@dataclass
class Child:
    spec: ChildSpec
    speed: float
    mail: list = field(default_factory=list)
    part: Part | None = None
    failed: bool = False

    @property
    def read(self):
        return int(bool(self.part and self.part.holds_its_job))


class Kernel:
    """It also reads like the journal's `History`, so the real report can be made from it."""

    def __init__(self, random, make_part, watch):
        self.now = 1000.0
        self.states, self.children, self.lent, self.timers = {}, {}, set(), []
        self._random, self._make_part, self._watch = random, make_part, watch

    def raw(self, key):
        return self.states.get(key)

    def raw_under(self, prefix):
        return {key: row for key, row in self.states.items() if key.startswith(prefix)}

    def load(self, key, kind):
        return decoder(kind).decode(self.states[key]) if key in self.states else None

    def scan(self, prefix, kind):
        return [decoder(kind).decode(row) for row in self.raw_under(prefix).values()]

    def oldest_mail(self):
        return {name: 0 for name, child in self.children.items() if child.mail}

    def snapshot(self):
        return contextlib.nullcontext()

    def post(self, name, message):
        self.apply(Commit(mail=[(name, msgspec.json.encode(message))]))

    def runnable(self):
        return [
            child
            for child in self.children.values()
            if len(child.mail) > child.read
            and not child.failed
            and (child.spec.scope is None or child.spec.scope in self.lent)
        ]

    def run(self, child, turns, *, crash):
        """Up to that many turns in one commit. A crash comes after them, and before the commit."""
        part = child.part = child.part or self._make_part(child.spec)
        mail = list(child.mail)
        for _ in range(turns):
            read = child.read
            if len(mail) <= read or part.turn.commit.orders:
                break
            part.turn.now = self.now
            part.handle(decoder(part.accepts).decode(mail[read]))
            del mail[child.read : read + 1]
        if crash:
            child.part = None
            return
        child.mail = mail
        self.apply(part.turn.take())
        part.turn.confirm()

    def apply(self, commit):
        for order in commit.orders:
            self.obey(order)
        for name, body in commit.mail:
            if name in self.children:
                self.children[name].mail.append(body)
        for key, row in commit.states.items():
            if row is None:
                self.states.pop(key, None)
            else:
                self.states[key] = row
        for timer in commit.timers:
            heapq.heappush(self.timers, timer)
        self._watch(commit)

    def obey(self, order):
        match order:
            case Spawn(spec) if spec.name not in self.children:
                # Very unequal speeds let one actor fall many messages behind the others.
                self.children[spec.name] = Child(spec, self._random.choice((0.03, 0.3, 1, 1, 5)))
            case Spawn(ChildSpec(name=name)) | Revive(name) if name in self.children:
                self.children[name].failed = False
            case Remove(name):
                self.children.pop(name, None)
            case Share(scope, to) if scope in self.lent:
                self.lent.add(to)
            case Revoke(scope):
                self.lent.discard(scope)
                for child in self.children.values():
                    if child.spec.scope == scope:
                        child.part = None

    def give_up_on(self, child):
        child.part, child.failed = None, True
        self.post(child.spec.parent, ActorFailed(child.spec.name, "it crashed", self.now))

    def crash(self):
        """Of every process at once. Only the journal is left."""
        self.lent.clear()
        for child in self.children.values():
            child.part = None

    def pass_time(self, seconds):
        self.now += seconds
        while self.timers and self.timers[0][0] <= self.now:
            _, name, body = heapq.heappop(self.timers)
            self.apply(Commit(mail=[(name, body)]))
