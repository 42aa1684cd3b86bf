"""Every setting, with its default. Keys are camelCase in files."""

from typing import Annotated, Literal

from msgspec import Meta, Struct, field
from msgspec.structs import replace

from duscode.protocol.inbox.quiet_hours import QuietHours

Mode = Literal["plan", "ask", "auto"]
Count = Annotated[int, Meta(ge=1, le=256)]
Positive = Annotated[float, Meta(gt=0, le=1e8)]
Dollars = Annotated[float, Meta(ge=0, le=1e8)]
Port = Annotated[int, Meta(ge=1, le=65535)]
Command = Annotated[str, Meta(pattern=r"^\s*[^\s\x00][^\x00]*$", max_length=100_000)]
ModelName = Annotated[str, Meta(pattern=r"^[^:\s]+:\S+$")]


class Section(Struct, frozen=True, rename="camel", forbid_unknown_fields=True, omit_defaults=True):
    """A group of settings."""


class Worktrees(Section, frozen=True):
    root: str | None = None


class Lead(Section, frozen=True):
    budget_usd: Dollars = 20


class Workers(Section, frozen=True):
    max_concurrent: Count = 3
    max_minutes: Positive = 60
    per_task_usd: Dollars | None = None


class Load(Section, frozen=True):
    max_per_core: Positive = 2.5


class Stall(Section, frozen=True):
    quiet_seconds: Positive = 300
    restart_seconds: Positive = 600


class Models(Section, frozen=True):
    fast: ModelName | None = None
    standard: ModelName | None = None
    frontier: ModelName | None = None
    reviewer: ModelName | None = None
    fallback: ModelName | None = None


class Price(Section, frozen=True):
    """USD per million tokens."""

    input: Dollars
    output: Dollars


class Provider(Section, frozen=True):
    base_url: Annotated[str, Meta(pattern=r"^https?://")]
    key_env: str | None = None
    prices: dict[str, Price] = {}


class AgentSettings(Section, frozen=True):
    command: str | tuple[str, ...]
    login: tuple[str, ...] = ()
    """The files and folders that hold its login and its sessions."""


class McpServer(Section, frozen=True):
    command: Command | Annotated[tuple[str, ...], Meta(min_length=1)]
    pass_env: tuple[str, ...] = ()
    """The keys that this server gets, and no other command."""
    login: tuple[str, ...] = ()


class Sandbox(Section, frozen=True):
    write: tuple[str, ...] = ()
    read: tuple[str, ...] = ()
    ports: tuple[Port, ...] = ()
    sockets: tuple[str, ...] = ()
    network: bool = False
    pass_env: tuple[str, ...] = ()


class Host(Section, frozen=True):
    kind: Literal["github", "gitlab", "bitbucket", "gitea", "forgejo"]
    url: str | None = None
    token_env: str | None = None


class Shipping(Section, frozen=True):
    method: str | None = None
    trusted_reviewers: tuple[str, ...] = ()
    merge: Literal["ask", "green"] = "ask"
    fix_rounds: Annotated[int, Meta(ge=0)] = 3
    poll_seconds: Positive | None = None
    queued_too_long_seconds: Positive = 900


class LocalCi(Section, frozen=True):
    enabled: bool = False
    pull_requests: bool = False
    counts_for_merging: bool = False
    keep: bool = False
    every_seconds: Positive | None = None


class Notify(Section, frozen=True):
    urls: tuple[str, ...] = ()
    after_seconds: Positive = 600
    quiet_hours: str | None = None
    muted: tuple[str, ...] = ()
    """The ids of the channels that the owner has unsubscribed."""

    def __post_init__(self) -> None:
        if self.quiet_hours:
            QuietHours.parse(self.quiet_hours)

    @property
    def quiet(self) -> QuietHours | None:
        return QuietHours.parse(self.quiet_hours) if self.quiet_hours else None


class Feedback(Section, frozen=True):
    send_to: str | None = None


class Queue(Section, frozen=True):
    parallel: bool = True


class Fleet(Section, frozen=True):
    scheduler: str | None = None


class Settings(Section, frozen=True):
    version: Literal[1] = 1
    checks: dict[str, Command] | None = None
    quick_checks: dict[str, Command] | None = None
    release_checks: dict[str, Command] | None = None
    setup: str | None = None
    check_slots: Count | None = None
    isolated_checks: bool = False
    check_timeout_seconds: Positive = 1800
    default_branch: str | None = None
    worktrees: Worktrees = Worktrees()
    env_file: str | None = None
    mode: Mode | None = None
    lead: Lead | bool = True
    task_budget_usd: Dollars = 5
    daily_budget_usd: Dollars = 50
    workers: Workers = Workers()
    load: Load = Load()
    stall: Stall = Stall()
    engine: str | None = None
    agents: dict[str, str | tuple[str, ...] | AgentSettings] = field(default_factory=dict)
    mcp_servers: dict[str, McpServer] = field(default_factory=dict)
    models: Models = Models()
    providers: dict[str, Provider] = field(default_factory=dict)
    sandbox: Sandbox | bool = True
    hosts: dict[str, Host] = field(default_factory=dict)
    shipping: Shipping = Shipping()
    local_ci: LocalCi = LocalCi()
    notify: Notify = Notify()
    self_review: bool = True
    feedback: Feedback = Feedback()
    queue: Queue = Queue()
    memory: bool = True
    lessons: bool = True
    judgement: bool = True
    fleet: Fleet = Fleet()

    @property
    def run_budget_usd(self) -> float:
        return (self.lead if isinstance(self.lead, Lead) else Lead()).budget_usd

    @property
    def key_variables(self) -> list[str]:
        """The variables that these settings say hold keys, whatever they are called."""
        names = [provider.key_env for provider in self.providers.values()]
        return list(filter(None, [*names, *(host.token_env for host in self.hosts.values())]))

    @property
    def sandbox_rules(self) -> Sandbox | None:
        """What the sandbox lets through, or None where the owner turned it off."""
        if isinstance(self.sandbox, Sandbox):
            return self.sandbox
        return Sandbox() if self.sandbox else None

    def for_the_journal(self) -> "Settings":
        """The journal holds no key, and the URLs that messages go to are keys."""
        return replace(self, notify=Notify(), feedback=Feedback())

    def with_service(self, service: str) -> "Settings":
        """These settings, with one more port or socket let into the sandbox."""
        rules = self.sandbox_rules or Sandbox()
        if service.isdigit():
            rules = replace(rules, ports=tuple(dict.fromkeys([*rules.ports, int(service)])))
        else:
            rules = replace(rules, sockets=tuple(dict.fromkeys([*rules.sockets, service])))
        return replace(self, sandbox=rules)


# These widen what Dus may do, or say where keys and data go, so a project's file cannot set them.
OWNER_ONLY_KEYS = (
    "worktrees.root",
    "envFile",
    "mode",
    "dailyBudgetUsd",
    "engine",
    "agents",
    "mcpServers",
    "models",
    "providers",
    "sandbox",
    "hosts",
    "shipping.trustedReviewers",
    "shipping.merge",
    "localCi",
    "notify.urls",
    "notify.muted",
    "feedback.sendTo",
    "fleet.scheduler",
)
