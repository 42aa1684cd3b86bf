"""Tells where a pull request changes what the default branch's commands run."""

import functools
import posixpath
from collections.abc import Mapping

from msgspec.structs import replace

from duscode.actors.drivers.git import Git, shown
from duscode.actors.drivers.git import changes as reading
from duscode.actors.guards.change import FileChange
from duscode.actors.guards.weakening import weakened_checks
from duscode.actors.guards.weakening.own_settings import SETTINGS_PATH
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.source import language_of
from duscode.actors.guards.weakening.steps import CI_FILE, Step, steps_of
from duscode.protocol.shipping.verification import Subject

_MOST_PATHS = 50
_RUN_SETTINGS = (".npmrc", ".yarnrc", ".yarnrc.yml")
"""They can name the shell that a package's scripts run in."""


def with_alterations(git: Git, subject: Subject, checks: Mapping[str, str]) -> Subject:
    found = (*changed_scripts(git, subject, checks), *weakened_files(git, subject, checks))
    return replace(subject, altered=tuple(dict.fromkeys(found)))


def changed_scripts(git: Git, subject: Subject, checks: Mapping[str, str]) -> tuple[str, ...]:
    """The files in which it edits a package script, a Makefile or a script that a check calls."""
    before, after = _trees(subject)
    reach = Reach(checks, functools.partial(reading.read_files, git, before))
    if not (watched := reach.paths):
        return ()
    packages = (posixpath.dirname(path) for path in watched if path.endswith("package.json"))
    watched |= {posixpath.join(folder, name) for folder in packages for name in _RUN_SETTINGS}
    edits = [e for e in reading.edits_between(git, before, after) if watched & {e.old_path, e.path}]
    changes = reading.file_changes(git, edits)
    paths = (edit.old_path for edit, change in changes if not change or _alters(change, reach))
    return tuple(map(shown, paths))[:_MOST_PATHS]


def weakened_files(git: Git, subject: Subject, checks: Mapping[str, str]) -> tuple[str, ...]:
    """As the guard sees it, less the files that have no say in a local run."""
    before, after = _trees(subject)
    files = reading.file_changes(git, reading.edits_between(git, before, after))
    changes = [c for _, c in files if c and c.path != SETTINGS_PATH and not CI_FILE.search(c.path)]
    found = weakened_checks(changes, checks, functools.partial(reading.read_files, git, before))
    return tuple(dict.fromkeys(shown(finding.path) for finding in found))[:_MOST_PATHS]


def _trees(subject: Subject) -> tuple[str, str]:
    if subject.merged:
        return subject.base.tree, subject.merged.tree
    return subject.fork.tree, subject.head.tree


def _alters(change: FileChange, reach: Reach) -> bool:
    """Any line of a Makefile can change what a target does. A check's mere input is no script."""
    path = change.old_path
    if posixpath.basename(path) == "package.json":
        texts = (change.old, change.new if change.path == path else "")
        old, new = (sorted(filter(reach.calls, steps_of(path, t)), key=_job) for t in texts)
        return old != new
    is_script = (
        language_of(path) or path.endswith((".sh", ".bash")) or "." not in posixpath.basename(path)
    )
    return bool(is_script or change.old.startswith("#!") or not reach.runs_file(path))


def _job(step: Step) -> str:
    return step.job
