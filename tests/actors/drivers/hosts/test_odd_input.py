"""Whatever a host, a log or a remote holds, only the documented error comes out."""

import contextlib
import time

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from duscode.actors.ci_watcher.triage import triage
from duscode.actors.drivers.hosts.api import Api
from duscode.actors.drivers.hosts.gitea.wire import Note
from duscode.actors.drivers.hosts.host import HostError
from duscode.actors.drivers.hosts.host_text import inert, markers_in
from duscode.actors.drivers.hosts.remotes import find_site, parse
from duscode.actors.drivers.hosts.replies import Reply, seconds
from duscode.actors.drivers.hosts.trimming import trim
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Host

quickly = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=3), max_size=12).map("".join)


URLS = made_of("https://", "ssh://", "git@", "h", "a.b", ":", "22", "/", "[", "]", ".git", "%", " ")


@quickly
@given(URLS, URLS)
@example("h", "h:port")
@example("h", "[")
@example("h", "²")
def test_a_hosts_name_and_url(name, url):
    parse(name)
    with contextlib.suppress(UsageError, HostError):
        site = find_site(name, {"h": Host("gitea", f"https://{url}")})
        assert Api(site, {}, time.time, time.sleep)._url("/user").host  # Nothing is sent.


@pytest.mark.timeout(20)
def test_a_remote_of_slashes_is_read_in_one_go():
    assert parse("https://h" + "/" * 50_000 + "a" + "/" * 50_000 + "b\n") is None


@quickly
@given(made_of("9" * 400, "1", ".", "Mon, 01 Jan ", "2027", " 00:00:00 GMT"), st.binary())
@example("9" * 5000, b'{"id": 1, "created_at": "0001-01-01T00:00:00"}')
@example("Mon, 01 Jan 99999999999 00:00:00 GMT", b"[" * 100_000)
def test_a_hosts_answer(after, body):
    reply = Reply(403, {"retry-after": after}, body)
    assert (reply.limited, len(reply.words) <= 500) == (True, True)
    reply.limited_until(0.0)
    with contextlib.suppress(HostError):
        seconds(reply.read(Note).created_at)


@quickly
@given(
    made_of("##[group]Run ", "##[error]", "\r", "\n", "\x1b[", "FAILED a.py", "section_end:1:"),
    st.binary(),
)
def test_a_log(text, junk):
    excerpt = trim([text.encode(), junk], str)
    assert len(excerpt) <= 8000
    assert triage(excerpt, excerpt).kind in ("preexisting", "environment")


@quickly
@given(made_of("[//]: # (duscode:a)", "\n", "\r", "\0", "@", "/", "Fixes ", "#1", "<"))
def test_an_agents_words(text):
    assert not markers_in(inert(text))
    assert inert(inert(text)) == inert(text)
