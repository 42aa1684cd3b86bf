"""The parts of Gitea's answers that Dus reads."""

from datetime import datetime

from msgspec import Struct

from duscode.protocol.shipping.hosting import User

_ACTIONS_USER = -2


class Account(Struct, frozen=True):
    id: int = -1
    login: str = "ghost"

    @property
    def user(self) -> User:
        return User(str(self.id) if self.id > 0 else "", self.login, self.id == _ACTIONS_USER)


class Repo(Struct):
    id: int
    full_name: str
    html_url: str = ""
    default_branch: str = "main"
    private: bool = False
    parent: "Repo | None" = None
    has_actions: bool = True
    default_merge_style: str = "merge"
    allow_merge_commits: bool = False
    allow_squash_merge: bool = False
    allow_rebase: bool = False
    allow_rebase_explicit: bool = False
    allow_fast_forward_only_merge: bool = False


class End(Struct):
    ref: str
    label: str = ""
    sha: str = ""
    repo_id: int = -1


class Pull(Struct):
    number: int
    state: str
    head: End
    base: End
    html_url: str = ""
    title: str = ""
    body: str = ""
    draft: bool = False
    user: Account = Account()
    mergeable: bool = False
    merged: bool = False
    merge_commit_sha: str | None = None
    updated_at: datetime | None = None


class Review(Struct):
    id: int
    state: str
    user: Account = Account()
    body: str = ""
    html_url: str = ""
    official: bool = False
    dismissed: bool = False
    comments_count: int = 0
    submitted_at: datetime | None = None


class Note(Struct):
    id: int
    user: Account = Account()
    body: str = ""
    html_url: str = ""
    created_at: datetime | None = None
    path: str | None = None
    position: int = 0
    original_position: int = 0
    resolver: Account | None = None


class Permission(Struct):
    permission: str


class Branch(Struct):
    protected: bool
    required_approvals: int = 0
    enable_status_check: bool = False
    status_check_contexts: list[str] = []
    user_can_merge: bool = True
    effective_branch_protection_name: str = ""


class Protection(Struct):
    block_on_outdated_branch: bool = False


class Status(Struct):
    id: int
    context: str
    status: str
    description: str = ""
    target_url: str = ""
    created_at: datetime | None = None


class Run(Struct):
    id: int
    run_number: int = 0
    head_sha: str = ""
    # Forgejo's names for those two.
    index_in_repo: int = 0
    commit_sha: str = ""

    @property
    def number(self) -> int:
        return self.run_number or self.index_in_repo

    @property
    def commit(self) -> str:
        return self.head_sha or self.commit_sha


class ActionsJob(Struct):
    id: int
    html_url: str = ""


class Entry(Struct):
    name: str
