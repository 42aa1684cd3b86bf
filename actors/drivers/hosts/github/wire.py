"""The parts of GitHub's answers that Dus reads."""

from datetime import datetime

from msgspec import Struct

from duscode.protocol.shipping.hosting import User


class Account(Struct, frozen=True):
    login: str = "ghost"
    type: str = "User"

    @property
    def user(self) -> User:
        bot = self.type == "Bot" or self.login.endswith("[bot]")
        return User("" if self.login == "ghost" else self.login.lower(), self.login, bot)


class Named(Struct, frozen=True):
    id: int = 0
    full_name: str = ""


class Repo(Struct):
    full_name: str = ""
    id: int = 0
    html_url: str = ""
    default_branch: str = "main"
    private: bool = False
    parent: Named | None = None
    owner: Account = Account()
    permissions: dict[str, bool] = {}
    # These are hidden from a login that cannot push.
    allow_merge_commit: bool = True
    allow_squash_merge: bool = True
    allow_rebase_merge: bool = True


class End(Struct):
    ref: str
    sha: str = ""
    repo: Named | None = None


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
    merged: bool = False
    merged_at: str = ""
    merge_commit_sha: str | None = None
    mergeable: bool | None = None
    mergeable_state: str = ""
    stack: object = None
    updated_at: datetime | None = None


class Note(Struct):
    """A review, or either kind of comment."""

    id: int
    user: Account = Account()
    body: str = ""
    state: str = ""
    html_url: str = ""
    created_at: datetime | None = None
    submitted_at: datetime | None = None
    in_reply_to_id: int | None = None
    path: str | None = None
    line: int | None = None
    original_line: int | None = None


class Permission(Struct):
    permission: str


class MergeDetails(Struct, frozen=True):
    message: str = ""
    sha: str | None = None
    uuid: str = ""
    merged: bool = False


class BackgroundMerge(Struct):
    status: str = ""
    details: MergeDetails = MergeDetails()


class App(Struct, frozen=True):
    id: int = 0
    slug: str = "github-actions"


class Output(Struct, frozen=True):
    title: str = ""
    summary: str = ""
    text: str = ""


class CheckRun(Struct):
    id: int
    name: str
    status: str
    conclusion: str = ""
    html_url: str = ""
    details_url: str = ""
    started_at: datetime | None = None
    app: App = App()
    check_suite: Named = Named()
    output: Output = Output()


class WorkflowRun(Struct):
    id: int
    status: str = ""
    conclusion: str = ""
    name: str = "workflow"
    workflow_id: int = 0
    check_suite_id: int = -1
    event: str = ""
    head_branch: str = ""
    head_sha: str = ""
    html_url: str = ""
    run_attempt: int = 1
    run_started_at: datetime | None = None


class Step(Struct):
    conclusion: str = ""


class ActionsJob(Struct):
    id: int
    run_id: int = 0
    run_attempt: int = 0
    steps: list[Step] = []


class Annotation(Struct):
    message: str = ""


class Status(Struct):
    context: str
    state: str
    id: int = 0
    description: str = ""
    target_url: str = ""
    creator: Account = Account()
    created_at: datetime | None = None


class Commit(Struct):
    sha: str = ""
    parents: "list[Commit]" = []


class Entry(Struct):
    name: str
