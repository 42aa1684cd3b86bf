"""The kernel's decisions that need no process: restarts, stalls, acknowledgements and wordings."""

import time

import pytest

from duscode.protocol.bus.children import ChildSpec
from duscode.protocol.bus.frames import Progress
from duscode.protocol.bus.startup import Startup
from duscode.protocol.waits import Wait
from duscode.supervisor.journal import Journal
from duscode.supervisor.mailbox import WINDOW, Mailbox
from duscode.supervisor.restarts import Record, Remedy, after_crash, restart_delay
from duscode.supervisor.stall_watch import Pace, StallWatch

SPEC = ChildSpec("worker", "module:Class", parent="runner")


def test_the_first_restart_is_immediate_and_later_ones_back_off_up_to_the_limit():
    record = Record(SPEC)
    steps = [(after_crash(record, at, held=1), restart_delay(record)) for at in range(6)]

    assert steps[:5] == [(Remedy.RESTART, delay) for delay in (0, 0.25, 0.5, 1, 2)]
    assert (steps[5][0], record.failed, record.restarts) == (Remedy.GIVE_UP, True, 5)


def test_crashes_far_apart_reach_the_limit_only_if_no_message_was_finished_between():
    idle, stuck = Record(SPEC), Record(SPEC)
    for hour in range(6):
        after_crash(idle, hour * 3600, held=0)
        after_crash(stuck, hour * 3600, held=1)

    assert (idle.failed, restart_delay(idle), stuck.failed) == (False, 0, True)


def test_with_no_parent_there_is_no_limit_and_the_delay_is_bounded():
    record = Record(ChildSpec("inbox", "module:Class"))

    assert {after_crash(record, 0, held=2) for _ in range(2000)} == {Remedy.RESTART}
    assert restart_delay(record) == 30


def paces(watch, start, end, **keys):
    """When each pace is first seen, with a tick every five seconds."""
    seen = {}
    for now in range(start + 5, end + 1, 5):
        seen.setdefault(watch.tick(now, 5, **{"frozen": False} | keys), now)
    return seen


def watching(wait=None, at=1000, spec=SPEC):
    watch = StallWatch(spec)
    watch.heard(at, Progress(wait=wait))
    return watch


def test_silence_is_quiet_at_five_minutes_and_a_stall_at_ten_and_never_sooner():
    assert paces(watching(), 1000, 2000) == {Pace.FINE: 1005, Pace.QUIET: 1300, Pace.STALLED: 1600}
    assert paces(watching(at=1004), 1000, 2000)[Pace.STALLED] == 1605


@pytest.mark.parametrize("what", ["card", "job", "slot", "rate_limit"])
def test_a_wait_explains_any_silence_but_that_of_a_stopped_process(what):
    assert set(paces(watching(Wait(what, "why")), 1000, 90_000)) == {Pace.WAITING}
    assert paces(watching(Wait(what, "why")), 1000, 2000, frozen=True)[Pace.STALLED] == 1600


def test_a_laptops_sleep_is_no_silence_and_moves_a_waits_deadline():
    job = Wait("job", "tests", deadline=2800)

    assert paces(watching(), 50_000, 51_000)[Pace.STALLED] == 50_600
    assert paces(watching(job), 1000, 4000)[Pace.STALLED] == 3395
    assert paces(watching(job), 50_000, 53_000)[Pace.STALLED] == 52_395


def test_a_slow_start_is_not_a_stall_under_a_short_limit():
    hasty = ChildSpec("worker", "module:Class", quiet_seconds=1, stall_seconds=2)

    assert paces(watching(spec=hasty), 1000, 2000, started=False)[Pace.STALLED] == 1060


def test_a_backlog_arrives_in_order_within_the_window_and_each_message_is_acknowledged_once(
    tmp_path,
):
    journal = Journal(tmp_path / "journal")
    mailbox, bodies, taken = Mailbox(journal, "a"), [b"%d" % n for n in range(WINDOW * 2 + 5)], []
    with journal.transaction():
        mailbox.add(bodies)
        while mail := mailbox.take():
            assert len(mail) <= WINDOW
            assert not mailbox.take()
            numbers = [number for number, _ in mail]
            assert not mailbox.acknowledge(numbers[:1] * 2)
            assert mailbox.acknowledge(numbers)
            assert not mailbox.acknowledge(numbers[:1])
            taken += [body for _, body in mail]

    assert (taken, journal.mail_counts()) == (bodies, {})


def test_a_start_says_updated_restarted_or_only_after_a_crash_stopped_unexpectedly():
    noon = time.mktime((2026, 5, 4, 12, 30, 0, 0, 0, -1))

    def after(ended, installed):
        return Startup.after(Startup("first", 1, ended), installed).sentence()

    assert {after(ended, 1) for ended in ("idle", "down")} == {"Duscode was restarted."}
    assert after("handover", noon) == "Duscode was updated at 2026-05-04 12:30."
    assert "stopped unexpectedly" in after("no", 1)
