from types import SimpleNamespace

import pytest

from duscode.actors.drivers.store.found_secrets import FoundSecrets
from duscode.cli.client.track_work import log_lines
from duscode.protocol.places import Places
from tests.support.made_up_secrets import noise


@pytest.mark.parametrize("after", ["", "\n", "\nlast\n"])
def test_a_line_longer_than_the_page_shows_its_start_and_no_part_of_a_secret(tmp_path, after):
    places, secret = Places(*[str(tmp_path)] * 6), noise(40, 1)
    FoundSecrets(places).add([secret])
    start = "start".ljust(1990, ".")
    path = places.track_log("run", "a")
    path.parent.mkdir(parents=True)
    path.write_text(f"first\n{start}{secret}{'.' * 300_000}{after}")

    lines = log_lines(SimpleNamespace(places=places), SimpleNamespace(id="run"), "a", None, 100_000)

    _, *shown = "".join(lines).splitlines()
    assert shown == [f"{start}[masked se [This line is cut.]", *after.split()]
