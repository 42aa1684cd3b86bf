"""The parts of GitLab's answers that Dus reads."""

import re
from datetime import datetime

from msgspec import Struct

from duscode.protocol.shipping.hosting import User


class Account(Struct, frozen=True):
    id: int = 0
    username: str = "ghost"
    bot: bool = False

    @property
    def user(self) -> User:
        bot = self.bot or bool(re.match(r"(project|group)_\d+_bot", self.username))
        return User(str(self.id or ""), self.username, bot)


class Project(Struct):
    id: int
    path_with_namespace: str
    web_url: str = ""
    default_branch: str = "main"
    visibility: str = "private"
    forked_from_project: "Project | None" = None
    ci_config_path: str = ""
    jobs_enabled: bool = True
    merge_method: str = "merge"
    squash_option: str = "default_off"
    only_allow_merge_if_pipeline_succeeds: bool | None = None
    only_allow_merge_if_all_discussions_are_resolved: bool = False
    only_allow_merge_if_all_status_checks_passed: bool = False
    merge_trains_enabled: bool | str = False


class Pipeline(Struct):
    id: int
    status: str = ""
    project_id: int = 0
    sha: str = ""
    ref: str = ""
    source: str = ""
    web_url: str = ""
    yaml_errors: str = ""
    created_at: datetime | None = None


class Rights(Struct, frozen=True):
    can_merge: bool = True


class MergeRequest(Struct):
    iid: int
    state: str
    source_branch: str
    target_branch: str
    source_project_id: int = -1
    sha: str = ""
    web_url: str = ""
    title: str = ""
    description: str = ""
    draft: bool = False
    work_in_progress: bool = False
    author: Account = Account()
    user: Rights = Rights()
    detailed_merge_status: str = ""
    has_conflicts: bool = False
    head_pipeline: Pipeline | None = None
    merge_when_pipeline_succeeds: bool = False
    merge_commit_sha: str | None = None
    squash_commit_sha: str | None = None
    updated_at: datetime | None = None


class Job(Struct):
    """A job, a trigger job or a posted status."""

    id: int
    name: str
    status: str
    allow_failure: bool = False
    failure_reason: str = ""
    description: str = ""
    web_url: str = ""
    target_url: str = ""
    pipeline_id: int = 0
    created_at: datetime | None = None
    started_at: datetime | None = None
    downstream_pipeline: Pipeline | None = None


class Commit(Struct):
    parent_ids: list[str] = []


class Branch(Struct):
    protected: bool


class Member(Struct):
    access_level: int | str
    """GitLab's description says that it is text, and the server sends a number."""


class Reviewer(Struct):
    user: Account = Account()
    state: str = ""


class Approvals(Struct):
    approved_by: list[Reviewer] = []
    approvals_left: int | None = None


class ApprovalRule(Struct):
    approved: bool = False


class ApprovalState(Struct):
    rules: list[ApprovalRule] = []


class Position(Struct, frozen=True):
    new_path: str | None = None
    old_path: str | None = None
    new_line: int | None = None
    old_line: int | None = None


class Note(Struct):
    id: int
    author: Account = Account()
    body: str = ""
    system: bool = False
    internal: bool = False
    created_at: datetime | None = None
    position: Position = Position()
    resolvable: bool = False
    resolved: bool = False


class Discussion(Struct):
    id: str
    individual_note: bool = False
    notes: list[Note] = []
