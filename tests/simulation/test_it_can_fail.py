"""Each lifecycle is broken on purpose, and the simulation must name what that breaks."""

import pytest
from msgspec.structs import replace

from duscode.actors.inbox.card_life import Cards
from duscode.actors.merge_train import train_life
from duscode.actors.merge_train.train_life import TrainLife
from duscode.actors.runner import pacing
from duscode.actors.runner.tracks.track_life import TrackLife
from duscode.protocol.checks import Evidence
from tests.support.simulation.invariants import Broken
from tests.support.simulation.world import play_seed


def pass_everything(verdict, *_):
    return Evidence("passed", verdict.result)


def land_as_they_come(board, schedule=pacing._schedule):
    plan = schedule(board)
    plan.lineup = [track for track in board.tracks.values() if track.phase == "ready"]
    return plan


def forget_who_works(board, schedule=pacing._schedule):
    plan = schedule(board)
    plan.working = 0
    return plan


def ignore_one_at_a_time(board, schedule=pacing._schedule):
    plan = schedule(board)
    waiting = (track for track in board.tracks.values() if track.phase == "waiting")
    plan.startable += [
        t for t in waiting if t not in plan.startable and not t.plan.waits_for and not plan.orphaned
    ]
    return plan


def land_unasked(self, question):
    first = self._train.candidates[0]
    self._train.approved = first.revision.commit
    return True


def park_with_no_card(self, kind, question, *rest, park=TrackLife.park):
    park(self, kind, question, *rest)
    self.track.hold = replace(self.track.hold, card="lost")


BREAKAGES = [
    (train_life, "judge", pass_everything, "owner waived|unallowed finding"),
    (pacing, "_schedule", land_as_they_come, "in order"),
    (pacing, "_schedule", forget_who_works, "within their slots"),
    (pacing, "_schedule", ignore_one_at_a_time, "never work at once"),
    (TrainLife, "_ask", land_unasked, "only the approved commit"),
    (TrackLife, "unallowed_findings", lambda self: [], "unallowed finding|loops for ever"),
    (TrackLife, "give_up", lambda self, setback, why: self.next_round(setback), "rounds stay"),
    (TrackLife, "park", park_with_no_card, "has a card|has an open card"),
    (Cards, "_withdraw", lambda self, withdraw: None, "no card is left open"),
]


@pytest.mark.parametrize(("owner", "name", "broken", "invariant"), BREAKAGES)
def test_a_broken_lifecycle_is_caught(monkeypatch, owner, name, broken, invariant):
    monkeypatch.setattr(owner, name, broken)
    with pytest.raises(Broken, match=invariant):
        list(map(play_seed, range(400)))
