"""Whether a project's Actions workflows could start for a branch's pull request."""

import re
from collections.abc import Mapping
from fnmatch import fnmatchcase
from functools import partial

from duscode.actors.drivers.ci_configs import configs_among
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.toolchains.project import Documents

_FOLDERS = (".github/workflows", ".gitea/workflows", ".forgejo/workflows")


def none_can_start(git: Git, kind: str, commits: tuple[str, ...], branch: str) -> bool:
    """These commits have workflows, but only such as a release, a deploy or a nightly job."""
    listing = ("ls-tree", "-rz", "--name-only", "--full-tree")
    files = [
        (commit, path)
        for commit in commits
        for path in configs_among(git.paths(*listing, commit, "--", *_FOLDERS), kind)
    ]
    workflows = (Documents(partial(git.read, commit)).yaml(path) for commit, path in files)
    return bool(files) and not any(may_start(each, branch) for each in workflows)


def may_start(workflow: Mapping[str, object], branch: str) -> bool:
    """In doubt it may."""
    events = workflow.get("on")
    if events and isinstance(events, str | list):
        events = dict.fromkeys(map(str, [events] if isinstance(events, str) else events))
    if not (events and isinstance(events, dict)):
        return True
    if any(str(event).startswith("pull_request") for event in events):
        return True
    return "push" in events and _lets_through(events["push"], branch)


def _lets_through(filters: object, branch: str) -> bool:
    if not isinstance(filters, dict) or "branches-ignore" in filters:
        return True
    if "branches" not in filters:
        return filters.keys().isdisjoint(("tags", "tags-ignore"))
    patterns = filters["branches"]
    return any(
        re.search(r"[?+\[{\\]", pattern) or fnmatchcase(branch, pattern.replace("**/", "*"))
        for pattern in map(str, patterns if isinstance(patterns, list) else [patterns])
    )
