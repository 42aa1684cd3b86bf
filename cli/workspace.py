"""The project that a command was given in: its journal, its settings and its supervisor."""

import contextlib
import copy
import os
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from duscode.cli.terminal import say
from duscode.protocol.bus import launching
from duscode.protocol.bus.addresses import LOCAL_CI_SCOPE
from duscode.protocol.bus.frames import Inbound, Receipt, Warm
from duscode.protocol.bus.history import History
from duscode.protocol.documents import suggest
from duscode.protocol.environment import way_out
from duscode.protocol.errors import DuscodeError, UsageError
from duscode.protocol.inbox.reminders import COURIER_SCOPE
from duscode.protocol.places import Places
from duscode.protocol.project import Project, find_project, former_git_dir, require_own_files
from duscode.protocol.report import Report, open_cards, read_report
from duscode.protocol.runs import LATEST_RUN_KEY, UNFINISHED, Run, run_key, terms_key
from duscode.protocol.settings import Settings
from duscode.protocol.settings_files import load_settings, owners_settings
from duscode.protocol.terms import Terms, Tiers

if TYPE_CHECKING:
    from duscode.actors.runner.admission import Admission
    from duscode.protocol.bus.client import Client

NO_RUN_YET = "There is no run here yet. Start one with `dus run`, or try `dus demo`."
_PATIENCE_SECONDS = 120


class Workspace:
    """Its heavier parts load on first use: listings need neither git's library nor the bus."""

    def __init__(self, folder: Path | Project = Path()) -> None:
        found = folder if isinstance(folder, Project) else find_project(folder)
        self.places = launching.as_served(found.places)
        self.project = found._replace(places=self.places)
        self.history = History(self.places.journal)
        self.inherited: Mapping[str, str] = dict(os.environ)
        self._noted: set[str] = set()
        if not self.places.journal.exists() and (former := former_git_dir(self.places)):
            say(
                f"This project was at {former.parent}, and its runs are kept under that path. "
                "To see, stop or carry on any of them, move it back."
            )

    def twin(self) -> "Workspace":
        """With connections of its own, for another thread."""
        twin = copy.copy(self)
        twin.history = History(self.places.journal)
        for name in ("client", "admission"):
            vars(twin).pop(name, None)
        return twin

    def close(self) -> None:
        self.history.close()
        if "client" in vars(self):
            self.client.close()

    @cached_property
    def settings(self) -> Settings:
        require_own_files(self.project)
        loaded = load_settings(self.places, self.project.checkout)
        for note in loaded.notes:
            if note not in self._noted:
                self._noted.add(note)
                say(note)
        return loaded.settings

    @cached_property
    def admission(self) -> "Admission":
        from duscode.actors.runner.admission import Admission

        return Admission(self.project, self.settings, self.inherited)

    def reload_settings(self) -> None:
        for name in ("settings", "admission"):
            vars(self).pop(name, None)

    @cached_property
    def client(self) -> "Client":
        from duscode.protocol.bus.client import Client

        return Client(self.places)

    def connect(self, *, with_local_ci: bool = True) -> Receipt:
        """Start the supervisor, unless it runs, and Local CI if that has work."""
        from duscode.actors.boot import boot_for
        from duscode.cli.client import local_ci
        from duscode.protocol.bus.client import SupervisorGone

        receipt = self.client.start(boot_for(self.places, self.inherited))
        if launching.as_served(self.places) != self.places:
            raise DuscodeError(
                "A supervisor with another state folder has just started for this project. "
                "Try again, and give XDG_STATE_HOME one value wherever you run dus."
            )
        if COURIER_SCOPE not in receipt.lent:
            # Where a run is being admitted, `envFile` has been read, and may name a proxy.
            known = self.admission.environment if "admission" in vars(self) else self.inherited
            with contextlib.suppress(SupervisorGone):  # The next one is lent it in its turn.
                self.client.lend(COURIER_SCOPE, way_out(known))
        if with_local_ci and LOCAL_CI_SCOPE not in receipt.lent:
            local_ci.carry_on(self)
        return receipt

    def warm(self, models: Tiers | None, agent: str | None) -> None:
        """Have the supervisor load these models' libraries now, which takes seconds."""
        from duscode.actors.runner.children import preload_for

        if models:
            self.send(Warm(preload_for(models.standard, agent, self.settings)))

    def live(self) -> Receipt | None:
        """What the supervisor says now. Starts nothing."""
        if not launching.is_running(self.places):
            return None
        from duscode.protocol.bus.client import SupervisorGone

        try:
            return self.client.ping()
        except SupervisorGone as gone:
            if gone.is_frozen:
                raise
        return None

    def deliver(self, recipient: str, message: object) -> None:
        """Returns once that actor has handled it. It may arrive twice."""
        self._request(lambda: self.client.tell(recipient, message))
        self.settle(recipient)

    def settle(self, actor: str) -> None:
        """Returns once that actor has handled all the mail that it has now."""
        deadline, pause = time.monotonic() + _PATIENCE_SECONDS, 0.002
        last = self._request(self.client.ping).last_mail
        while self.history.oldest_mail().get(actor, last + 1) <= last:
            if any(actor in entry.blocked for entry in open_cards(self.history)):
                raise DuscodeError(f"Duscode's {actor} has failed. `dus cards` says what to do.")
            if time.monotonic() > deadline:
                log = launching.supervisor_log(self.places)
                raise DuscodeError(f"The {actor} does not answer. See {log}, or run `dus down`.")
            time.sleep(pause := min(pause * 1.1, 0.1))
            if not launching.is_running(self.places):
                self.connect()

    def send(self, frame: Inbound) -> Receipt:
        """Starts the supervisor if need be. The frame may arrive twice."""
        return self._request(lambda: self.client.request(frame))

    def lend(self, scope: str) -> Receipt:
        """Give a run this command's environment, unless it has one."""
        return self._request(lambda: self.client.lend(scope, self.admission.environment))

    def _request(self, send: Callable[[], Receipt]) -> Receipt:
        from duscode.protocol.bus.client import SupervisorGone

        for _ in range(3):
            try:
                return send()
            except SupervisorGone as gone:
                if gone.is_frozen:
                    raise
            self.connect()
        return send()

    def run(self, name: str | None) -> Run:
        """By its id, the start of that, or its branch. With no name, the latest."""
        name = name.removeprefix("duscode/") if name else self.history.load(LATEST_RUN_KEY, str)
        if name and (run := self.history.load(run_key(name), Run)):
            return run
        runs = self.runs()
        if len(matching := [run for run in runs if run.id.startswith(name or "")]) == 1:
            return matching[0]
        if not runs or not name:
            raise UsageError(NO_RUN_YET)
        hint = suggest(name, (run.id for run in runs)) or f" The latest is `{runs[0].id}`."
        raise UsageError(f"`{name}` names {'several runs' if matching else 'no run'} here.{hint}")

    def runs(self) -> list[Run]:
        """Newest first."""
        return sorted(self.history.scan(run_key(""), Run), key=lambda run: -run.started)

    def unfinished(self) -> list[Run]:
        runs = (self.run(name) for name in self.history.scan(UNFINISHED, str))
        return sorted(runs, key=lambda run: -run.started)

    def terms(self, run: str) -> Terms:
        terms = self.history.load(terms_key(run), Terms)
        assert terms
        return terms

    def report(self, run: str | None) -> Report:
        return read_report(self.history, run, self.live())


def workspace_if_any() -> Workspace | None:
    """For the commands that also work outside a project."""
    try:
        project = find_project(Path())
    except UsageError:
        return None
    return Workspace(project)


def owners_settings_here() -> Settings:
    """The owner's private settings for a project count too, where this is run in one."""
    workspace = workspace_if_any()
    return owners_settings(workspace.places if workspace else Places.of_no_project())
