"""The card that asks to merge one exact head into one exact base."""

from duscode.actors.guards.merge_decision import Case, decide
from duscode.actors.shipper import proof
from duscode.actors.shipper.moves import Moves
from duscode.actors.shipper.questions import NOT_NOW
from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.shipping.hosting import MergeMethod, hosted_jobs
from duscode.protocol.shipping.steps import Clearance
from duscode.protocol.wording import check_line, listed

_HOW: dict[MergeMethod, tuple[str, str]] = {
    "merge": ("with a merge commit", "git revert -m 1 MERGE"),
    "rebase_merge": ("by a rebase and a merge commit", "git revert -m 1 MERGE"),
    "squash": ("as one squashed commit", "git revert MERGE"),
    "rebase": ("by a rebase", "git revert {base}..MERGE"),
    "fast_forward": ("by a fast-forward", "git revert {base}..MERGE"),
}
_ALWAYS = Choice("always", "Merge, and let Dus merge green PRs here")


def merge_card(moves: Moves, case: Case, clearance: Clearance, method: MergeMethod) -> Question:
    sight, pull = case.sight, case.sight.pull
    assert pull
    how, undo = _HOW[method]
    head, base, command = clearance.head, clearance.base, sight.merge_command
    doubts = proof.doubts(moves, (clearance.of_head, clearance.of_merge))
    hosted = hosted_jobs(sight.jobs)
    lines = [
        f"{pull.title}\n{pull.url}",
        *(f"CI: {job.name}: {job.outage.words if job.outage else job.state}" for job in hosted),
        *(f"Head: {check_line(each)}" for each in clearance.of_head.result.outcomes),
        *(f"Merge result: {check_line(each)}" for each in clearance.of_merge.result.outcomes),
        (known := clearance.of_merge.known_failures) and f"Already failing: {listed(known)}",
        (altered := sight.remote and sight.remote.altered)
        and f"It changes what the checks run: {listed(altered, 10)}",
        f"Approved by: {listed(sight.approvals.approved_by, 10) or 'no one'}",
        *(f"Not acted on: {line}" for line in sight.unheeded[-10:]),
        not sight.guards_head
        and "This host cannot hold a merge to one head. Dus reads the head just before it.",
        command and f"The project's own merge command: {command}",
        f"To undo it, on a new branch: {undo.format(base=base[:10])} (the report names MERGE)",
    ]
    choices = [
        Choice("merge", f"Merge it {how}"),
        *([_ALWAYS] if sight.host != "github" else []),
        NOT_NOW,
    ]
    if command:
        choices.insert(-1, Choice("command", f"Run `{command}`, with your login and no sandbox"))
    reason = decide(case).reason
    verdict = f"It is not Verified: {'; '.join(doubts)}." if doubts else "It is Verified."
    if opposed := sight.approvals.changes_requested_by:
        verdict += f" But {listed(opposed)} asked for changes, and has not approved since."
    into = f"{sight.base_branch}@{base}"
    return Question(
        f"merge/{pull.number}/{head}/{into}/{method}/{reason}/{command}/{opposed}",
        "merge",
        f"Merge pull request {pull.number} ({head[:8]}) into {sight.base_branch} ({base[:8]}), "
        f"{how}? {_moved(moves, clearance)}{reason[0].upper()}{reason[1:]}. {verdict}",
        tuple(choices),
        "\n".join(line for line in lines if line),
    )


def _moved(moves: Moves, clearance: Clearance) -> str:
    """Why the owner is asked once more."""
    now = (clearance.head, clearance.base)
    sides = zip(
        ("its head", moves.sight.base_branch), moves.shipment.offered or now, now, strict=True
    )
    moved = [f"{name} has moved from {old[:8]}" for name, old, new in sides if old != new]
    return f"Since the last card, {' and '.join(moved)}. " if moved else ""
