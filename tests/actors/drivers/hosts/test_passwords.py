import pytest

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.hosts.remotes import find_remote


@pytest.mark.parametrize(
    ("written", "kept"),
    [
        ("https://me:p@ss@github.com/o/r", "https://github.com/o/r"),
        ("HTTPS://token@github.com/o/r", "HTTPS://github.com/o/r"),
        ("ssh://git:pass@github.com:22/o/r", "ssh://git@github.com:22/o/r"),
        ("ssh://git@github.com:22/o/r", "ssh://git@github.com:22/o/r"),
    ],
)
def test_a_remote_loses_its_password(tmp_path, written, kept):
    git = Git(tmp_path)
    git.run("init", "--bare", "--template=")
    git.run("remote", "add", "origin", written)
    assert find_remote(git, "origin", {}, {"HOME": str(tmp_path)}).git_url == kept
