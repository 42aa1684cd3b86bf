"""How the runner's children are supervised."""

from duscode.protocol.bus.addresses import INBOX, RUNNER, guard_of, predictor_of
from duscode.protocol.bus.children import ChildSpec
from duscode.protocol.runs import Track
from duscode.protocol.settings import Settings
from duscode.protocol.terms import Terms

# A job that crashes slowly, or stalls again and again, must reach its limit too.
_JOB_PERIOD_SECONDS = 24 * 3600
# The secret scanner takes 60 MB, and loads from its cache in a moment.
_GUARD_LINGER_SECONDS = 10
# It outlives the pause between two looks at CI, and so keeps what saves the host's quota.
_POLLER_LINGER_SECONDS = 45
_ACTORS = {
    "lead": "duscode.actors.lead.actor:Lead",
    "worker": "duscode.actors.worker.actor:Worker",
    "reviewer": "duscode.actors.reviewer.actor:Reviewer",
}


def job_name(run: str, track: Track) -> str:
    """The worker, lead or reviewer of the track's current step."""
    worker = "lead" if track.engine == "lead" else "worker"
    kind = "reviewer" if track.phase == "reviewing" else worker
    return f"{kind}/{run}/{track.name}/{track.ticket}"


def job_spec(run: str, track: Track, terms: Terms) -> ChildSpec:
    name = job_name(run, track)
    preload = "fleet" if terms.settings.fleet.scheduler else "plain"
    if terms.models and (track.phase == "reviewing" or track.engine != "command"):
        model = terms.models.reviewer if track.phase == "reviewing" else terms.models.standard
        preload = preload_for(model, terms.agent, terms.settings)
    return ChildSpec(
        name,
        _ACTORS[name.partition("/")[0]],
        parent=RUNNER,
        scope=run,
        preload=preload,
        period=_JOB_PERIOD_SECONDS,
        quiet_seconds=terms.settings.stall.quiet_seconds,
        stall_seconds=terms.settings.stall.restart_seconds,
    )


def predictor_spec(run: str, terms: Terms) -> ChildSpec:
    actor = "duscode.actors.predictor.actor:Predictor"
    preload = preload_for(terms.models.fast if terms.models else "", terms.agent, terms.settings)
    return ChildSpec(predictor_of(run), actor, parent=RUNNER, scope=run, preload=preload)


def poller_spec(run: str, track: Track) -> ChildSpec:
    return ChildSpec(
        f"poller/{run}/{track.name}/{track.ticket}",
        "duscode.actors.poller.actor:Poller",
        parent=RUNNER,
        scope=run,
        linger_seconds=_POLLER_LINGER_SECONDS,
    )


def guard_spec(run: str) -> ChildSpec:
    actor = "duscode.actors.checker.guard:Guard"
    return ChildSpec(
        guard_of(run),
        actor,
        set_aside=True,
        parent=INBOX,
        scope=run,
        linger_seconds=_GUARD_LINGER_SECONDS,
    )


def train_spec(name: str, scope: str) -> ChildSpec:
    return ChildSpec(
        name, "duscode.actors.merge_train.actor:MergeTrain", parent=RUNNER, scope=scope
    )


def preload_for(model: str, agent: str | None, settings: Settings) -> str:
    """The fork server that has the libraries for this model, or for an installed agent."""
    if agent:
        return "installed"
    vendor = model.partition(":")[0]
    if vendor in settings.providers:
        return "compatible"
    return vendor if vendor in ("anthropic", "google") else "openai"
