"""Each kind of finding, with what would help."""

import contextlib
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

from duscode.actors.inbox.self_review.week import Week, read_week
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.history import History, JournalError
from duscode.protocol.inbox.self_review import Friction, Kind, SelfReview
from duscode.protocol.wording import counted, listed

LONG_WAIT_SECONDS = 3600
REPEATS = 3

Found = Iterator[tuple[int, str, str]]
"""How often, what happened, and what would help."""


def review(
    user_state: str, since: float, until: float, on_project: Callable[[], None] = lambda: None
) -> SelfReview:
    """Only reads. A journal that cannot be read is named, and hinders no other."""
    result = SelfReview(since=since, until=until)
    for journal in sorted(Path(user_state).glob("projects/*/journal.sqlite")):
        on_project()
        try:
            with contextlib.closing(History(journal)) as history:
                week = read_week(history, since, until)
        except JournalError as error:
            result.unread.append(str(error))
            continue
        result.projects += 1
        result.blocked_steps += week.blocked_steps
        project = journal.parent.name.rpartition("-")[0]
        for kind, look in _LOOKS.items():
            result.findings += [Friction(kind, project, *found) for found in look(week)]
    return result


def _long_waits(week: Week) -> Found:
    waits = [(card.closed - card.opened, card.kind) for card in week.closed]
    waits += [(week.until - card.opened, card.kind) for card in week.still_open]
    if long := [wait for wait in waits if wait[0] >= LONG_WAIT_SECONDS]:
        seconds, kind = max(long)
        yield (
            len(long),
            f"{counted(len(long), 'card')} waited over an hour for you; the longest, of the kind "
            f"{kind}, for {seconds / 3600:.1f} hours.",
            "Have reminders sent where you will see them (`notify.urls`), and answer from anywhere "
            "with `dus web`."
            + (" `--mode auto` needs no approvals." if kind == "approval" else ""),
        )


def _repeated_approvals(week: Week) -> Found:
    allowed = Counter(c.rule for c in week.closed if c.rule and c.choice in ("allow", "run"))
    saved = {card.rule for card in week.closed if card.choice == "always"}
    for rule, count in allowed.most_common():
        if count >= REPEATS and rule not in saved:
            yield (
                count,
                f"You allowed the same step {count} times: {rule.rpartition(' ')[0]}",
                "Answer `always` the next time, and it is not asked in that project again.",
            )


def _stall_alarms(week: Week) -> Found:
    alarms = [e for e in week.events if e.topic in ("actor.quiet", "actor.stalled")]
    if tracks := _tracks([e for e in alarms if (e.run, e.track) in week.went_well]):
        yield (
            len(tracks),
            f"{counted(len(tracks), 'task')} set off the stall watch, and then ended well: "
            f"{listed(tracks)}.",
            "If such work is only slow, raise `stall.quietSeconds` and `stall.restartSeconds`, or "
            "have its command print its progress.",
        )


def _budget_stops(week: Week) -> Found:
    cards = [card for card in week.closed if card.kind == "budget"]
    fine = [card for card in cards if (card.run, card.track) in week.went_well]
    if fine:
        names = sorted({card.track or "" for card in fine})
        yield (
            len(fine),
            f"A budget stopped work that then ended well, {counted(len(fine), 'time')}: "
            f"{listed(names)}.",
            "Raise the cap that was met: `taskBudgetUsd`, `workers.perTaskUsd`, `lead.budgetUsd` "
            "or `dailyBudgetUsd`.",
        )


def _fallbacks_kept(week: Week) -> Found:
    last = {(e.run, e.track): e for e in week.events if e.topic.startswith("track.fallback")}
    if tracks := _tracks([event for event in last.values() if event.topic == "track.fallback"]):
        yield (
            len(tracks),
            f"{counted(len(tracks), 'task')} went to the fallback model and never came back: "
            f"{listed(tracks)}.",
            "Check the first model's key, credit and limits with `dus doctor --prove`, or make the "
            "fallback your `models.standard`.",
        )


def _long_sleeps(week: Week) -> Found:
    if sleeps := [event for event in week.events if event.topic == "track.slept"]:
        yield (
            len(sleeps),
            f"Agents held a worker through {counted(len(sleeps), 'long sleep')}: "
            f"{listed(_tracks(sleeps))}.",
            "Say in the request what is awaited, such as CI or a deploy, and how to look for it. "
            "The task is then parked, and the next one starts.",
        )


def _tracks(events: list[Event]) -> list[str]:
    """Their names, once for each run."""
    return [track for _, track in dict.fromkeys((e.run, e.track) for e in events) if track]


_LOOKS: dict[Kind, Callable[[Week], Found]] = {
    "long_wait": _long_waits,
    "repeated_approval": _repeated_approvals,
    "stall_alarm": _stall_alarms,
    "budget_stop": _budget_stops,
    "fallback_kept": _fallbacks_kept,
    "long_sleep": _long_sleeps,
}
