"""What the skill picker shows: the owner's skills, those that fit now, and all of them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from msgspec import Struct

from duscode.actors.drivers.git import Git
from duscode.actors.guards.change import is_test_path
from duscode.actors.knowledge.skills import Skill
from duscode.protocol.bus.history import History
from duscode.protocol.project import Project
from duscode.protocol.runs import LATEST_RUN_KEY, Run, Track, run_key, track_key

FEWEST, MOST = 3, 5
_WEB = re.compile(r"\.(html?|[jt]sx|vue|svelte|astro|erb)$")
_NOT_THE_APP = re.compile(r"(^|/)(docs?|examples?|coverage|htmlcov)/")
_CI = re.compile(
    r"\.(github|gitea|forgejo)/workflows/|\.(circleci|buildkite|woodpecker)|Jenkinsfile$"
    r"|(\.gitlab-ci|\.travis|(bitbucket|azure)-pipelines)\.ya?ml$"
)


class Situation(Struct, frozen=True):
    last_check_failed: bool = False
    uncommitted_changes: bool = False
    no_tests: bool = False
    web_app: bool = False
    no_ci: bool = False


class Offer(NamedTuple):
    skill: Skill
    why: str = ""
    """Why it fits now."""


class Section(NamedTuple):
    title: str
    offers: list[Offer]


def situation_of(project: Project, history: History) -> Situation:
    """Runs git twice, so call it when the picker opens and not for each key."""
    git = Git(project.checkout_git_dir, project.checkout)
    rows, paths = git.paths_of_each(
        ("status", "--porcelain", "-z", "--no-renames"),
        ("ls-files", "-z", "--cached", "--others", "--exclude-standard"),
    )
    paths = [path for path in paths if not path.startswith(".duscode/")]
    pages = (path for path in filter(_WEB.search, paths) if not _NOT_THE_APP.search(path))
    return Situation(
        _last_check_failed(history),
        any(not row[3:].startswith(".duscode/") for row in rows),
        not any(map(is_test_path, paths)),
        any(not is_test_path(path) for path in pages),
        not any(map(_CI.match, paths)),
    )


def sections(skills: Iterable[Skill], situation: Situation, query: str = "") -> list[Section]:
    """Always all three, each with the skills that match the query. Any may be empty."""
    every = list(skills)
    whole = [
        Section("Your skills", [Offer(skill) for skill in every if skill.source != "built-in"]),
        Section("For you", for_you(every, situation)),
        Section("All skills", [Offer(skill) for skill in every]),
    ]
    return [Section(title, _matching(offers, query)) for title, offers in whole]


def for_you(skills: Iterable[Skill], now: Situation) -> list[Offer]:
    """Three to five, the most pressing first."""
    named = {skill.name: skill for skill in skills}
    reasons = (
        (now.last_check_failed, "fix-failing-tests", "the last check failed"),
        (now.uncommitted_changes, "review-my-changes", "you have uncommitted changes"),
        (now.no_tests, "write-tests", "the project has no tests"),
        (now.web_app, "accessibility-audit", "this is a web app"),
        (now.no_ci and not now.no_tests, "set-up-ci", "no CI runs the tests"),
        (now.uncommitted_changes, "ship-it", "you have uncommitted changes"),
        (now.web_app, "security-review", "this is a web app"),
    )
    fitting = {name: why for fits, name, why in reasons if fits}
    for name in ("explain-this-codebase", "security-review", "update-docs"):
        if len(fitting) < FEWEST:
            fitting.setdefault(name, "")
    return [Offer(named[name], why) for name, why in fitting.items() if name in named][:MOST]


def _matching(offers: list[Offer], query: str) -> list[Offer]:
    """Those that hold every word of the query, with matches in the name first."""
    words = query.casefold().split()

    def holds(*texts: str) -> bool:
        return all(word in " ".join(texts).casefold() for word in words)

    found = [
        Offer(s, why)
        for s, why in offers
        if holds(s.name, s.title, s.description, s.specialist, s.category)
    ]
    return sorted(found, key=lambda offer: not holds(offer.skill.name, offer.skill.title))


def _last_check_failed(history: History) -> bool:
    name = history.load(LATEST_RUN_KEY, str) or ""
    if not (run := history.load(run_key(name), Run)):
        return False
    tracks = history.scan(track_key(name), Track)
    verdicts = [track.current.verdict for track in tracks if track.current.verdict]
    return any(v.result.failures for v in verdicts) if verdicts else bool(run.base_failures)
