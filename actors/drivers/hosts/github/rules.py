"""A GitHub branch's rules: classic protection and rulesets, which both apply."""

from msgspec import Struct, field
from msgspec.structs import replace

from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.driver import quoted
from duscode.actors.drivers.hosts.github.graph import Graph, UpdateRule
from duscode.actors.drivers.hosts.github.wire import WorkflowRun
from duscode.actors.drivers.hosts.host import Forbidden, NotFound
from duscode.protocol.shipping.hosting import MergeMethod, RequiredCheck, Rules

METHODS: tuple[MergeMethod, ...] = ("merge", "squash", "rebase")
_FREE_PLAN = "upgrade to github"
_NO_BEARING_ON_A_MERGE = ("creation", "deletion", "non_fast_forward", "copilot_code_review")


class _Check(Struct):
    context: str
    app_id: int = -1
    integration_id: int = -1

    @property
    def required(self) -> RequiredCheck:
        app = max(self.app_id, self.integration_id)
        return RequiredCheck(self.context, str(app) if app > 0 else "")


class _Checks(Struct):
    strict: bool = False
    contexts: list[str] = []
    checks: list[_Check] = []

    @property
    def required(self) -> tuple[RequiredCheck, ...]:
        named = {name: RequiredCheck(name) for name in self.contexts}
        return tuple((named | {check.context: check.required for check in self.checks}).values())


class _Switch(Struct, frozen=True):
    enabled: bool = False


class _Terms(Struct):
    """The parameters of any ruleset rule, and the review settings of classic protection."""

    required_status_checks: list[_Check] = []
    strict_required_status_checks_policy: bool = False
    required_approving_review_count: int = 0
    require_code_owner_review: bool = False
    require_code_owner_reviews: bool = False
    require_last_push_approval: bool = False
    required_reviewers: list[object] = []
    required_review_thread_resolution: bool = False
    allowed_merge_methods: list[str] | None = None


class _Protection(Struct):
    enabled: bool | None = None
    required_status_checks: _Checks = field(default_factory=_Checks)
    required_pull_request_reviews: _Terms | None = None
    required_conversation_resolution: _Switch = _Switch()
    required_linear_history: _Switch = _Switch()
    required_signatures: _Switch = _Switch()
    lock_branch: _Switch = _Switch()


class _Branch(Struct):
    protected: bool
    protection: _Protection = field(default_factory=_Protection)


class _Rule(Struct):
    type: str
    parameters: _Terms = field(default_factory=_Terms)


def read_rules(api: Api, graph: Graph, repo: str, name: str) -> tuple[Rules, set[MergeMethod]]:
    """The rules, and the merge methods that they leave."""
    branch = api.get(f"{repo}/branches/{quoted(name)}", _Branch)
    rules = _rulesets(api, repo, name)
    classic = _classic(api, graph, repo, name, branch) if branch.protected else []
    unknown = None
    if classic is None or (branch.protected and not classic and not rules):
        unknown = (
            f"{name} is protected, but {api.site.name} does not show this login how. "
            "Use a token that may read the repository's administration, or merge on the host."
        )
        classic = _as_rules(branch.protection)
    queue = graph.has_merge_queue(name) if classic else False
    if queue is None and (graph.denied or _was_ever_queued(api, repo, name)):
        unknown = unknown or (
            f"{name} may have a merge queue, which only GraphQL shows, and {api.site.name} gives "
            "this login no answer there. Use a token that may use GraphQL, or merge on the host."
        )
    if queue:
        classic.append(_Rule("merge_queue"))
    rules += classic
    found = replace(_combined(rules), unknown=unknown, protected=branch.protected or bool(rules))
    return found, {method for method in METHODS if all(_allows(rule, method) for rule in rules)}


def _was_ever_queued(api: Api, repo: str, name: str) -> bool:
    """A queue tests its entries on branches of its own, and those runs stay listed."""
    reply = api.ask(f"{repo}/actions/runs", {"event": "merge_group"}, allow=(403, 404, 422))
    runs = reply.read(list[WorkflowRun], "workflow_runs") if reply.ok else []
    return any(run.head_branch.startswith(f"gh-readonly-queue/{name}/") for run in runs)


def _rulesets(api: Api, repo: str, name: str) -> list[_Rule]:
    try:
        return api.every(f"{repo}/rules/branches/{quoted(name)}", _Rule)
    except NotFound:  # The branch is visible, so this is a server from before rulesets.
        return []
    except Forbidden as error:
        if _FREE_PLAN in error.problem.lower():
            return []
        raise


def _classic(api: Api, graph: Graph, repo: str, name: str, branch: _Branch) -> list[_Rule] | None:
    """None where it cannot be told."""
    reply = api.ask(f"{repo}/branches/{quoted(name)}/protection", allow=(403, 404))
    if reply.ok:
        return _as_rules(reply.read(_Protection))
    if "branch not protected" in reply.words.lower():
        return []
    ref = graph.classic_rule(name)
    if ref and ref.ref_update_rule:
        return _as_rules(_as_protection(ref.ref_update_rule, branch.protection))
    return [] if branch.protection.enabled is False else None


def _as_protection(rule: UpdateRule, summary: _Protection) -> _Protection:
    checks = summary.required_status_checks
    contexts = [*checks.contexts, *rule.required_status_check_contexts]
    return _Protection(
        required_status_checks=replace(checks, contexts=contexts),
        required_pull_request_reviews=_Terms(
            required_approving_review_count=rule.required_approving_review_count,
            require_code_owner_review=rule.requires_code_owner_reviews,
        ),
        required_conversation_resolution=_Switch(rule.requires_conversation_resolution),
        required_linear_history=_Switch(rule.requires_linear_history),
        required_signatures=_Switch(rule.requires_signatures),
    )


def _as_rules(classic: _Protection) -> list[_Rule]:
    checks = classic.required_status_checks
    terms = replace(
        classic.required_pull_request_reviews or _Terms(),
        required_status_checks=[_Check(c.name, int(c.app or -1)) for c in checks.required],
        strict_required_status_checks_policy=checks.strict,
        required_review_thread_resolution=classic.required_conversation_resolution.enabled,
    )
    switches = {
        "required_linear_history": classic.required_linear_history,
        "required_signatures": classic.required_signatures,
        "lock_branch": classic.lock_branch,
    }
    kind = "pull_request" if classic.required_pull_request_reviews else "required_status_checks"
    return [_Rule(kind, terms), *(_Rule(k) for k, on in switches.items() if on.enabled)]


def _combined(rules: list[_Rule]) -> Rules:
    kinds, terms = [rule.type for rule in rules], [rule.parameters for rule in rules]
    read = ("pull_request", "required_status_checks", "required_linear_history", "merge_queue")
    understood = (*read, "required_signatures", "lock_branch", "update", *_NO_BEARING_ON_A_MERGE)
    threads = any(t.required_review_thread_resolution for t in terms)
    # Only GraphQL tells which threads are open, and a server may lack it.
    others = ["conversation resolution"] if threads else []
    others += [kind for kind in kinds if kind not in understood]
    checks = tuple(dict.fromkeys(c.required for t in terms for c in t.required_status_checks))
    locked = bool({"lock_branch", "update"} & {*kinds})  # Only a bypass could merge into it.
    return Rules(
        checks=checks,
        approvals=max((t.required_approving_review_count for t in terms), default=0),
        named_reviewers=any(
            t.require_code_owner_review
            or t.require_code_owner_reviews
            or t.require_last_push_approval
            or t.required_reviewers
            for t in terms
        ),
        resolved_threads=threads,
        up_to_date=any(t.strict_required_status_checks_policy for t in terms),
        merge_queue="merge_queue" in kinds,
        bars_pushes=bool(checks or locked or {"pull_request", "merge_queue"} & {*kinds}),
        may_merge=not locked,
        others=tuple(dict.fromkeys(others)),
    )


def _allows(rule: _Rule, method: MergeMethod) -> bool:
    if rule.type == "required_linear_history":
        return method != "merge"
    allowed = rule.parameters.allowed_merge_methods
    return allowed is None or method in allowed
