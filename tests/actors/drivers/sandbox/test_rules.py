import pytest

from duscode.actors.drivers.sandbox.bounds import Access
from duscode.actors.drivers.sandbox.rules import copy_rules


@pytest.mark.parametrize(
    "listing",
    [
        '[submodule "a"]\n\tpath = my lib\n',
        '\ufeff[submodule "a"]\r\n\r\n  Path="my lib"  \r\n',
        "\n" * 300_000 + "path = x" + " " * 300_000 + "y\npath = my lib",
    ],
    ids=["plain", "from Windows", "mostly blank"],
)
def test_a_submodule_is_read_only_however_its_listing_was_saved(tmp_path, listing):
    (tmp_path / "my lib").mkdir()
    (tmp_path / ".gitmodules").write_text(listing)
    assert copy_rules(tmp_path)[tmp_path / "my lib"] is Access.READ
