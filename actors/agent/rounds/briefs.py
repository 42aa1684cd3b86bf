"""What a worker, the lead or a reviewer is told about a track."""

from duscode.actors.agent.templates import load, render
from duscode.actors.guards.placeholders import PLACEHOLDER_RULE
from duscode.protocol.messages import Job
from duscode.protocol.terms import Terms
from duscode.protocol.wording import check_line


def for_round(job: Job, terms: Terms) -> str:
    """An agent remembers its brief. A command, or an agent that takes over, needs it again."""
    track = job.track
    if track.news:
        return "\n\n".join(track.news)
    first_round = 1 if track.errand and track.errand.change else 0
    remembers = track.round > first_round and not track.plan.command
    opening = job.goal if track.engine == "lead" else _brief(job, terms)
    fix = render("fix.md", track=track, setback=track.setback) if track.setback else ""
    return "\n\n".join(filter(None, ["" if remembers else opening, fix]))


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
