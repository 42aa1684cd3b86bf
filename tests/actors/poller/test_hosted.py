"""What a look makes of each state of a pull request."""

from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from duscode.actors.drivers.hosts.host import HostDown, LoginExpired, RateLimited
from duscode.actors.poller.hosted import look
from duscode.protocol.shipping.hosting import Approvals, Comment, Job, Outage, PullRequest, User
from duscode.protocol.waits import Parking, Wait

MEMBER, STRANGER = User("1", "member"), User("2", "stranger")
PULL = PullRequest(
    number=7,
    url="url",
    title="",
    state="open",
    author=MEMBER,
    branch="b",
    head="abc",
    base_branch="main",
    fetch_url="",
    fetch_ref="",
)


def host(*jobs, approvals=None, comments=(), has_ci=True, **pull):
    return SimpleNamespace(
        pull_request=lambda _: replace(PULL, **pull),
        jobs=lambda *_: jobs,
        has_ci_config=lambda _: has_ci,
        log=lambda _: iter([b"AssertionError: hunter2 is wrong\n"]),
        approvals=lambda _: approvals or Approvals(),
        comments=lambda _: comments,
        can_write=lambda user: user == MEMBER,
    )


def failing(error):
    def fail(_):
        raise error

    return SimpleNamespace(pull_request=fail)


def job(state, name="test", **keys):
    return Job(id=name, name=name, state=state, **keys)


def looks(what, *hosts):
    """One look at each, as the runner makes them: each knows what the one before showed."""
    parking, sights = Parking(Wait(what, ""), pull_request=7), []
    for each in hosts:
        sights.append(look(each, parking, lambda text: text.replace("hunter2", "*")))
        parking = replace(parking, output=sights[-1].output)
    return [sight.state for sight in sights], sights[-1]


def test_ci_has_not_passed_with_no_job_with_our_own_or_before_two_looks_agree():
    ours, lint = job("passed", "duscode-local-ci", ours=True), job("passed", "lint")
    early = (host(), host(ours), host(ours), host(lint), *[host(lint, job("running"))] * 2)
    states, _ = looks("ci", *early, *[host(lint, job("passed"))] * 2)
    assert states == ["pending"] * 7 + ["ended"]


@pytest.mark.parametrize(
    ("seen", "summary", "output"),
    [
        (host(job("failed"), job("running", "slow")), "test did not pass", "Error: * is wrong"),
        (host(job("failed", outage=Outage("billing", "Pay", "Top up.", ""))), "Pay", "Top up."),
        (host(job("skipped")), "no job ran", "test: skipped"),
        (host(has_ci=False), "has no CI", ""),
        (host(state="closed"), "closed unmerged", ""),
        (failing(LoginExpired("No token.", "Log in.")), "No token. Log in", ""),
    ],
)
def test_ci_that_cannot_pass_fails_the_wait_with_the_reason(seen, summary, output):
    _, sight = looks("ci", seen, seen)
    assert (sight.state, summary in sight.summary, output in sight.output) == ("failed", True, True)


def test_a_review_ends_the_wait_and_only_members_are_heard():
    said = [
        Comment(id="", kind="plain", thread="", author=who, body=f"from {who.id}", created=0)
        for who in (MEMBER, STRANGER)
    ]
    too_few = host(approvals=Approvals(("a",), enough=False))
    changes = host(approvals=Approvals(("a",), ("member",)), comments=said)
    states, sight = looks("review", host(), too_few, host(approvals=Approvals(("a",))), changes)
    assert states == ["pending", "pending", "ended", "ended"]
    assert sight[1:3] == ("member asked for changes", "url\n\nmember: from 1")


@pytest.mark.parametrize(("last", "state"), [(host(state="merged"), "ended"), (host(), "failed")])
def test_a_merge_queue_is_followed_to_its_end_over_the_host_s_bad_moments(last, state):
    limited = failing(RateLimited("Slow down.", "", 99))
    states, _ = looks(
        "merge_queue", host(), host(queued=True), failing(HostDown("")), limited, last
    )
    assert states == ["pending"] * 4 + [state]
    assert looks("merge_queue", limited)[1].not_before == 99
