"""What a seed decides before anything runs: the plan, the terms, and how each round turns out."""

from random import Random

from msgspec.structs import replace

from duscode.protocol.places import Places
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.settings import Settings, Workers
from duscode.protocol.terms import Author, Recipe, Terms, Tiers

RUN, BRANCH, DEFAULT_BRANCH = "run", "duscode/run", "main"
MENDED_BY_A_ROUND = ("red", "broken", "clashes", "conflicts", "outside", "markers", "major")
TRAITS = (
    *MENDED_BY_A_ROUND,
    *("short", "nothing", "flaky", "service", "manifest", "secret", "weak", "skips", "skips_later"),
)
MISHAPS = {
    "crash": 0.1,
    "crash_of_all": 0.01,
    "repeat": 0.3,
    "busy": 0.3,
    "past_the_limit": 0.02,
    "in_the_way": 0.2,
    "no_verdict": 0.1,
    "fails_once": 0.1,
    "unable": 0.15,
    "approval": 0.3,
    "budget": 0.2,
    "meddling": 0.04,
    "ad_hoc": 0.5,
}
"""The chance of each, wherever it can happen, in a scenario that has it."""
_HARMLESS = ("crash", "crash_of_all", "repeat", "busy")
_PLACES = Places(*["/nowhere"] * len(Places.__struct_fields__))


class Scenario:
    """A calm one needs no card: every fault is mended by one round, and only processes fail."""

    def __init__(self, seed, *, calm=False, tracks=None):
        random = Random(f"scenario {seed}")
        self.seed, self.calm = seed, calm
        self.plan = _plan(random, tracks or random.randint(1, 6))
        self.lead = random.choice((None, None, None, "plans", "plans", "works", "answers"))
        self.terms = _terms(random, calm=calm, needs_model=bool(self.lead))
        if not self.terms.models or random.random() < 0.3:
            self.plan = Plan(tuple(replace(t, command="work") for t in self.plan.tracks))
        self.base = random.choice(("good", "good", "red", "good" if calm else "broken"))
        self.mishaps = {
            name: chance
            for name, chance in MISHAPS.items()
            if (name in _HARMLESS or not calm) and random.random() < 0.55
        }
        self.faults = random.sample(MENDED_BY_A_ROUND if calm else TRAITS, random.randint(1, 4))
        self.fault_chance = random.choice((0.2, 0.5, 0.8))

    def trait(self, track, round_):
        random = Random(f"{self.seed} {track} {round_}")
        faulty = round_ < (1 if self.calm else 5) and random.random() < self.fault_chance
        return random.choice(self.faults) if faulty else "good"


def _plan(random, count):
    names = [f"t{number}" for number in range(count)]
    tracks = [
        TrackPlan(
            name,
            f"Build {name}",
            (name,),
            waits_for=tuple(n for n in names[max(at - 5, 0) : at] if random.random() < 0.15),
            one_at_a_time=random.random() < 0.25,
        )
        for at, name in enumerate(names)
    ]
    random.shuffle(tracks)
    return Plan(tuple(tracks))


def _terms(random, *, calm, needs_model):
    checks = {"test": "test"} if random.random() < 0.9 else {}
    quick = {"quick": "quick"} if checks and random.random() < 0.25 else None
    return Terms(
        _PLACES,
        Settings(workers=Workers(random.randint(1, 4)), quick_checks=quick),
        "auto",
        Recipe(checks, "install"),
        Author("Owner", "owner@example.com"),
        random.randint(1, 3),
        20,
        "sandbox" if calm or random.random() < 0.9 else "unavailable",
        Tiers(*["local:model"] * 4) if needs_model or random.random() < 0.6 else None,
    )
