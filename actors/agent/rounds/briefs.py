"""What a worker, the lead or a reviewer is told about a track."""

from duscode.actors.agent.templates import load, render
from duscode.actors.guards.placeholders import PLACEHOLDER_RULE
from duscode.protocol.messages import Job
from duscode.protocol.runs import Track
from duscode.protocol.terms import Terms
from duscode.protocol.wording import check_line


def for_round(job: Job, terms: Terms, *, has_memory: bool) -> str:
    """An agent remembers its brief. A command, or an agent with no conversation, needs it again."""
    track = job.track
    first_round = 1 if track.errand and track.errand.change else 0
    is_briefed = track.news or (track.round > first_round and not track.plan.command)
    opening = job.goal if track.engine == "lead" else _brief(job, terms)
    parts = ["" if has_memory and is_briefed else opening, *(track.news or [_fix(track)])]
    return "\n\n".join(filter(None, parts))


def for_review(job: Job, diff: str) -> str:
    verdict = job.track.current.verdict
    checks = [check_line(outcome) for outcome in verdict.result.outcomes] if verdict else []
    return render("review_request.md", job=job, track=job.track, checks=checks, diff=diff)


def warm_up() -> None:
    """Compile the templates once, before workers are forked."""
    load("brief.md", "errand.md", "fix.md")


def _brief(job: Job, terms: Terms) -> str:
    checks = terms.settings.quick_checks or terms.recipe.checks
    return render(
        "brief.md", job=job, plan=job.track.plan, checks=checks, placeholders=PLACEHOLDER_RULE
    )


def _fix(track: Track) -> str:
    if not (setback := track.setback):
        return ""
    base = setback.rebase.base if setback.rebase else track.base
    assert base
    return render("fix.md", track=track, setback=setback, base=base.commit[:12])
