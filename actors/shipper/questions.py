"""The wording of the shipper's cards. Each key says what would make it another question."""

from collections.abc import Sequence

from duscode.actors.shipper.moves import Moves
from duscode.protocol.findings import GuardFinding
from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.shipping.hosting import Job
from duscode.protocol.shipping.shipment import LOGIN_CARD
from duscode.protocol.shipping.steps import Diagnosis, Gathered, Thread, Trouble
from duscode.protocol.shipping.verification import Subject, Verification
from duscode.protocol.wording import counted, finding_lines, listed, secret_summary

NOT_NOW = Choice("not_now", "Not now; `dus ship` carries on from here")
RETRY = Choice("retry", "I have fixed it; try again")
RESTART_IT = "See that the service which posted it is up, and start its build again."
_FIX = Choice("fix", "Dus fixes it; add text to steer it")
_OUTSIDE = Choice(
    "outside",
    "Run the hooks outside the sandbox, this once; the change's code can then act as you",
)
_BY_HAND = "No model is set up to fix it (`dus setup`). Commit a fix, and run `dus ship` again."
_KINDS = {
    "login": LOGIN_CARD,
    "host_down": "host_down",
    "unsure": "host_down",
    "push": "push_rejected",
    "hook": "hook_failed",
    "message": "hook_failed",
}


def trouble(found: Trouble) -> Question:
    kind, first = _KINDS.get(found.kind, "ship_failed"), RETRY
    if kind == "host_down":
        first = Choice("retry", "Try now; Dus also keeps trying by itself")
    elif found.kind == "message":
        first = Choice("retry", "Try again; add text to use it as the message")
    key = kind if kind == "host_down" else f"{kind}/{found.problem}"
    question = f"{found.problem.rstrip('.')}. Nothing is lost."
    outline = f"Shipping cannot go on ({kind.replace('_', ' ')}). Nothing is lost."
    choices = (first, *([_OUTSIDE] if found.confined else []), NOT_NOW)
    return Question(key, kind, question, choices, found.detail, outline=outline)


def other_changes(found: Gathered) -> Question:
    leave, commit = Choice("leave", "Leave them out"), Choice("commit", "Commit and ship them too")
    return Question(
        f"others/{found.others}",
        "other_changes",
        f"You have uncommitted changes in {counted(len(found.others), 'file')}. Ship them too?",
        (leave, commit, NOT_NOW),
        "\n".join(found.others),
    )


def guard(findings: Sequence[GuardFinding]) -> Question:
    rule, paths = findings[0].rule, listed(list(dict.fromkeys(found.path for found in findings)))
    what, allow = {
        "secret": (secret_summary(findings), "It is no real secret; ship it"),
        "weakened_check": ("weakens a check", "Allow it, not Verified"),
        "conflict_marker": ("holds conflict markers", ""),
    }[rule]
    back = Choice("send_back", "Do not ship it; I will take that out")
    choices = (back, Choice("allow", allow)) if allow else (back,)
    lines = finding_lines(findings)
    return Question(f"guard/{lines}", rule, f"The change {what}, in {paths}.", choices, lines)


def out_of_step(moves: Moves) -> Question:
    sight, branch = moves.sight, moves.run.branch
    assert sight.remote
    key = f"out-of-step/{sight.local.head.commit}/{sight.remote.head.commit}"
    if sight.standing == "ahead":
        question = f"{branch} has commits here that you have not shipped. Dus's next push would "
        push = Choice("push", "Ship them")
        return Question(key, "unshipped", f"{question}send them too.", (push, NOT_NOW))
    return Question(
        key,
        "push_rejected",
        f"{branch} has commits on the host that it lacks here, and Dus never forces a push. "
        f"Bring them in, as with `git pull --no-rebase origin {branch}`. Nothing is lost.",
        (Choice("merge", "Dus merges them in"), RETRY, NOT_NOW),
    )


def behind(moves: Moves, subject: Subject, setback: str) -> Question:
    base = moves.sight.base_branch
    how = f"On {moves.run.branch}, run `git pull --no-rebase origin {base}`, mend it and commit."
    no_model = "" if moves.terms.models else " With a model (`dus setup`), Dus does this itself."
    return Question(
        f"behind/{subject.commits}",
        "conflict",
        f"{base} must be merged into the pull request, and that did not work: "
        f"{setback.rstrip('.')}. {how}{no_model}",
        (RETRY, NOT_NOW),
        outline=f"{base} must be merged into the pull request, and that did not work.",
    )


def comments(threads: Sequence[Thread]) -> Question:
    return Question(
        f"comments/{[thread.ids for thread in threads]}",
        "review_comments",
        f"The review has {counted(len(threads), 'open comment')}, and no model is set up to apply "
        "or answer them (`dus setup`). Answer on the host; `dus ship` pushes any new commits.",
        (Choice("proceed", "I have dealt with them; go on"), NOT_NOW),
        "\n\n".join(f"{thread.text}\n{thread.last.url}".strip() for thread in threads),
    )


def ci_failed(moves: Moves, names: str, found: Sequence[Diagnosis], remark: str) -> Question:
    is_certain = moves.shipment.ci.cannot_rerun or moves.shipment.nudged
    how = "by an empty commit" + ("" if is_certain else " if the host has no other way")
    cost = "; that may void the approvals" if moves.sight.approvals.approved_by else ""
    rerun = Choice("rerun", f"Run the failed jobs again, {how}{cost}")
    choices: tuple[Choice, ...] = (_FIX, rerun, NOT_NOW) if moves.terms.models else (NOT_NOW, rerun)
    advice = "" if moves.terms.models else _BY_HAND
    if all(each.kind == "preexisting" for each in found):
        advice = f"Once {moves.sight.base_branch} is mended, merge it in and run `dus ship`."
        choices = (NOT_NOW, *(choice for choice in choices if choice is not NOT_NOW))
    opening = f"{names} failed on pull request {moves.shipment.number}: {found[0].reason}."
    return Question(
        f"ci/{[each.job.id for each in found]}/{remark}",
        "ci_failed",
        " ".join(filter(None, (opening, remark, advice))),
        choices,
        "\n\n".join(f"{each.job.name} {each.job.url}\n{each.excerpt}".strip() for each in found),
        outline=f"{names} failed on pull request {moves.shipment.number}.",
    )


def still_pending(moves: Moves, jobs: Sequence[Job]) -> Question:
    shipment, names = moves.shipment, listed([job.name for job in jobs])
    said = (f"{job.name}: {job.words or 'pending'} {job.url or shipment.url}" for job in jobs)
    slow = "If it is only slow, raise `shipping.queuedTooLongSeconds`."
    give_up = Choice("give_up", "Go on without its verdict; a required check still bars the merge")
    return Question(
        f"pending/{[job.id for job in jobs]}",
        "ci_outage",
        f"Pull request {shipment.number} still waits for {names}, with no news. The host cannot "
        "tell whether an outside service is at work.",
        (Choice("wait", "Keep waiting"), give_up, NOT_NOW),
        "\n".join([*said, f"{RESTART_IT} {slow}"]),
    )


def checks_failed(moves: Moves, done: Verification, reason: str, detail: str) -> Question:
    again = Choice("retry", "Check it again")
    question = f"Pull request {moves.shipment.number} fails Dus's own checks: {reason}."
    if moves.terms.models:
        choices: tuple[Choice, ...] = (_FIX, again, NOT_NOW)
    else:
        question, choices = f"{question} {_BY_HAND}", (NOT_NOW, again)
    return Question(f"checks/{done.ticket}", "checks_failed", question, choices, detail)


def no_method(chosen: str | None, allowed: Sequence[str]) -> Question:
    problem = f"`shipping.method` is `{chosen}`, and this" if chosen else "This"
    question = f"{problem} repository allows {listed(allowed) or 'no merge method that Dus knows'}."
    advice = "Change the setting with `dus config`, or merge it on the host."
    return Question(f"method/{chosen}", "unable_to_run", f"{question} {advice}", (RETRY, NOT_NOW))


def not_for_dus(moves: Moves, unmet: Sequence[str]) -> Question:
    shipment = moves.shipment
    queue = f"{moves.sight.base_branch} takes merges only through its merge queue. Add it there"
    why = f"{listed(unmet)}. Have it merged on the host" if unmet else queue
    return Question(
        f"elsewhere/{why}",
        "cannot_merge" if unmet else "merge_queue",
        f"Pull request {shipment.number} is green, but Dus does not merge it: {why}.",
        (Choice("wait", "Wait for that, and then confirm the merge"), NOT_NOW),
        shipment.url,
    )
