from types import SimpleNamespace

from duscode.actors.shipper.clerk.threads import sort
from duscode.protocol.settings import Settings, Shipping
from duscode.protocol.shipping.hosting import Approvals, Comment, User


def test_on_bitbucket_a_name_earns_no_trust():
    host = SimpleNamespace(
        kind="bitbucket", me=lambda: User("{0}", "me"), can_write=lambda _: False
    )
    settings = Settings(shipping=Shipping(trusted_reviewers=("reviewer", "{1}")))
    desk = SimpleNamespace(host=host, terms=SimpleNamespace(settings=settings), mask=str)
    comments = [
        Comment(id=n, kind="plain", thread=n, author=User(n, "reviewer"), body=n, created=0)
        for n in ("{1}", "{2}")
    ]

    heeded, unheeded = sort(desk, comments, Approvals())

    assert (len(heeded), unheeded) == (1, ("reviewer: {2}",))
