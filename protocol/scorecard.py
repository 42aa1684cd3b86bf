"""How a track went."""

from msgspec import Struct

from duscode.protocol.runs import Problem, Track


class Scorecard(Struct, frozen=True):
    passed_first_review: bool | None
    """None where no review happened."""
    rework_rounds: int
    cost_usd: float
    seconds: float
    problems: tuple[Problem, ...]

    @classmethod
    def of(cls, track: Track, now: float) -> "Scorecard":
        seconds = 0.0 if track.started is None else (track.ended or now) - track.started
        cost = round(sum(track.costs.values(), 0.0), 6)
        problems = tuple(track.problems)
        rework = track.round - len(track.free_rounds)
        return cls(track.first_review_passed, rework, cost, round(seconds, 1), problems)
