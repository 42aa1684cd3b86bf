"""Gives a story a git host: the real Gitea, or a stand-in for GitHub, GitLab or Bitbucket.

    with hosted("gitea", story) as hub:       # origin, the `hosts` setting and the token
        hub.add_ci(test="sh test.sh")
        hub.protect(checks=[hub.check("test")], approvals=1)
        ...
        hub.run_jobs("feature")               # or hub.job("feature", "test", "failed", log)
        hub.review(1)
        assert hub.pulls() == {1: "merged"} and hub.count(MERGE) == 1

`Hub` lists what every host can do. Each stand-in adds the traps of its own host.
"""

import contextlib

from tests.support.hosts.bitbucket import Bitbucket
from tests.support.hosts.gitea import Gitea
from tests.support.hosts.github import GitHub
from tests.support.hosts.gitlab import GitLab

_HUBS = {"github": GitHub, "gitlab": GitLab, "bitbucket": Bitbucket, "gitea": Gitea}
KINDS = tuple(_HUBS)


@contextlib.contextmanager
def hosted(kind, story):
    with contextlib.closing(_HUBS[kind](story)) as hub:
        hub.connect()
        yield hub
