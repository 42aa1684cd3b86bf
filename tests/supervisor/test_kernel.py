"""A real supervisor with toy actors: delivery, restarts, stalls, bad input and its own end."""

import contextlib
import os
import resource
import signal
import sqlite3
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest
import zmq

from duscode.protocol.bus import launching
from duscode.protocol.bus.children import Revive, Revoke
from duscode.protocol.bus.client import Client, SupervisorGone
from duscode.protocol.bus.events import Event
from duscode.protocol.bus.frames import AWAKE, WHEN_IDLE, Commit, Prune, Warm
from duscode.protocol.bus.monitor import Monitor
from duscode.supervisor.incarnation import birth_of, end_leftover
from tests.support.bus import Bus
from tests.support.story import until

HASTY = {"quiet_seconds": 0.5, "stall_seconds": 1.5}


@pytest.fixture
def bus(tmp_path):
    with Bus(tmp_path) as bus:
        bus.spawn("toy", parent="inbox")
        yield bus


def kill_supervisor(bus):
    os.kill(bus.pid, signal.SIGKILL)
    until(lambda: not launching.is_running(bus.places), "the lock")


def is_gone(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


def outlast_the_limit(bus):
    """Another actor's stall proves that the limit has passed, in the watch's own time."""
    bus.spawn("clock", **HASTY)
    bus.do("clock", "hang")
    bus.texts("said", 1)


@pytest.mark.parametrize("fork", [True, False])
def test_each_message_takes_effect_once_whatever_is_killed(tmp_path, fork):
    with Bus(tmp_path, fork=fork) as bus:
        bus.spawn("toy")
        for victim in ("toy", "supervisor", "fork_server:plain" if fork else "toy", "toy"):
            bus.do("toy", "say")
            bus.state("toy", "idle")
            pid = bus.process(victim).pid
            bus.client.request(Commit(mail=[("toy", b'{"type":"Do","what":"count"}')] * 300))
            os.kill(pid, signal.SIGKILL)
            until(lambda: is_gone(pid))  # noqa: B023
            bus.start()
        bus.state("toy", "idle")

        assert bus.texts("counted", 1200) == [str(number + 1) for number in range(1200)]
        assert any(p.kind == "fork_server" for p in bus.client.ping().processes) == fork


def test_the_restart_limit_holds_across_a_supervisors_death_and_the_rest_runs_on(bus):
    bus.spawn("sick", parent="inbox", intensity=3, period=3600)
    bus.do("sick", "crash", "no such luck")
    bus.texts("actor.restarted", 2)
    kill_supervisor(bus)
    bus.start()

    assert bus.texts("told.ActorFailed", 1) == ["sick: RuntimeError: no such luck"]
    assert (bus.state("sick", "failed").restarts, len(bus.texts("actor.restarted"))) == (3, 3)
    bus.do("toy", "say", "alive")
    assert bus.texts("said", 1) == ["alive"]
    bus.client.request(Commit(orders=[Revive("sick")]))
    bus.texts("actor.restarted", 4)


def test_a_poison_message_is_set_aside_and_those_around_it_are_handled(bus):
    bus.spawn("shared", parent="inbox", set_aside=True)
    bodies = [b'{"type":"Do","what":"%s"}' % what for what in (b"count", b"crash", b"count")]
    bus.client.request(Commit(mail=[("shared", body) for body in bodies]))

    assert bus.texts("counted", 2) == ["1", "2"]
    assert "keeps crashing" in bus.texts("told.SetAside", 1)[0]
    assert not bus.texts("said")


def test_malformed_messages_and_frames_are_reported_and_harm_nothing(bus):
    bodies = (b"\xff{", b'{"type":"Do","what":7}', b'{"type":"Unknown"}')
    bus.client.request(Commit(mail=[("toy", body) for body in bodies] + [("nobody", b"{}")]))
    with zmq.Context.instance().socket(zmq.DEALER) as raw:
        raw.connect(launching.bus_address(bus.places))
        for parts in ([b""], [b"\xc1"], [b"a", b"b", b"c"], [b"\x81\xa4type\xa3Odd"]):
            raw.send_multipart(parts)
        assert len(bus.texts("bus.malformed", 4)) == 4
    assert all("malformed" in text for text in bus.texts("told.SetAside", 3))
    assert bus.process("toy").restarts == 0

    bus.do("toy", "garble")
    assert bus.texts("said", 1) == ["mended"]
    assert "malformed frame" in bus.texts("actor.restarted")[0]
    assert bus.client.ping().pid == bus.pid


def test_a_second_acknowledgement_is_dropped_with_all_that_it_carries(bus):
    first = bus.do("toy", "say", "once").last_mail
    bus.state("toy", "idle")
    bus.do("toy", "acknowledge_twice", first)
    bus.state("toy", "idle")
    bus.do("toy", "count")

    assert (bus.texts("counted", 1), bus.texts("said")) == (["1"], ["once"])


def test_a_timer_outlives_the_supervisor(bus):
    bus.client.request(Commit(timers=[(time.time() + 1, "toy", b'{"type":"Do","what":"count"}')]))
    kill_supervisor(bus)
    bus.start()

    assert bus.texts("counted", 1) == ["1"]


def test_a_silent_actor_is_quiet_then_restarted_with_its_stack_kept(bus):
    bus.spawn("slow", **HASTY)
    bus.do("slow", "hang")

    assert bus.texts("said", 1) == ["resumed"]
    topics = [event.topic for event in bus.events("actor.")]
    assert topics[:3] == ["actor.quiet", "actor.stalled", "actor.restarted"]
    assert "in do_hang" in bus.log()


def test_a_wait_is_no_stall_until_its_process_is_stopped_and_then_it_is_one(bus):
    bus.spawn("patient", **HASTY)
    bus.do("patient", "wait", bus.folder / "go")
    waiting = bus.state("patient", "waiting")
    outlast_the_limit(bus)
    assert (bus.process("patient").pid, waiting.wait.why) == (waiting.pid, "a file")

    os.kill(waiting.pid, signal.SIGSTOP)
    until(lambda: bus.process("patient").pid not in (None, waiting.pid), "a new process")
    assert is_gone(waiting.pid)
    (bus.folder / "go").touch()
    assert (bus.texts("said", 2)[-1], bus.process("patient").restarts) == ("waited", 1)


def test_suspending_everything_past_the_limit_restarts_nothing(bus):
    bus.spawn("busy", quiet_seconds=0.4, stall_seconds=3)
    bus.do("busy", "work", bus.folder / "go")
    until(lambda: bus.process("busy").action == "working")
    pids = [process.pid for process in bus.client.ping().processes]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    time.sleep(3.3)  # The suspension itself.
    os.kill(bus.pid, signal.SIGCONT)
    bus.client.ping()
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    (bus.folder / "go").touch()

    assert (bus.texts("said", 1), bus.texts("actor.stalled")) == (["worked"], [])


def test_a_scope_runs_only_while_its_environment_is_lent_and_keys_stay_out_of_children(bus):
    bus.spawn("scoped", scope="run")
    bus.do("scoped", "describe", "MY_API_KEY")
    assert bus.process("scoped") is None
    bus.client.lend("run", {"MY_API_KEY": "made-up", "LARGE": "x" * 2**20})
    assert bus.texts("said", 1) == ["made-up None"]

    pid = bus.process("scoped").pid
    assert bus.client.request(Commit(orders=[Revoke("run")])).lent == []
    until(lambda: is_gone(pid))


def test_an_actor_with_no_mail_ends_after_lingering_and_returns_with_the_next(bus):
    bus.spawn("large", linger_seconds=0.1, quiet_seconds=0.4)
    for count in (1, 2):
        bus.do("large", "count")
        assert bus.texts("counted", count)[-1] == str(count)
        until(lambda: not bus.process("large"), "its end")

    assert not bus.events("actor.restarted")


def test_no_actor_outlives_a_killed_supervisor_not_even_a_stopped_one(bus):
    for name in ("toy", "inbox"):
        bus.do(name, "say")
    running, stopped = (bus.state(name, "idle").pid for name in ("toy", "inbox"))
    server = bus.process("fork_server:plain").pid
    os.kill(stopped, signal.SIGSTOP)
    kill_supervisor(bus)
    until(lambda: is_gone(running) and is_gone(server))
    bus.start()
    until(lambda: is_gone(stopped))


def test_a_stranger_with_a_recorded_pid_and_start_time_is_not_signalled():
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as stranger:
        end_leftover(stranger.pid, birth_of(stranger.pid), "cat")

    assert stranger.returncode == 0


def test_a_request_that_a_supervisor_took_to_its_grave_reaches_the_next(bus):
    os.kill(bus.pid, signal.SIGSTOP)
    with ThreadPoolExecutor() as pool:
        answer = pool.submit(bus.client.ping)
        kill_supervisor(bus)
        with contextlib.closing(Client(bus.places)) as other:
            pid = other.start(bus.boot).pid
        with contextlib.suppress(SupervisorGone):
            assert answer.result().pid == pid
        assert not getattr(answer.exception(), "is_frozen", False)


def test_many_starts_at_once_give_one_supervisor_and_its_end_leaves_no_folder(tmp_path):
    bus, together = Bus(tmp_path), threading.Barrier(6)

    def start(_):
        with contextlib.closing(Client(bus.places)) as client:
            together.wait()
            return client.start(bus.boot).pid

    for _ in range(2):
        with ThreadPoolExecutor(6) as pool:
            assert len(set(pool.map(start, range(6)))) == 1
        bus.client.shut_down()
        assert not bus.places.runtime.exists()
    assert bus.texts("supervisor.started") == ["Duscode started.", "Duscode was restarted."]


def test_work_keeps_a_supervisor_and_with_none_it_exits(tmp_path):
    with Bus(tmp_path, idle_seconds=0.3) as bus:
        bus.client.close()
        until(lambda: not bus.places.runtime.exists(), "the idle exit")
        assert bus.texts("supervisor.stopped")[-1] == "Stopped: idle."

        def give_work():
            with contextlib.suppress(SupervisorGone):
                bus.start()
                return bus.do("inbox", "wait", tmp_path / "go")

        pid = until(give_work).pid
        time.sleep(1)  # Three times the limit.
        assert bus.client.ping().pid == pid
        (tmp_path / "go").touch()
        until(lambda: is_gone(pid), "the idle exit")


def test_a_supervisor_that_is_kept_awake_exits_only_after_that_time(tmp_path):
    with Bus(tmp_path, idle_seconds=0.3) as bus:

        def keep_awake():
            with contextlib.suppress(SupervisorGone):
                bus.start()
                due = time.time() + 1
                return due, bus.client.request(Commit(states={AWAKE + "x": b"%f" % due})).pid

        due, pid = until(keep_awake)
        until(lambda: is_gone(pid), "the idle exit")
        assert time.time() > due


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_a_full_disk_is_explained_and_loses_nothing_that_was_committed(bus):
    bus.do("toy", "count")
    bus.texts("counted", 1)
    actor = bus.process("toy").pid
    resource.prlimit(bus.pid, resource.RLIMIT_FSIZE, (2**18, 2**18))
    with pytest.raises(SupervisorGone, match="If the disk is full, free some space"):
        bus.do("toy", "count", "x" * 2**20)
    assert is_gone(actor)
    bus.start()
    bus.do("toy", "count")

    assert bus.texts("counted", 2) == ["1", "2"]


def test_a_newer_or_damaged_journal_is_refused_and_left_as_it_is(bus):
    bus.client.shut_down()
    with contextlib.closing(sqlite3.connect(bus.places.journal)) as journal:
        journal.execute("PRAGMA user_version = 99")
    with pytest.raises(SupervisorGone, match=r"format 99.*Upgrade Duscode"):
        bus.start()

    bus.places.journal.write_bytes(damage := b"not a journal" * 1000)
    with pytest.raises(SupervisorGone, match="is damaged"):
        bus.start()
    assert bus.places.journal.read_bytes() == damage


def test_a_monitor_that_is_late_or_stops_reading_sees_each_event_once_and_in_order(bus):
    def emit(count):
        events = [Event(topic=("odd", "even")[n % 2], text="x" * 200) for n in range(count)]
        bus.client.request(Commit(events=events))

    with Monitor(bus.places) as slow, Monitor(bus.places, since=0, topic="odd") as filtered:
        emit(10)
        stream = iter(slow)
        seen = [next(stream).seq]
        emit(20_000)
        kill_supervisor(bus)
        bus.start()
        emit(10)
        seen += [next(stream).seq for _ in range(20_020)]
        assert seen == list(range(2, 20_023))
        assert [event.topic for event in filtered.past()] == ["odd"] * 10_010
    with Monitor(bus.places, since=20_000) as late:
        assert [event.seq for event in late.past()] == list(range(20_001, 20_023))
        bus.client.request(Prune(time.time()))
        emit(1)
        assert [event.seq for event in late.past()] == [20_023]


def test_a_fork_server_is_warmed_on_request_and_forks_before_its_idle_preloads(tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    bus = Bus(tmp_path)
    bus.boot.preloads["slow"] = (f"builtins:open {gate}", f"{WHEN_IDLE}signal:pause")
    with bus:
        bus.client.request(Warm("unknown"))
        names = [process.name for process in bus.client.request(Warm("slow")).processes]
        assert "fork_server:slow" in names
        assert "fork_server:unknown" not in names
        bus.spawn("toy", preload="slow", restart="permanent")
        bus.state("toy", "starting")
        gate.write_text("")
        bus.state("toy", "idle")
