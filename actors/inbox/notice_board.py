"""Keeps notices until they are old, and suggestions until they are answered."""

from duscode.protocol.inbox.cards import Answer
from duscode.protocol.inbox.notices import (
    MOST_KEPT,
    NOTICES,
    SUGGESTIONS,
    Lapsed,
    Notice,
    Offered,
    Posted,
    Seen,
    Suggestion,
    Taken,
    TakeUp,
    id_of,
)
from duscode.protocol.turn import Turn

ToNoticeBoard = Notice | Suggestion | TakeUp | Lapsed | Seen


class NoticeBoard:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def handle(self, message: ToNoticeBoard) -> None:
        match message:
            case Notice():
                self._post(message)
            case Suggestion():
                self._offer(message)
            case TakeUp(answer):
                self._take_up(answer)
            case Lapsed(name):
                self._withdraw(name)
            case Seen(ids):
                for name in ids:
                    if posted := self._turn.load(NOTICES + name, Posted):
                        posted.seen = True
                        self._turn.save(NOTICES + name, posted)

    def _post(self, notice: Notice) -> None:
        turn, name = self._turn, id_of(notice.key)
        if turn.load(NOTICES + name, Posted):
            return
        self._make_room(NOTICES, [(not p.seen, p.time, p.id) for p in turn.scan(NOTICES, Posted)])
        turn.save(NOTICES + name, Posted(name, turn.now, notice))
        turn.emit("notice.posted", notice.text, notice.run)

    def _offer(self, suggestion: Suggestion) -> None:
        turn, name = self._turn, suggestion.id
        if turn.load(SUGGESTIONS + name, Offered):
            return
        kept = turn.scan(SUGGESTIONS, Offered)
        self._make_room(SUGGESTIONS, [(not each.answer, each.time, each.id) for each in kept])
        turn.save(SUGGESTIONS + name, Offered(name, turn.now, suggestion))
        turn.emit("suggestion.offered", f"Suggestion {name}: {suggestion.text}", suggestion.run)

    def _take_up(self, answer: Answer) -> None:
        turn = self._turn
        offer = turn.load(SUGGESTIONS + answer.card, Offered)
        if not offer or offer.answer:
            return
        suggestion = offer.suggestion
        if answer.choice in [choice.id for choice in suggestion.choices]:
            offer.answer = answer
            turn.save(SUGGESTIONS + offer.id, offer)
            turn.tell(suggestion.reply_to, Taken(suggestion, answer))
            text = f"Suggestion {offer.id}: {answer.choice}"
            turn.emit("suggestion.answered", text, suggestion.run)

    def _withdraw(self, name: str) -> None:
        offer = self._turn.load(SUGGESTIONS + name, Offered)
        if offer and not offer.answer:
            self._turn.save(SUGGESTIONS + name, None)
            text = f"Suggestion {name} needs no answer any more"
            self._turn.emit("suggestion.withdrawn", text, offer.suggestion.run)

    def _make_room(self, prefix: str, ranks: list[tuple[bool, float, str]]) -> None:
        for *_, name in sorted(ranks, reverse=True)[MOST_KEPT - 1 :]:
            self._turn.save(prefix + name, None)
