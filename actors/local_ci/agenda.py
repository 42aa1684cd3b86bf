"""What is still to be checked, and in which order.

After the tip come pull requests with a new head, newest first, then the merge results of those
whose base has moved, then commits that the default branch moved past.
"""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from duscode.protocol.shipping.hosting import StatusState
from duscode.protocol.shipping.local_ci import Entry, LocalCiState, Settled, Survey, Target

LONGEST_BACKLOG = 20
_MOST_TRIES = 3
_RETRY_SECONDS = 600


def take_in(state: LocalCiState, survey: Survey) -> None:
    """Commits that the default branch has moved past unchecked join the backlog."""
    before, state.survey = state.survey, survey
    if survey.between is None:
        state.backlog = []
    elif before and before.tip != survey.tip:
        passed_over = [before.tip] if before.tip not in state.settled else []
        state.backlog = [*survey.between, *passed_over, *state.backlog][:LONGEST_BACKLOG]
    live = {survey.tip, *(pull.key for pull in survey.pulls)}
    state.settled = {key: settled for key, settled in state.settled.items() if key in live}
    heads = {pull.place for pull in survey.pulls}
    state.shown = {place: status for place, status in state.shown.items() if place in heads}


def waiting(state: LocalCiState, now: float) -> Iterator[Target]:
    """The tip, new heads, heads whose base has moved, and then the commits behind the tip."""
    assert state.survey
    pulls = sorted(state.survey.pulls, key=lambda p: (is_known(state, p), -(p.number or 0)))
    for target in (Target(state.survey.tip), *pulls):
        settled = standing(state, target)
        if not settled or (settled.retry_at is not None and settled.retry_at <= now):
            yield target
    yield from map(Target, state.backlog)


def standing(state: LocalCiState, target: Target) -> Settled | None:
    """Its result, if that still holds."""
    survey, settled = state.survey, state.settled.get(target.key)
    assert survey
    now = (target.commit, survey.tip if target.number else None, steps_of(survey))
    return settled if settled and (settled.commit, settled.base, settled.steps) == now else None


def is_known(state: LocalCiState, target: Target) -> bool:
    """Whether this very commit has a result, on whichever base."""
    return target.key in state.settled and state.settled[target.key].commit == target.commit


def only_base_moved(state: LocalCiState, target: Target) -> bool:
    """Whether its head's own result still holds."""
    assert state.survey
    settled = state.settled.get(target.key)
    same = settled and (settled.commit, settled.steps) == (target.commit, steps_of(state.survey))
    return bool(settled and same and settled.retry_at is None)


def settle(
    state: LocalCiState,
    entry: Entry,
    result: StatusState,
    now: float,
    *,
    only_reported: bool = False,
) -> None:
    """What could not be checked is tried again a few times."""
    assert state.survey
    target, before = entry.target, standing(state, entry.target)
    tries = before.tries + 1 if before else 1
    retry_at = now + tries * _RETRY_SECONDS if result == "error" and tries < _MOST_TRIES else None
    facts = (target.commit, entry.base, steps_of(entry), result, entry.number)
    state.settled[target.key] = Settled(*facts, only_reported, tries, retry_at)
    if not target.number:
        state.gave_way = False
        state.backlog = [commit for commit in state.backlog if commit != target.commit]


def reopen(state: LocalCiState, wanted: Callable[[Settled], bool]) -> None:
    for key, settled in state.settled.items():
        if wanted(settled):
            state.settled[key] = replace(settled, retry_at=0)


def forget_base(state: LocalCiState, target: Target) -> None:
    """Its status on the host is gone, so it is due even if the base goes back to where it was."""
    if target.number and is_known(state, target):
        state.settled[target.key] = replace(state.settled[target.key], base=None)


def superseded(state: LocalCiState, entry: Entry) -> str:
    """Why this run is no longer wanted now, or nothing."""
    survey, target = state.survey, entry.target
    assert survey
    moved = f"{survey.branch} has moved on to {survey.tip[:8]}"
    if not target.number:
        # Were every run to give way, a busy branch would never get a result.
        behind = target.commit != survey.tip and not state.gave_way
        return moved if behind and survey.tip not in state.settled else ""
    if not (now := next((pull for pull in survey.pulls if pull.key == target.key), None)):
        return "the pull request is no longer one to check"
    if now.commit != target.commit:
        return f"the pull request has moved on to {now.commit[:8]}"
    return moved if entry.base != survey.tip else ""


def steps_of(source: Survey | Entry) -> str:
    """Another PATH is no reason to check everything again, so the environment is left out."""
    return replace(source.suite, environment="").key_for("")
