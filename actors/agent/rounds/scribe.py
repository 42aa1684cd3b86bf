"""The turn in which docs follow the code. It may edit only the docs that it is given."""

from collections.abc import Sequence

from msgspec.structs import replace

from duscode.actors.agent.assignment import Ending, GaveUp, Halted
from duscode.actors.agent.diffs import shortened
from duscode.actors.agent.excerpts import ends_of
from duscode.actors.agent.rounds.job_actor import JobActor
from duscode.actors.agent.templates import render
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.guards.placeholders import PLACEHOLDER_RULE

LONGEST_DIFF = 60_000


def follow_code(actor: JobActor, copy: Copy, docs: Sequence[str], old: str, new: str) -> Ending:
    """For the change between two trees. Where a worker would stop on a card, it gives up."""
    job, models = actor.job, actor.terms.models
    assert models
    diff = shortened(copy.git.text("diff-tree", "-r", "-M", "-p", old, new), LONGEST_DIFF)
    prompt = render(
        "docs_request.md",
        goal=ends_of(job.track.plan.builds, 4000),
        docs=docs,
        diff=diff,
        placeholders=PLACEHOLDER_RULE,
    )
    track = replace(job.track, plan=replace(job.track.plan, files=tuple(docs)))
    actor.job = replace(job, track=track, shared_files=())
    conversation = f"docs-{job.run}-{old[:8]}"
    try:
        ending = actor.converse("scribe", models.standard, conversation, prompt, copy, None)
    finally:
        actor.job = job
    if isinstance(ending, Halted):  # After its first sentence comes advice about a card.
        return GaveUp(ending.reason.partition(". ")[0])
    return ending
