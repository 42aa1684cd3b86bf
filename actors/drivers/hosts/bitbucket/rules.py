"""A Bitbucket branch's restrictions. Without Premium the host only warns, so Dus enforces them."""

from fnmatch import fnmatchcase

from msgspec import Struct

from duscode.actors.drivers.hosts.api import Api
from duscode.protocol.shipping.hosting import Rules

DEFAULT_REVIEWERS = "require_default_reviewer_approvals_to_merge"
_APPROVALS = "require_approvals_to_merge"
_BUILDS = "require_passing_builds_to_merge"
_THREADS = "require_all_comments_resolved"
_BEHIND = "require_commits_behind"
_ALWAYS_KEPT = ("require_no_changes_requested", "require_tasks_to_be_completed")
"""Dus merges nothing with changes requested or a task open, whatever the rules."""
_LEFT_TO_THE_HOST = (
    "push",
    "force",
    "delete",
    "restrict_merges",
    "enforce_merge_checks",
    "allow_auto_merge_when_builds_pass",
    "reset_pullrequest_approvals_on_change",
    "smart_reset_pullrequest_approvals",
    "reset_pullrequest_changes_requested_on_change",
)


class _Restriction(Struct):
    kind: str
    branch_match_kind: str = "glob"
    pattern: str = ""
    branch_type: str = ""
    value: int = 0


class _Named(Struct, frozen=True):
    name: str = ""


class _Role(Struct, frozen=True):
    name: str = ""
    branch: _Named = _Named()


class _Type(Struct):
    kind: str
    prefix: str


class _Model(Struct):
    development: _Role = _Role()
    production: _Role = _Role()
    branch_types: list[_Type] = []

    def types_of(self, branch: str) -> set[str]:
        roles = {"development": self.development, "production": self.production}
        own = {kind for kind, role in roles.items() if branch in (role.name, role.branch.name)}
        return own | {each.kind for each in self.branch_types if branch.startswith(each.prefix)}


def restrictions(api: Api, repo: str, branch: str) -> dict[str, int]:
    """The highest value of each kind that applies. Raises `Forbidden` unless asked by an admin."""
    listed = api.every(f"{repo}/branch-restrictions", _Restriction, key="values")
    types: set[str] = set()
    if any(each.branch_match_kind != "glob" for each in listed):
        types = api.get(f"{repo}/effective-branching-model", _Model).types_of(branch)
    return {
        each.kind: each.value
        for each in sorted(listed, key=lambda each: each.value)
        if (
            fnmatchcase(branch, each.pattern.replace("[", "[[]"))
            if each.branch_match_kind == "glob"
            else each.branch_type in types
        )
    }


def as_rules(found: dict[str, int]) -> Rules:
    read = (DEFAULT_REVIEWERS, _APPROVALS, _BUILDS, _THREADS, _BEHIND)
    return Rules(
        protected=bool(found),
        passing_builds=max(found[_BUILDS], 1) if _BUILDS in found else 0,
        approvals=found.get(_APPROVALS, 0),
        named_reviewers=DEFAULT_REVIEWERS in found,
        resolved_threads=_THREADS in found,
        up_to_date=_BEHIND in found,
        others=tuple(k for k in found if k not in (*read, *_ALWAYS_KEPT, *_LEFT_TO_THE_HOST)),
    )
