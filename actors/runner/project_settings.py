"""Which version of the project's settings file governs a run.

It is the owner's, in the checkout and on the branch where the run started. Looking at another
branch later, such as a track's, must not change what the run is checked with.
"""

from duscode.actors.drivers.checking_terms import committed_settings
from duscode.actors.drivers.git import Git
from duscode.protocol.project import Project
from duscode.protocol.settings_files import (
    project_document,
    without_owner_only,
)
from duscode.protocol.terms import ProjectSettings


def governing(
    project: Project, git: Git, base: str, before: ProjectSettings | None
) -> ProjectSettings:
    head, branch = git.text("rev-parse", "HEAD", "--symbolic-full-name", "HEAD").split()
    where = f"{project.checkout} {head if branch == 'HEAD' else branch}"
    if before and before.where != where:
        return before
    other_base = before.other_base if before else base != head
    in_checkout = project_document(project.places, project.checkout)
    # With `--base`, that commit's own file counts, unless the owner has edits in hand.
    at_base = committed_settings(git, base) if other_base else None
    if at_base is not None and in_checkout == (committed_settings(git, head) or {}):
        return ProjectSettings(where, without_owner_only(at_base), other_base)
    return ProjectSettings(where, without_owner_only(in_checkout), other_base)
