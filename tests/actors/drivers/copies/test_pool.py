import pytest

from duscode.actors.drivers.copies.pool import clean_copy
from tests.support.shells import Site, write


@pytest.mark.parametrize("mark", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_one_check_hid_from_git_does_not_reach_the_next(tmp_path, mark):
    site = Site(tmp_path, {"a": "one\n"})
    commit = site.git("rev-parse", "HEAD").strip()
    with clean_copy(site.places, commit) as copy:
        site.git("update-index", mark, "a", cwd=copy.path)
        write(copy.path, {"a": "edited\n"})
    with clean_copy(site.places, commit) as copy:
        assert (copy.path / "a").read_text() == "one\n"
