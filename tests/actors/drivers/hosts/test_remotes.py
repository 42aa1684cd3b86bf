"""Which host and repository a remote names. Nothing here connects to a host that it names."""

import os

import pytest

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.hosts.host import NoHost
from duscode.actors.drivers.hosts.remotes import find_remote
from duscode.protocol.settings import Host
from tests.support.hosts.hosted import hosted
from tests.support.hosts.hub import TOKEN_VARIABLE
from tests.support.programs import tool
from tests.support.story import until

HOSTS = {
    "lab.example": Host("gitlab", "https://lab.example/lab"),
    "box.example:3000": Host("forgejo", "http://box.example:3000"),
    "box.example": Host("github"),
}


@pytest.fixture
def find(tmp_path):
    git = Git(tmp_path / "project")
    (tmp_path / "project").mkdir()
    git.run("init", "--bare", "--template=")
    (tmp_path / "ssh").write_text("Host work\n  HostName github.com\n")
    (tmp_path / ".gitconfig").write_text(
        '[url "git@gitlab.com:"]\ninsteadOf = lab:\n'
        '[url "https://mirror.example/"]\ninsteadOf = https://bitbucket.org/\n'
    )

    def find(url):
        git.run("config", "remote.origin.url", url)
        ssh = f"{tool('ssh')} -F {tmp_path}/ssh"
        env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"], "GIT_SSH_COMMAND": ssh}
        return find_remote(git, HOSTS, env)

    return find


def test_remotes_in_every_usual_form(find):
    for url, expected in {
        "git@github.com:o/r.git": "github https://github.com o/r",
        "https://GitHub.com/o/r.js/": "github https://github.com o/r.js",
        "ssh://git@ssh.github.com:443/o/r": "github https://github.com o/r",
        "work:o/r": "github https://github.com o/r",
        "lab:g/sub/r.git": "gitlab https://gitlab.com g/sub/r",
        "https://bitbucket.org/o/r.git": "bitbucket https://bitbucket.org o/r",
        "https://lab.example/lab/g/sub/r.git": "gitlab https://lab.example/lab g/sub/r",
        "ssh://git@lab.example:2222/lab/r.git": "gitlab https://lab.example/lab lab/r",
        "http://box.example:3000/o/r": "gitea http://box.example:3000 o/r",
        "https://box.example/o/r": "github https://box.example o/r",
    }.items():
        found = find(url)
        assert f"{found.site.kind} {found.site.url} {found.path}" == expected
    assert find("work:o/r.git").git_url_of("parent/r") == "work:parent/r.git"


def test_a_remote_loses_its_password(find):
    for written, kept in {
        "https://me:p@ss@github.com/o/r": "https://github.com/o/r",
        "HTTPS://token@github.com/o/r": "HTTPS://github.com/o/r",
        "ssh://git:pass@github.com:22/o/r": "ssh://git@github.com:22/o/r",
        "ssh://git@github.com:22/o/r": "ssh://git@github.com:22/o/r",
    }.items():
        assert find(written).git_url == kept


def test_a_remote_on_no_known_host_gets_the_fix(find):
    for url, words in {
        "/srv/project.git": "not on a git host",
        "https://github.com/o": "OWNER/NAME",
        "https://github.com@other.example/o/r": "dus config set hosts .*lab.example.*other.example",
    }.items():
        with pytest.raises(NoHost, match=words):
            find(url)


def test_with_a_fork_as_origin_the_pull_request_goes_to_its_parent(story):
    with hosted("gitea", story) as hub:
        head, fork = hub.push("a", {"a.txt": "a"}, fork=True), hub.path.replace("owner", "stranger")
        story.git("remote", "set-url", "origin", f"{hub.url}/{fork}.git")
        story.env[TOKEN_VARIABLE] = hub.server.tokens["stranger"]
        host = hub.open()
        assert (host.source().path, host.repository().path) == (fork, hub.path)
        assert host.repository().git_url == f"{hub.url}/{hub.path}.git"

        until(lambda: hub.server.call("GET", f"/repos/{fork}/branches/a", allow=(404,)))
        pull = host.open_pull_request("a", "main", "Add a", "")
        assert (pull.fork, pull.head, hub.pulls()) == (True, head, {1: "open"})
        assert host.find_pull_request("a", "main").number == 1
        assert not host.rules("main").may_merge

        story.git("config", "remote.origin.gh-resolved", "base")
        assert hub.open().repository().path == fork
