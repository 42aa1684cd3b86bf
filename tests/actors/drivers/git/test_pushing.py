from types import SimpleNamespace

import pytest

from duscode.actors.drivers.git.remotes import PushRejected, Remote
from tests.support.shells import Site


def test_a_push_neither_rewrites_a_branch_nor_reaches_the_default_one(tmp_path):
    site, theirs = Site(tmp_path), tmp_path / "theirs.git"
    site.git("init", "-q", "--bare", theirs)
    site.git("remote", "add", "origin", theirs)
    site.git("config", "remote.origin.push", "+refs/heads/*:refs/heads/*")
    site.commit({"a": "one\n"})
    newer, older = site.git("rev-parse", "HEAD", "HEAD^").split()
    repository = SimpleNamespace(default_branch="main")
    host = SimpleNamespace(name="The host", mask=str, git_environment=dict)
    host.source = host.repository = lambda: repository
    remote = Remote(site.places, host)

    remote.push(newer, "feature")
    for commit, branch in ((older, "feature"), (newer, "main")):
        with pytest.raises(PushRejected):
            remote.push(commit, branch)
    assert remote.tips("origin", ["feature", "main"]) == {"feature": newer}
