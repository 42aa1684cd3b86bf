"""One run and its tracks, as the runner holds them between turns."""

import itertools
from dataclasses import dataclass, field

from msgspec.structs import replace

from duscode.protocol.checks import Suite
from duscode.protocol.queue.requests import Request
from duscode.protocol.runs import Run, Track, in_order, run_key, terms_key, track_key
from duscode.protocol.schedule import Order
from duscode.protocol.terms import Terms
from duscode.protocol.turn import Turn


@dataclass
class Board:
    turn: Turn
    run: Run
    terms: Terms
    tracks: dict[str, Track]
    """In landing order."""
    _order: Order | None = None
    _changed: dict[str, Track] = field(default_factory=dict)

    @classmethod
    def load(cls, turn: Turn, run_id: str) -> "Board | None":
        run, terms = turn.load(run_key(run_id), Run), turn.load(terms_key(run_id), Terms)
        if not (run and terms):
            return None
        return cls(turn, run, terms, in_order(turn.scan(track_key(run_id), Track)))

    def save_run(self) -> None:
        self.turn.save(run_key(self.run.id), self.run)

    def save_track(self, track: Track) -> None:
        """As it is when the turn ends. Call it again for a change after a look at `order`."""
        self.turn.save(track_key(self.run.id, track.name), track)
        self._changed[track.name] = track

    @property
    def order(self) -> Order:
        changed, self._changed = self._changed.values(), {}
        if self._order and all(map(self._order.has_place_for, changed)):
            for track in changed:
                self._order.update(track)
        else:
            self._order = Order(self.tracks)
        return self._order

    def set_terms(self, terms: Terms) -> None:
        self.terms = terms
        self.turn.save(terms_key(self.run.id), terms)

    def add(self, track: Track) -> None:
        first = next(iter(self.tracks.values()), track)
        if track.place < first.place:
            self.tracks = {track.name: track, **self.tracks}
        self.tracks[track.name] = track
        self.save_track(track)

    def remove(self, track: Track) -> None:
        del self.tracks[track.name]
        self._order = None
        self.turn.save(track_key(self.run.id, track.name), None)

    def hand_over(self, track: Track, heirs: list[str]) -> None:
        """What waits for this track, which is to be removed, waits for these in its place."""
        for other in self.tracks.values():
            if track.name in other.plan.waits_for:
                rest = (name for name in other.plan.waits_for if name != track.name)
                other.plan = replace(other.plan, waits_for=(*rest, *heirs))
                self.save_track(other)

    def free_names(self, *wanted: str) -> list[str]:
        """Each as it is, or with a number if a track has that name in any letter case."""
        taken, found = {name.casefold() for name in self.tracks}, []
        for name in wanted:
            numbered = (f"{name}-{number}" for number in itertools.count(2))
            free = next(n for n in itertools.chain([name], numbered) if n.casefold() not in taken)
            taken.add(free.casefold())
            found.append(free)
        return found

    def request_of(self, track: Track) -> Request | None:
        return self.run.queue.numbered(track.request) if self.run.queue else None

    def emit(self, topic: str, text: str, track: Track | None = None) -> None:
        self.turn.emit(topic, text, self.run.id, track.name if track else None)

    def note(self, text: str) -> None:
        """Say it now, and in the report."""
        self.run.notes.append(text)
        self.emit("run.note", text)
        self.save_run()

    def suite(self, *, quick: bool = False) -> Suite:
        return self.terms.suite(self.run.epoch, quick=quick)
