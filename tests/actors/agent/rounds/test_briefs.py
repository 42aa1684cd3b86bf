from types import SimpleNamespace

import pytest

from duscode.actors.agent.rounds import briefs
from duscode.protocol.checks import Revision
from duscode.protocol.messages import Job
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import Setback, Track
from duscode.protocol.settings import Settings
from duscode.protocol.terms import Recipe

TERMS = SimpleNamespace(settings=Settings(), recipe=Recipe({"test": "make test"}))
SHORT = Setback("shortfall", "it changed nothing")


def job(command=None, **state):
    plan = TrackPlan("csv", "An export", ("src/csv/**",), done="Three rows", command=command)
    track = Track(plan, 0, "agent", base=Revision("c" * 40, "t" * 40), **state)
    return Job("run", "Export and reminders", ("CHANGELOG.md",), track, ("bell: Reminders",))


def test_a_brief_has_every_part_and_every_standing_rule():
    brief = briefs.for_round(job(), TERMS, has_memory=True)

    parts = dict(part.split("\n", 1) for part in brief.split("\n## ")[1:])
    expected = {
        "Goal": ("An export", "Export and reminders"),
        "Read first": ("AGENTS.md",),
        "Your files": ("src/csv/**", "CHANGELOG.md"),
        "Out of scope": ("Every other file", "bell: Reminders"),
        "Rules": (
            *("tests with each change", "No network in tests", "Stay in your copy"),
            *(".duscode/tmp", "own ports", "Placeholder numbers", "Never commit, merge or push"),
        ),
        "Done means": ("Three rows", "make test"),
        "Report": ("what you ran",),
    }
    assert [(n, w) for n, words in expected.items() for w in words if w not in parts[n]] == []


@pytest.mark.parametrize(
    ("command", "has_memory", "is_repeated"),
    [(None, True, False), (None, False, True), ("make", True, True)],
)
def test_a_fix_comes_with_the_brief_for_whoever_cannot_remember_it(
    command, has_memory, is_repeated
):
    text = briefs.for_round(job(command, round=1, setback=SHORT), TERMS, has_memory=has_memory)

    assert ("An export" in text, "Start with a diagnosis" in text) == (is_repeated, True)


def test_the_reviewer_gets_the_brief_the_diff_and_what_the_owner_has_said_since():
    text = briefs.for_review(job(guidance="Use tabs, not commas."), "+a\tb")

    for words in ("An export", "Three rows", "Use tabs, not commas.", "<diff>\n+a\tb\n</diff>"):
        assert words in text
