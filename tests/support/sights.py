"""A pull request as the shipper sees it, for tests that need no host."""

from duscode.protocol.checks import Revision
from duscode.protocol.shipping.hosting import HEAD_STATUS, Job, Outage, PullRequest, Rules, User
from duscode.protocol.shipping.steps import Sight
from duscode.protocol.shipping.verification import Subject

HEAD, BASE, FORK, MERGED = (Revision(name, f"{name}-tree") for name in ("h", "b", "f", "m"))
SUBJECT = Subject(HEAD, BASE, FORK, MERGED)
OUTAGE = Outage("billing", "No minutes", "Pay", "")


def job(name="test", state="passed", **facts):
    return Job(id=f"{name}/{state}", name=name, state=state, ours=name == HEAD_STATUS, **facts)


def pull(**facts):
    texts = dict.fromkeys(("url", "title", "fetch_url", "fetch_ref"), "")
    where = {"branch": "feature", "head": "h", "base_branch": "main"}
    return PullRequest(number=1, state="open", author=User("1", "owner"), **texts, **where, **facts)


def sight(*jobs, **facts):
    usual = {"host": "github", "poll_seconds": 1, "base_branch": "main", "standing": "same"}
    usual |= {"local": SUBJECT, "remote": SUBJECT, "pull": pull(), "rules": Rules()}
    return Sight(jobs=jobs, **usual | facts)
