import contextlib

import pytest

from duscode.actors.inbox.card_life import Cards
from duscode.actors.inbox.self_review.findings import review
from duscode.actors.inbox.self_review.schedule import start_if_due
from duscode.protocol import messages as m
from duscode.protocol.bus.history import History
from duscode.protocol.inbox.cards import Answer, Choice, Question, card_id
from duscode.protocol.inbox.feedback import Blocked, note_blocked
from duscode.protocol.inbox.self_review import WEEK_SECONDS, counts_text
from duscode.protocol.places import Places
from duscode.protocol.plan import TrackPlan
from duscode.protocol.runs import Track, run_key, track_key
from duscode.protocol.turn import Turn
from duscode.supervisor.journal import Journal

NOW = 100.0 * WEEK_SECONDS
CHOICES = tuple(Choice(name, name) for name in ("allow", "always", "deny", "more"))


class Project:
    """A real journal, with a track that landed, one that was dropped, and edits in a session."""

    def __init__(self, state, name="shop"):
        self.state, self._path = state, state / f"projects/{name}-0123/journal.sqlite"
        self._path.parent.mkdir(parents=True)
        self.turn = Turn(History(self._path))
        self.turn.now = NOW - 86400
        self.turn.save(run_key("run"), "A run")
        for track, phase in (("good", "merged"), ("bad", "dropped"), ("dus", "kept")):
            plan = TrackPlan(track, "Something", ("**",))
            self.turn.save(track_key("run", track), Track(plan, 0, "agent", phase))

    def card(self, kind, choice, *, minutes=1, rule=None, track="good"):
        question = Question(str(self.turn.now), kind, "May I?", CHOICES, rule=rule)
        Cards(self.turn).handle(m.Ask(question, "asker", "run", track))
        self.turn.now += minutes * 60
        if choice:
            Cards(self.turn).handle(m.Reply(Answer(card_id("run", question.key), choice)))

    def event(self, topic, track="good"):
        self.turn.emit(topic, "It happened", "run", track)

    def live_healthily(self):
        """Each of these comes close to a finding."""
        self.card("track_failed", "allow", minutes=59)
        for command in "aabc":
            self.card("approval", "allow", rule=f"command:{'x' * 100}{command}")
        for choice in ("allow", "allow", "allow", "always"):
            self.card("approval", choice, rule="command:since saved")
        for _ in range(3):
            self.card("approval", "deny", rule="command:refused")
        self.card("budget", "more", track="bad")
        self.event("actor.stalled", "bad")
        self.event("track.fallback")
        self.event("track.fallback_left")

    def write(self):
        commit = self.turn.take()
        with contextlib.closing(Journal(self._path)) as journal, journal.transaction():
            journal.save(commit.states)
            for event in commit.events:
                event.time = self.turn.now
                journal.add_event(event)

    def review(self):
        self.write()
        return review(str(self.state), NOW - WEEK_SECONDS, NOW)


HISTORIES = [
    ("long_wait", "1.5 hours", lambda p: p.card("merge", "allow", minutes=90)),
    ("long_wait", "1 card waited", lambda p: p.card("merge", None)),
    (
        "repeated_approval",
        "3 times: command:make docs",
        lambda p: [p.card("approval", "allow", rule="command:make docs") for _ in range(3)],
    ),
    ("stall_alarm", "good", lambda p: [p.event("actor.quiet"), p.event("actor.stalled")]),
    ("budget_stop", "good", lambda p: p.card("budget", "more")),
    ("budget_stop", "dus", lambda p: p.card("budget", "more", track="dus")),
    ("budget_stop", "q1-planned", lambda p: p.card("budget", "more", track="q1-planned")),
    ("fallback_kept", "good", lambda p: p.event("track.fallback")),
    ("long_sleep", "good", lambda p: p.event("track.slept")),
]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


def test_a_healthy_history_has_no_finding(project):
    project.live_healthily()
    made = project.review()
    assert (made.projects, made.findings, counts_text(made)) == (1, [], "")


@pytest.mark.parametrize(("kind", "words", "happen"), HISTORIES)
def test_each_kind_appears_on_a_history_that_has_it(project, kind, words, happen):
    project.live_healthily()
    happen(project)
    (found,) = project.review().findings
    assert (found.kind, found.project, words in found.text) == (kind, "shop", True)
    assert found.advice


def test_what_is_older_than_the_week_does_not_count(project):
    project.turn.now -= WEEK_SECONDS
    for _, _, happen in (HISTORIES[0], *HISTORIES[2:]):
        happen(project)
    assert project.review().findings == []


def test_all_projects_count_a_damaged_journal_hinders_none_and_only_numbers_leave(project):
    other = Project(project.state, "my-blog")
    for each in (project, other):
        each.event("track.slept")
    note_blocked(other.turn, Blocked(NOW, "run", "good", "It may not write /etc/private"))
    other.write()
    (project.state / "projects/broken-1").mkdir()
    (project.state / "projects/broken-1/journal.sqlite").write_text("Not a database. " * 99)

    made = project.review()
    assert [found.project for found in made.findings] == ["my-blog", "shop"]
    assert len(made.unread) == 1
    assert counts_text(made) == "blocked_step: 1\nlong_sleep: 2"


def test_it_is_first_due_a_week_after_the_first_start(project):
    places, started = Places("", "", str(project.state), "", "", ""), []
    for project.turn.now in (NOW, NOW + WEEK_SECONDS - 1, NOW + WEEK_SECONDS):
        start_if_due(project.turn, places)
        started.append(len(project.turn.take().mail))
    assert started == [0, 0, 1]
