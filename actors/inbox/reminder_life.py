"""A reminder's life: due, with the courier, perhaps tried again, and over, once on each channel."""

from collections.abc import Iterator

from duscode.actors.drivers.notifications.channels import channels_for
from duscode.actors.inbox import letters
from duscode.actors.inbox.notice_board import NoticeBoard
from duscode.protocol.bus.addresses import COURIER, INBOX
from duscode.protocol.bus.children import ChildSpec, Spawn
from duscode.protocol.inbox.cards import OPEN_CARDS, OpenCard
from duscode.protocol.inbox.notices import Notice
from duscode.protocol.inbox.reminders import (
    COURIER_SCOPE,
    REMINDERS,
    Letter,
    LookAtReminders,
    Posting,
    Reminder,
    RunOver,
    Send,
    Sent,
    ShareCounts,
)
from duscode.protocol.settings import Settings
from duscode.protocol.turn import Turn

ToReminders = LookAtReminders | RunOver | ShareCounts | Sent
RETRY_SECONDS = (10, 60, 300, 900)
_NEXT_LOOK = "next-reminder"
_SPARE_SECONDS = 600
_COURIER = ChildSpec(
    COURIER,
    "duscode.actors.inbox.courier:Courier",
    parent=INBOX,
    scope=COURIER_SCOPE,
    linger_seconds=2,
)


def due_at(reminder: Reminder, settings: Settings, earliest: float) -> float:
    """When it may go, at `earliest` or later."""
    notify = settings.notify
    due = max(reminder.since + notify.after_seconds * (reminder.kind == "card"), earliest)
    return notify.quiet.first_after(due) if notify.quiet and reminder.kind != "feedback" else due


class Reminders:
    """Every message ends with one look at all that is unsent, under the settings as they are."""

    def __init__(self, turn: Turn, settings: Settings, project: str) -> None:
        self._turn = turn
        self._settings = settings
        self._project = project

    def handle(self, message: ToReminders) -> None:
        now = self._turn.now
        match message:
            case RunOver(run):
                letter = letters.about_run(message, self._project)
                self._save(Reminder(f"{run}/{now}", "run", now, letter, run))
            case ShareCounts(text):
                letter = Letter("Duscode feedback", text, text)
                self._save(Reminder(f"feedback/{now}", "feedback", now, letter))
            case Sent():
                self._sent(message)
        looks = [due for reminder in self._current() for due in self._post(reminder)]
        self._look_again(min(looks, default=None))

    def _current(self) -> Iterator[Reminder]:
        """An open card has a reminder, and one that has closed has none."""
        turn = self._turn
        cards = {f"{e.card.id}/{e.card.opened}": e for e in turn.scan(OPEN_CARDS, OpenCard)}
        for reminder in turn.scan(REMINDERS, Reminder):
            if cards.pop(reminder.id, None) or reminder.kind != "card":
                yield reminder
            else:
                turn.save(REMINDERS + reminder.id, None)
        for name, entry in cards.items() if self._settings.notify.urls else ():
            letter = letters.about_card(entry, self._project)
            yield self._save(Reminder(name, "card", entry.card.opened, letter, entry.card.run))

    def _post(self, reminder: Reminder) -> Iterator[float]:
        """Hand the courier what is due, and yield the times of the rest."""
        turn, channels = self._turn, channels_for(reminder.kind, self._settings)
        for channel in channels:
            posting = reminder.postings.get(channel, Posting())
            if posting.state != "due":
                continue
            due = due_at(reminder, self._settings, max(posting.not_before, turn.now))
            if due > turn.now:
                yield due
                continue
            reminder.postings[channel] = Posting("with_courier", posting.tries + 1)
            turn.order(Spawn(_COURIER))
            turn.tell(COURIER, Send(reminder.id, channel, posting.tries + 1))
            self._save(reminder)
        states = [reminder.postings.get(channel, Posting()).state for channel in channels]
        if reminder.kind != "card" and all(state == "over" for state in states):
            turn.save(REMINDERS + reminder.id, None)

    def _sent(self, sent: Sent) -> None:
        turn, order = self._turn, sent.order
        reminder = turn.load(REMINDERS + order.reminder, Reminder)
        if not reminder or reminder.postings[order.channel] != Posting(
            "with_courier", order.number
        ):
            return
        posting = Posting("over", order.number)
        if sent.outcome == "skipped":
            posting = Posting("due", order.number - 1, turn.now + RETRY_SECONDS[0])
        elif sent.outcome == "failed" and order.number <= len(RETRY_SECONDS):
            posting = Posting("due", order.number, turn.now + RETRY_SECONDS[order.number - 1])
        else:
            self._report(reminder, sent)
        reminder.postings[order.channel] = posting
        self._save(reminder)

    def _report(self, reminder: Reminder, sent: Sent) -> None:
        order = sent.order
        channel = channels_for(reminder.kind, self._settings).get(order.channel)
        about = reminder.id.partition("/")[0]
        what = {
            "card": f"The reminder of card {about}",
            "run": f"The message about run {about}",
            "feedback": "The feedback",
        }[reminder.kind]
        where = channel.title if channel else order.channel
        if sent.outcome == "sent":
            self._turn.emit("reminder.sent", f"{what} went to {where}", reminder.run)
            return
        text = (
            f"{what} did not reach {where} in {order.number} tries: {sent.problem}."
            if sent.outcome == "failed"
            else f"{what} may not have reached {where}: {sent.problem}. It is not sent twice."
        )
        advice = "`dus doctor --notify` sends a test to each channel."
        key = f"{REMINDERS}{reminder.id}/{order.channel}"
        NoticeBoard(self._turn).handle(Notice(key, "reminder", text, advice, reminder.run))

    def _look_again(self, due: float | None) -> None:
        self._turn.keep_awake(_NEXT_LOOK, due and due + _SPARE_SECONDS)
        if due:
            look_by(self._turn, due)

    def _save(self, reminder: Reminder) -> Reminder:
        self._turn.save(REMINDERS + reminder.id, reminder)
        return reminder


def look_by(turn: Turn, due: float) -> None:
    """Set a timer, unless an earlier one is yet to come."""
    if not turn.now < (turn.load(_NEXT_LOOK, float) or 0) <= due:
        turn.save(_NEXT_LOOK, due)
        turn.tell_at(due, INBOX, LookAtReminders())
