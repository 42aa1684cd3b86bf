"""The parts of Bitbucket's answers that Dus reads."""

from datetime import datetime

from msgspec import Struct

from duscode.protocol.shipping.hosting import User


class Account(Struct, frozen=True):
    uuid: str = ""
    type: str = "user"
    nickname: str = ""
    display_name: str = "ghost"

    @property
    def user(self) -> User:
        return User(self.uuid, self.nickname or self.display_name, self.type == "app_user")


class Link(Struct, frozen=True):
    href: str = ""


class Links(Struct, frozen=True):
    html: Link = Link()


class Commit(Struct, frozen=True):
    hash: str = ""


class Branch(Struct, frozen=True):
    name: str = ""
    target: Commit = Commit()
    merge_strategies: tuple[str, ...] = ("merge_commit", "squash", "fast_forward")
    default_merge_strategy: str = "merge_commit"


class Repo(Struct, frozen=True):
    full_name: str = ""
    uuid: str = ""
    is_private: bool = True
    mainbranch: Branch = Branch("main")
    links: Links = Links()
    parent: "Repo | None" = None


class End(Struct):
    branch: Branch
    commit: Commit = Commit()
    repository: Repo = Repo()


class Participant(Struct):
    user: Account = Account()
    role: str = ""
    state: str = ""
    approved: bool = False


class Text(Struct, frozen=True):
    raw: str = ""


class Pull(Struct):
    id: int
    state: str
    source: End
    destination: End
    title: str = ""
    description: str = ""
    summary: Text = Text()
    links: Links = Links()
    author: Account = Account()
    draft: bool = False
    queued: bool = False
    merge_commit: Commit = Commit()
    participants: list[Participant] = []
    reviewers: list[Account] = []
    comment_count: int | None = None
    task_count: int = 0
    updated_on: datetime | None = None


class MergeTask(Struct):
    task_status: str


class Place(Struct, rename={"old": "from", "new": "to"}):
    path: str
    old: int | None = None
    new: int | None = None


class Parent(Struct):
    id: int


class Note(Struct):
    id: int
    user: Account = Account()
    content: Text = Text()
    links: Links = Links()
    created_on: datetime | None = None
    deleted: bool = False
    pending: bool = False
    inline: Place | None = None
    parent: Parent | None = None
    resolution: object = None


class Permission(Struct):
    permission: str
    user: Account = Account()
    repository: Repo = Repo()


class Status(Struct):
    key: str
    state: str
    name: str = ""
    description: str = ""
    url: str = ""
    created_on: datetime | None = None
    updated_on: str = ""


class Error(Struct, frozen=True):
    key: str = ""
    message: str = ""


class Phase(Struct, frozen=True):
    name: str = ""
    error: Error = Error()


class State(Struct, frozen=True):
    name: str = ""
    stage: Phase = Phase()
    result: Phase = Phase()


class Selector(Struct, frozen=True):
    type: str = "default"
    pattern: str = ""


class Target(Struct, frozen=True):
    ref_name: str = ""
    commit: Commit = Commit()
    selector: Selector = Selector()


class Pipeline(Struct):
    uuid: str
    build_number: int = 0
    state: State = State()
    target: Target = Target()
    created_on: datetime | None = None


class Step(Struct):
    uuid: str
    state: State = State()
