"""Sorts a pull request's comments: those that Dus acts on, and those that it only lists."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from duscode.actors.drivers.hosts.host_text import markers_in, name_for
from duscode.actors.shipper.clerk.desk import Desk
from duscode.protocol.shipping.hosting import Approvals, Comment, User
from duscode.protocol.shipping.steps import Thread
from duscode.protocol.wording import one_line

_LONGEST_COMMENT = 8000
_MOST_IN_A_THREAD = 10
_MOST_AT_ONCE = 50


def answer_name(comment: str) -> str:
    """Names the marker by which a reply says that it answers this comment."""
    return name_for("answers", comment)


def answered(desk: Desk, comments: Sequence[Comment]) -> set[str]:
    """Only a marker that this login wrote counts, so no one else can silence a reviewer."""
    me = desk.host.me().id if comments else ""
    return {name for each in comments if each.author.id == me for name in markers_in(each.body)}


def sort(
    desk: Desk, comments: Sequence[Comment], approvals: Approvals
) -> tuple[tuple[Thread, ...], tuple[str, ...]]:
    """Dus shares the owner's login, so it knows its own comments by their markers."""
    done = answered(desk, comments)
    heeded: dict[str, list[Comment]] = defaultdict(list)
    waiting: dict[str, list[Comment]] = defaultdict(list)
    unheeded = []
    for each in comments:
        if each.resolved or not each.body.strip():
            continue
        # What is said with an approval asks for nothing before the merge.
        praise = each.kind == "review" and each.author.login in approvals.approved_by
        if praise or not _is_trusted(desk, each.author):
            said = one_line(desk.mask(each.body))
            unheeded.append(f"{each.author.login}: {said} {each.url}".strip())
            continue
        heeded[each.thread].append(each)
        if not (markers_in(each.body) or answer_name(each.id) in done):
            waiting[each.thread].append(each)
    first = list(waiting.items())[:_MOST_AT_ONCE]
    threads = (_thread(desk, heeded[name], unanswered) for name, unanswered in first)
    return tuple(threads), tuple(unheeded[-_MOST_AT_ONCE:])


def _is_trusted(desk: Desk, author: User) -> bool:
    trusted = {login.lower() for login in desk.terms.settings.shipping.trusted_reviewers}
    # On Bitbucket anyone can take any name.
    name = author.id if desk.host.kind == "bitbucket" else author.login
    if not author.id or name.lower() in trusted:
        return bool(author.id)
    return not author.bot and (author.id == desk.host.me().id or desk.host.can_write(author))


def _thread(desk: Desk, all_of_it: list[Comment], unanswered: list[Comment]) -> Thread:
    last = unanswered[-1]
    where = f"On {last.path}{f', line {last.line}' if last.line else ''}:\n" if last.path else ""
    said = all_of_it[: all_of_it.index(last) + 1][-_MOST_IN_A_THREAD:]
    text = "\n\n".join(f"{c.author.login}: {desk.mask(c.body)[:_LONGEST_COMMENT]}" for c in said)
    body = desk.mask(last.body)[:_LONGEST_COMMENT]
    return Thread(replace(last, body=body), tuple(each.id for each in unanswered), where + text)
