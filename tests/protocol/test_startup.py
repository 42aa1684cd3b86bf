import time

import pytest

from duscode.protocol.bus.startup import Startup

NOON = time.mktime((2030, 5, 3, 12, 0, 0, 0, 0, -1))


@pytest.mark.parametrize(
    ("ended", "installed", "said"),
    [
        ("down", 1, "Duscode was restarted."),
        ("idle", 1, "Duscode was restarted."),
        ("handover", NOON, "Duscode was updated at 2030-05-03 12:00."),
        ("no", 1, "Duscode stopped unexpectedly, and has started again."),
        ("no", NOON, "Duscode stopped unexpectedly, and has started again."),
    ],
)
def test_a_start_says_how_the_last_supervisor_ended(ended, installed, said):
    assert Startup.after(Startup("first", 1, ended), installed).sentence() == said
