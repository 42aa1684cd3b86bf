import contextlib
import sqlite3
import subprocess
import sys
import time

import psutil
import pytest

from duscode.actors.drivers.store.ledger import Cap, Hold, Ledger, Refusal
from duscode.protocol.errors import DuscodeError

CAPS = (Cap("task", "t", 9), Cap("run", "r", 1), Cap("day", "d", 9))
_RESERVE = f"""
import pathlib, sys
from duscode.actors.drivers.store.ledger import Cap, Ledger
ledger = Ledger(pathlib.Path(sys.argv[1]))
for _ in range(30):
    ledger.reserve("killed", {CAPS!r}, 0.02)
"""


@pytest.fixture
def ledger(tmp_path):
    with contextlib.closing(Ledger(tmp_path)) as ledger:
        yield ledger


def test_a_reservation_blocks_until_it_is_settled_for_less(ledger):
    charge = ledger.reserve("a", CAPS, 0.7)
    assert ledger.reserve("b", CAPS, 0.7) == Refusal(CAPS[1], passing=True)

    ledger.settle("a", charge, 0.3)

    assert ledger.reserve("b", CAPS, 0.71) == Refusal(CAPS[1], passing=False)
    assert isinstance(ledger.reserve("b", CAPS, 0.7), int)
    assert ledger.spent("a") == 0.3


def test_processes_do_not_overshoot_together_and_the_dead_leave_estimates(tmp_path):
    agents = [subprocess.Popen([sys.executable, "-c", _RESERVE, tmp_path]) for _ in range(3)]
    assert [agent.wait() for agent in agents] == [0, 0, 0]

    with contextlib.closing(Ledger(tmp_path)) as ledger:
        assert ledger.spent("killed") == pytest.approx(1)
        assert ledger.reserve("next", CAPS, 0.02) == Refusal(CAPS[1], passing=False)


def test_a_hold_is_never_shortened_and_ends_by_itself(ledger):
    long = Hold(time.time() + 100, "long")
    ledger.hold("one", long)
    ledger.hold("one", Hold(time.time() + 10, "short"))
    ledger.hold("other", Hold(time.time() - 1, "over"))

    assert (ledger.held("one"), ledger.held("other")) == (long, None)


def test_a_newer_or_broken_file_is_refused(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / "ledger.sqlite")) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(DuscodeError, match="newer Duscode"):
        Ledger(tmp_path)

    (tmp_path / "ledger.sqlite").write_text("junk" * 100)
    with pytest.raises(DuscodeError, match="Move it away"):
        Ledger(tmp_path)


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux dates a process from the boot.")
def test_setting_the_clock_does_not_turn_a_call_in_flight_into_spending(ledger, monkeypatch):
    ledger.reserve("thinking", CAPS, 0.5)
    moved = psutil.boot_time() + 3600
    monkeypatch.setattr(psutil._pslinux, "boot_time", lambda: moved)
    ledger.reserve("next", CAPS, 0.01)

    assert ledger.standing(CAPS[1]).spent == 0
