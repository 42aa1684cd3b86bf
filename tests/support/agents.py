"""A built-in agent in a scratch project, with a scripted model and a desk that records."""

import contextlib
import os

import msgspec
import pytest

from duscode.actors.agent.assignment import Assignment
from duscode.actors.agent.built_in import caller
from duscode.actors.agent.engine import run_agent
from duscode.actors.drivers.engines import choose_engine
from duscode.actors.drivers.shell.shell import Shell
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.plan import TrackPlan
from duscode.protocol.settings import Settings
from duscode.protocol.terms import Recipe
from tests.support.model_server import ModelServer, in_order
from tests.support.shells import Site

FILES = {"src/app.py": "def add(a, b):\n    return a - b\n", "README.md": "An app.\n"}


class Crash(BaseException):
    """Stands for the death of the agent's process, at a moment that the test chooses."""


class RecordingDesk:
    """Like the inbox, it gives one answer for one key. New cards take `answers` in order."""

    def __init__(self):
        self.actions, self.waits, self.logs, self.notices, self.cards = [], [], [], [], []
        self.answers, self.offers = [], []
        self.cost = 0
        self._given = {}

    def show(self, action=None):
        self.actions.append(action)

    @contextlib.contextmanager
    def waiting(self, wait):
        self.waits.append(wait)
        yield

    def log(self, text):
        self.logs.append(text)

    def notice(self, topic, text):
        self.notices.append((topic, text))

    def ask(self, question):
        if question.key not in self._given:
            self.cards.append(question)
            assert self.answers, f"unexpected card: {question}"
            answer = self.answers.pop(0)
            choice, _, text = (answer() if callable(answer) else answer).partition(" ")
            if choice == "stop":  # As the inbox does, which asks again.
                return Answer("card", choice, text)
            self._given[question.key] = Answer("card", choice, text)
        return self._given[question.key]

    def suggest(self, offer):
        self.offers.append(offer)

    def spent(self, usd):
        self.cost = usd


class Studio:
    def __init__(self, folder, server):
        self.site = Site(folder, FILES)
        self.copy = self.site.copy()
        self.server = server
        self.desk = RecordingDesk()
        self.environment = dict(self.site.environment)
        self.settings = server.settings()

    def use(self, provider):
        """Use a vendor's default models, in place of the compatible server."""
        self.settings = {}
        self.environment |= self.server.environment(provider)

    def assignment(
        self,
        role="worker",
        *,
        mode="auto",
        name="adder",
        turn="0",
        prompt="Fix add.",
        run="run-1",
        budget=20,
        confinement="off",
        team=None,
        **settings,
    ):
        settings = msgspec.convert(self.settings | settings, Settings)
        tiers, agent = choose_engine(settings, self.environment, needed=True)
        terms = self.site.terms(confinement, Recipe({"test": "echo checked"}))
        changes = {"settings": settings, "mode": mode, "budget_usd": budget, "models": tiers}
        terms = msgspec.structs.replace(terms, agent=agent, **changes)
        return Assignment(
            role=role,
            terms=terms,
            run=run,
            track=TrackPlan(name, "Addition", ("src/**",)),
            shared_files=("CHANGELOG.md",),
            copy=self.copy,
            shell=None if role == "reviewer" else Shell(terms, self.copy, self.environment),
            environment=self.environment,
            model=tiers.standard,
            transcript=terms.places.run_folder(run) / f"{name}-{role}.jsonl",
            turn=turn,
            prompt=prompt,
            team=team,
        )

    def run(self, *replies, desk=None, **options):
        """One turn. With no `replies`, the server keeps its script."""
        if replies:
            self.server.script = in_order(*replies)
        assignment = self.assignment(**options)
        with assignment.shell or contextlib.nullcontext():
            return run_agent(assignment, desk or self.desk)

    def results(self, *calls, **options):
        """What the model is told after making these calls in one reply, in a turn of its own."""
        self.run(list(calls), "Done.", turn=os.urandom(4).hex(), **options)
        return self.server.requests[-1].results

    def file(self, name):
        return self.copy.path / name


@pytest.fixture
def studio(tmp_path, monkeypatch):
    monkeypatch.setattr(caller, "FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(caller, "LONGEST_PAUSE_SECONDS", 0.002)
    with ModelServer(in_order()) as server:
        yield Studio(tmp_path, server)
