"""`dus notices`."""

import time
from argparse import Namespace
from collections.abc import Iterator

from duscode.cli.terminal import Line, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.bus.addresses import INBOX
from duscode.protocol.inbox import notices as board


def notices(options: Namespace) -> int:
    workspace = Workspace()
    posted = [each for each in board.notices(workspace.history) if options.all or not each.seen]
    offers = board.open_suggestions(workspace.history)
    if options.json:
        show_json({"notices": posted, "suggestions": offers})
        return 0
    lines = [line for each in posted for line in notice_lines(each)]
    lines += [line for offer in offers for line in ([], *suggestion_lines(offer.suggestion))]
    hint = "" if options.all else " `dus notices --all` lists those that you have seen."
    show(lines or [[f"There is no {'' if options.all else 'new '}notice.{hint}"]])
    if new := tuple(each.id for each in posted if not each.seen):
        workspace.deliver(INBOX, board.Seen(new))
    return 0


def notice_lines(posted: board.Posted) -> Iterator[Line]:
    when = time.strftime("%b %d %H:%M  ", time.localtime(posted.time))
    yield [(when, "dim"), posted.notice.text]
    if posted.notice.advice:
        yield [" " * len(when), (posted.notice.advice, "cyan")]


def suggestion_lines(suggestion: board.Suggestion) -> Iterator[Line]:
    yield [(f"Suggestion {suggestion.id}", "bold"), (f"  {suggestion.kind}", "dim")]
    yield [suggestion.text]
    yield from ((("  │ ", "dim"), line) for line in suggestion.detail.splitlines())
    for choice in suggestion.choices:
        yield [f"  dus answer {suggestion.id} {choice.id} ".ljust(33), choice.label]
