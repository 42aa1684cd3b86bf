"""Settles a run's terms, or says why it cannot start. Runs in the client, before any process."""

import copy
import os
import re
import secrets
import time
from collections.abc import Iterable, Mapping
from functools import cached_property
from pathlib import Path

from msgspec.structs import replace

from duscode.actors.drivers.checking_terms import checking_terms, recipe_at
from duscode.actors.drivers.engines import choose_engine
from duscode.actors.drivers.git import Git, GitError, shown
from duscode.actors.drivers.git.branches import default_branch
from duscode.actors.drivers.git.commit_files import CommitFiles
from duscode.actors.drivers.store.locks import locked
from duscode.actors.guards.masking import Masker
from duscode.actors.runner.project_settings import governing
from duscode.actors.runner.queue.request_words import RequestReader
from duscode.protocol.checks import Revision
from duscode.protocol.environment import KEY_LIST
from duscode.protocol.errors import UsageError
from duscode.protocol.places import slug
from duscode.protocol.plan import Plan
from duscode.protocol.project import Project
from duscode.protocol.queue.requests import Request
from duscode.protocol.runs import Run
from duscode.protocol.settings import Mode, Settings
from duscode.protocol.settings_files import load_settings, project_document, without_owner_only
from duscode.protocol.terms import Author, ProjectSettings, Recipe, Terms
from duscode.protocol.wording import counted, listed, one_line

OLDEST_GIT = (2, 38)
_NO_COMMITS = "This repository has no commits yet. Make a first commit, then try again."
LONGEST_REQUEST = 200_000
_WORDS = ("builds", "title", "done", "try_it")


class Admission:
    """Every method raises `UsageError`, naming the cause and the fix."""

    def __init__(self, project: Project, settings: Settings, inherited: Mapping[str, str]) -> None:
        self.project = project
        self.settings = settings
        self._project_settings: ProjectSettings | None = None
        self.git = Git(project.checkout_git_dir, project.checkout)
        self.environment = {**self._env_file(), **inherited}
        """What the run's processes are lent."""
        if settings.key_variables:
            self.environment[KEY_LIST] = " ".join(settings.key_variables)

    def new_run(self, request: str | None, plan: Plan | None, base: str | None, mode: Mode) -> Run:
        if request is not None and not request.strip():
            raise UsageError('The request is empty. Say what you want: dus run "Add CSV export".')
        if request and len(request) > LONGEST_REQUEST:
            raise UsageError("The request is too long. Put it in a committed file, and name that.")
        self.require_git()
        start = self._base(base)
        request = request and self._masker.mask(shown(request))
        named = plan and (plan.title or listed([track.name for track in plan.tracks], 3))
        title = one_line(self._masker.mask(named or request or ""), 72)
        run = f"{slug(title, 28).removeprefix('w-') or 'run'}-{secrets.token_hex(3)}"
        branch = None if mode == "plan" else f"duscode/{run}"
        notes = self._uncommitted()
        return Run(run, title, start, start, time.time(), request, branch=branch, notes=notes)

    def requests(self, texts: Iterable[str], commit: str) -> tuple[Request, ...]:
        """For the queue, with what their words say of the files in this commit."""
        reader = RequestReader(map(shown, CommitFiles(self.git, commit).paths))
        return tuple(reader.read(self._masker.mask(shown(text))) for text in texts)

    def for_run(self, base: str, before: Terms | None = None) -> "Admission":
        """Under the project's settings file as it governs a run from this base."""
        project, bound = self.project, copy.copy(self)
        found = governing(project, self.git, base, before.project_settings if before else None)
        bound._project_settings = found
        if found.document != without_owner_only(project_document(project.places, project.checkout)):
            bound.settings = load_settings(project.places, shared=found.document).settings
        return bound

    def mask(self, text: str) -> str:
        return self._masker.mask(text.encode(errors="replace").decode())

    def masked(self, plan: Plan) -> Plan:
        """The plan's words go to models, commits and reports. Its commands must run as written."""
        mask = self._masker.mask
        tracks = tuple(
            replace(t, **{name: mask(getattr(t, name)) for name in _WORDS}) for t in plan.tracks
        )
        steps = tuple(map(mask, plan.steps))
        return replace(plan, title=mask(plan.title), tracks=tracks, steps=steps)

    def terms(
        self,
        base: str,
        mode: Mode,
        budget: float | None,
        *,
        needs_model: bool,
        before: Terms | None = None,
    ) -> Terms:
        settings, places = self.settings, self.project.places
        models, agent = choose_engine(settings, self.environment, needed=needs_model, before=before)
        return replace(
            checking_terms(places, settings, self.environment, self.recipe(base), self.author()),
            mode=mode,
            budget_usd=settings.run_budget_usd if budget is None else budget,
            models=models,
            default_refs=self._default_refs(),
            agent=agent,
            project_settings=self._project_settings,
        )

    def amended(self, terms: Terms, base: str, mode: Mode, budget: float) -> Terms:
        """For a run that has its environment: new settings, with what depends on that kept."""
        settings = self.settings.for_the_journal()
        # A sandbox that was missing may have been installed since.
        if settings == terms.settings and terms.confinement != "unavailable":
            return replace(terms, mode=mode, budget_usd=budget)
        fresh = self.terms(base, mode, budget, needs_model=False, before=terms)
        changed = (settings.checks, settings.setup) != (terms.settings.checks, terms.settings.setup)
        recipe = fresh.recipe if changed else terms.recipe
        if (settings.models, settings.engine) == (terms.settings.models, terms.settings.engine):
            fresh = replace(fresh, models=terms.models, agent=terms.agent)
        return replace(fresh, recipe=recipe, environment=terms.environment)

    def recipe(self, base: str) -> Recipe:
        return recipe_at(self.git, base, self.settings, self.environment)

    def author(self) -> Author:
        if not (author := self._identity("AUTHOR")):
            raise UsageError(
                'git has no identity to commit with. Run `git config --global user.name "Your '
                'Name"` and `git config --global user.email you@example.com`.'
            )
        return Author(*author, self._identity("COMMITTER"))

    def _identity(self, role: str) -> tuple[str, str] | None:
        only_what_is_set = ("-c", "user.useConfigOnly=true", "var", f"GIT_{role}_IDENT")
        words = self.git.run(*only_what_is_set, allow=(0, 128)).out.decode(errors="replace")
        return (found[1], found[2]) if (found := re.match(r"(.+) <(.+)> ", words)) else None

    def require_a_commit(self) -> None:
        if not self.git.resolve("HEAD"):
            raise UsageError(_NO_COMMITS)

    def require_git(self) -> str:
        version = self.git.text("version")
        if tuple(map(int, re.findall(r"\d+", version)[:2])) < OLDEST_GIT:
            raise UsageError(f"Duscode needs git 2.38 or later, and this is {version}. Upgrade it.")
        return version

    @cached_property
    def default_branch(self) -> str | None:
        return default_branch(self.git, self.settings.default_branch)

    @cached_property
    def _masker(self) -> Masker:
        return Masker.of(self.environment)

    def _default_refs(self) -> tuple[str, ...]:
        name = self.default_branch
        local = (f"refs/heads/{name}", f"refs/remotes/origin/{name}") if name else ()
        return (*local, "refs/remotes/origin/HEAD")

    def _base(self, name: str | None) -> Revision:
        git = self.git
        if name:
            self._fetch(name)
        if not (commit := git.resolve(f"{name or 'HEAD'}^{{commit}}")):
            unknown = f"--base {name} names no commit here. Give a branch, a tag or a commit id."
            raise UsageError(unknown if name else _NO_COMMITS)
        if git.resolve("refs/heads/duscode"):
            raise UsageError(
                "A branch named `duscode` keeps git from making `duscode/…` branches. "
                "Rename it: git branch -m duscode NEW-NAME."
            )
        return git.revision(commit)

    def _fetch(self, name: str) -> None:
        remote, _, branch = name.removeprefix("refs/remotes/").partition("/")
        branch = re.split(r"[~^]", branch)[0]
        if not branch or remote not in self.git.text("remote").splitlines():
            return
        wanted = (
            [] if branch == "HEAD" else [f"+refs/heads/{branch}:refs/remotes/{remote}/{branch}"]
        )
        try:
            with locked(self.project.places.state / "locks" / "worktrees"):
                self.git.run("fetch", "--quiet", "--no-write-fetch-head", "--", remote, *wanted)
        except GitError as error:
            words = self._masker.mask(str(error))
            raise UsageError(
                f"Cannot fetch {name}: {words}\nCheck the name and your access."
            ) from None

    def _uncommitted(self) -> list[str]:
        rows = self.git.paths("status", "--porcelain", "-z", "--no-renames")
        paths = [shown(row[3:]) for row in rows if not row[3:].startswith(".duscode/")]
        note = f"Your uncommitted changes are not included ({counted(len(paths), 'file')}: "
        return [f"{note}{listed(paths, 3)}). Work starts from the last commit."] if paths else []

    def _env_file(self) -> dict[str, str]:
        if not self.settings.env_file:
            return {}
        from duscode.protocol.env_file import read_env_file  # Slow to import.

        root = self.project.places.root
        return read_env_file(Path(root, os.path.expanduser(self.settings.env_file)))
