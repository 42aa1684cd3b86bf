"""Polls every watched pull request on one timer, and stirs a shipper when its own has changed.

It calls no model and decides nothing: the shipper then reads the host for itself.
"""

from collections.abc import Callable

from duscode.actors.drivers.git.remotes import Remote
from duscode.actors.drivers.hosts.host import Host, HostDown, RateLimited
from duscode.protocol.errors import DuscodeError
from duscode.protocol.runs import Run, run_key, terms_key
from duscode.protocol.shipping import shipment as s
from duscode.protocol.shipping.hosting import PullRequest
from duscode.protocol.terms import Terms
from duscode.protocol.turn import Turn

ToWatcher = s.Watch | s.Poll
_REPAIR_SECONDS, _REPAIR_POLLS = 1800, 30
"""A change of rules shows in no fingerprint, so a shipper looks again after the longer of these."""
_AWAKE_MARGIN_SECONDS = 120
_FEW = 4


class Watcher:
    def __init__(self, turn: Turn, host_for: Callable[[Terms], Host]) -> None:
        self._turn = turn
        self._host_for = host_for
        self._watches = turn.load(s.CI_WATCHER, s.Watches) or s.Watches()

    def handle(self, message: ToWatcher) -> None:
        turn, watches = self._turn, self._watches
        turn.save(s.CI_WATCHER, watches)
        if isinstance(message, s.Watch):
            before = watches.by_run.get(message.run)
            activity = before.activity if before else None
            watches.by_run[message.run] = s.Watched(message, turn.now, turn.now, activity)
            if watches.due is None:
                self._poll_at(turn.now + message.seconds)
        elif message.due == watches.due:
            watches.due = None
            self._round()
        # A pull request whose card is open waits for the owner, which keeps no supervisor up.
        awake = watches.due and any(each.watch.awake for each in watches.by_run.values())
        turn.keep_awake(s.CI_WATCHER, (watches.due or 0) + _AWAKE_MARGIN_SECONDS if awake else None)

    def _round(self) -> None:
        turn, watches = self._turn, self._watches
        runs = {name: turn.load(run_key(name), Run) for name in watches.by_run}
        left = [name for name, run in runs.items() if run and run.ship and not run.stopped]
        watches.by_run = {name: watches.by_run[name] for name in left}
        if not (left and (terms := turn.load(terms_key(left[-1]), Terms))):
            return
        chosen = terms.settings.shipping.poll_seconds
        pause = watches.by_run[left[-1]].watch.seconds
        try:
            host = self._host_for(terms)
            pause = chosen or host.poll_seconds(len(left))
            self._poll(
                host, Remote(terms.places, host), pause, 0 if chosen else s.MERGE_QUEUE_SECONDS
            )
        except RateLimited as limit:
            pause = max(pause, limit.until - turn.now)
        except DuscodeError as error:
            for name in left:
                self._stir(name, "news" if isinstance(error, HostDown) else "blind")
            pause = max(pause, min(pause * 4, s.MERGE_QUEUE_SECONDS))
        self._poll_at(turn.now + pause)

    def _poll(self, host: Host, remote: Remote, pause: float, slow_pause: float) -> None:
        now = self._turn.now
        watched = self._watches.by_run.values()
        due = [each for each in watched if now - each.polled >= slow_pause * each.watch.slowly]
        pulls = _read(host, [each.watch for each in due])
        bases = {pull.base_branch for pull in pulls}
        tips = remote.tips(remote.target, bases) if bases else {}
        for each, pull in zip(due, pulls, strict=True):
            seen = ""
            if pull.state == "open":
                jobs, comments = host.jobs(pull.head, pull), host.comments(pull)
                seen = s.fingerprint(pull, tips.get(pull.base_branch), jobs, comments)
            # A stamp in whole seconds can hide a second change, so a new one is looked at twice.
            restamped = each.activity not in (None, pull.activity)
            changed = seen != each.watch.fingerprint
            if (green := each.watch.green) and not changed:
                approvals = green.approvals if len(due) > _FEW else host.approvals(pull)
                changed = green != s.Green(pull.readiness, pull.queued, approvals)
            overdue = now - each.since >= max(_REPAIR_SECONDS, _REPAIR_POLLS * pause)
            each.polled = now
            if not changed or each.activity is None:
                each.activity = pull.activity
            if changed or restamped or overdue:
                each.since = now
                self._stir(each.watch.run, "news")

    def _poll_at(self, due: float) -> None:
        self._watches.due = due
        self._turn.tell_at(due, s.CI_WATCHER, s.Poll(due))

    def _stir(self, run: str, why: s.Why) -> None:
        self._turn.tell(s.shipper_of(run), s.Stir(run, why))


def _read(host: Host, watches: list[s.Watch]) -> list[PullRequest]:
    """Where many wait for CI, one list serves them all."""
    waiting = {watch.number for watch in watches if not watch.green}
    many = len(waiting) > _FEW
    pulls = host.open_pull_requests(host.repository().default_branch) if many else []
    listed = {pull.number: pull for pull in pulls if pull.number in waiting}
    return [listed.get(watch.number) or host.pull_request(watch.number) for watch in watches]
