"""Takes one of Local CI's steps, and turns whatever stops it into a trouble."""

import contextlib
import time
from collections.abc import Callable, Mapping
from functools import partial
from typing import assert_never

from duscode.actors.drivers.git import GitError
from duscode.actors.drivers.hosts.host_access import HostAccess
from duscode.actors.drivers.hosts.troubles import trouble_of
from duscode.actors.drivers.store.folders import remove
from duscode.actors.local_ci.recovery import hosted_on
from duscode.actors.local_ci.surveying import Surveyor, ref
from duscode.actors.verification import statuses
from duscode.actors.verification.alterations import with_alterations
from duscode.actors.verification.subjects import subject_of
from duscode.protocol.bus.addresses import LOCAL_CI_SCOPE
from duscode.protocol.errors import DuscodeError
from duscode.protocol.places import Places
from duscode.protocol.settings import Load, Settings
from duscode.protocol.settings_files import owners_settings, write_private
from duscode.protocol.shipping import local_ci as ci
from duscode.protocol.terms import Author
from duscode.supervisor.load import LoadWatch, Strain

_AUTHOR = Author("Duscode", "local-ci@duscode.invalid")
"""Of trial merges, which never leave this machine. A build box may have no git identity."""


class Scouting:
    def __init__(
        self,
        places: Places,
        environment: Mapping[str, str],
        clock: Callable[[], float] = time.time,
        sleep: Callable[[float], None] = time.sleep,
    ) -> None:
        self._places = places
        self._open = partial(HostAccess, places, environment=environment, clock=clock, sleep=sleep)
        self._access = self._open(Settings())
        self._surveyor = Surveyor(_AUTHOR)
        self._load = LoadWatch(places.data)

    def take(self, step: ci.Step) -> ci.Outcome:
        try:
            return self._take(step, self._settings())
        except DuscodeError as error:
            return trouble_of(error, self._access.mask)

    def _take(self, step: ci.Step, settings: Settings) -> ci.Outcome:
        match step:
            case ci.Look():
                return self._survey(step)
            case ci.Prepare():
                return self._prepare(step, settings)
            case ci.Announce():
                statuses.post_on(self._access.host, step.target.commit, step.statuses, str)
            case ci.Publish():
                self._publish(step)
            case ci.Retract():
                self._retract(step)
            case ci.SwitchOff():
                write_private(self._places, "localCi.enabled", False)
            case ci.Tidy():
                self._tidy(step)
            case _:
                assert_never(step)
        return None

    def _settings(self) -> Settings:
        """The owner's alone. The host is kept, for the sake of its conditional requests."""
        settings = owners_settings(self._places)
        if settings.hosts != self._access.settings.hosts:
            self._reopen(settings)
        return settings

    def _reopen(self, settings: Settings) -> None:
        self._access.close()
        self._access = self._open(settings)

    def _survey(self, step: ci.Look) -> ci.Survey:
        try:
            return self._surveyor.survey(self._access, step)
        except GitError:
            self._reopen(self._access.settings)  # The default branch may have a new name.
            raise

    def _prepare(self, step: ci.Prepare, settings: Settings) -> ci.Outcome:
        host, git, target = self._access.host, self._access.git, step.target
        if strain := self._strain(step, settings.load.max_per_core):
            return ci.Busy(strain.reason)
        if (
            target.author
            and not step.allowed
            and (target.fork or not host.can_write(target.author))
        ):
            return ci.Stranger()
        hosted = hosted_on(target.commit, host.jobs(target.commit)) if step.read_hosted else None
        if not target.number:
            return ci.Prepared(git.revision(target.commit), None, False, hosted)
        self._fetch(target, target.number)
        subject = subject_of(git, target.commit, step.base, _AUTHOR, ref("merged"))
        subject = with_alterations(git, subject, step.checks)
        unlocks = host.rules(host.repository().default_branch).unlocked_by_ours(host.kind)
        counts = settings.local_ci.counts_for_merging
        return ci.Prepared(
            subject.base, subject, unlocks and not counts, hosted, unlocks and counts
        )

    def _strain(self, step: ci.Prepare, limit: float) -> Strain | None:
        """The usual limit on load holds back scheduled passes, and not one that the owner awaits.

        A limit that the owner lowered holds back both, as does a lack of memory or disk.
        """
        strain = None if step.even_if_busy else self._load.strain(limit)
        only_slower = strain and strain.share > 0 and limit >= Load().max_per_core
        return None if step.asked and only_slower else strain

    def _fetch(self, target: ci.Target, number: int) -> None:
        """Whatever the host serves by now, only this very commit is checked."""
        access, commit = self._access, f"{target.commit}^{{commit}}"
        if not access.git.resolve(commit):
            pull = access.host.pull_request(number)
            own = (access.remote.target, f"refs/heads/{target.branch}")
            source = (pull.fetch_url, pull.fetch_ref) if target.fork else own
            access.remote.fetch(*source, ref("head"))
        if not access.git.resolve(commit):
            raise GitError(f"{access.host.name} no longer has {target.commit[:8]} on that branch.")
        access.git.set_ref(ref("head"), target.commit)

    def _publish(self, step: ci.Publish) -> None:
        host, target, scrub = self._access.host, step.target, self._access.scrub
        if step.as_comment and target.number:
            pull = host.pull_request(target.number)
            statuses.comment_on(host, pull, target.commit, step.statuses, scrub)
        else:
            statuses.post_on(host, target.commit, step.statuses, scrub)

    def _retract(self, step: ci.Retract) -> None:
        """`dus ship verify` may have posted a result meanwhile, and that stays."""
        host, commit = self._access.host, step.target.commit
        for job in host.jobs(commit):
            if job.ours and job.state in ("queued", "running"):
                host.post_status(commit, job.name, "error", f"Not finished: {step.why}")

    def _tidy(self, step: ci.Tidy) -> None:
        for folder in self._places.run_folder(LOCAL_CI_SCOPE).glob("checks/*"):
            if folder.name not in step.keep:
                with contextlib.suppress(OSError):  # A check that is being ended may still write.
                    remove(folder)
