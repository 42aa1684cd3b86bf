"""How long Dus waits for more jobs, once those that it sees have ended."""

import pytest

from duscode.actors.shipper.registering import all_registered_at, record
from duscode.protocol.shipping.hosting import RequiredCheck, Rules
from duscode.protocol.shipping.orders import ShipOrder
from duscode.protocol.shipping.shipment import CiRecord, Shipment
from tests.support.sights import OUTAGE, job, pull, sight

NOW, YESTERDAY, GIVEN_UP = 1_000_000, 900_000, 900


def seconds(*jobs, required=(), before=(), created=NOW, updated=NOW, published=0, **facts):
    jobs = [job(each, created=created) if isinstance(each, str) else each for each in jobs]
    rules = Rules(checks=tuple(map(RequiredCheck, required)))
    seen = sight(*jobs, rules=rules, pull=pull(updated=updated), **{"poll_seconds": 5, **facts})
    earlier = CiRecord("before", names=list(before))
    shipment = Shipment(ShipOrder("", "green"), ci=earlier, published_at=published)
    record(shipment, seen, NOW)
    return max(all_registered_at(seen, shipment.ci, NOW + GIVEN_UP) - NOW, 0)


CASES = {
    "no CI at all": (seconds(), 0),
    "a config, and no job yet": (seconds(awaits_own_ci=True), GIVEN_UP),
    "jobs on the base, and none yet": (seconds(base_jobs=("a",)), GIVEN_UP),
    "jobs on the head before, and none yet": (seconds(before="a"), GIVEN_UP),
    "a required check is missing": (seconds("a", required="ab"), GIVEN_UP),
    "that, in an outage": (seconds(job("a", outage=OUTAGE), required="ab"), 15),
    "a job of the head before is missing": (seconds("a", before="ab"), 50),
    "a job of the base is missing": (seconds("a", required="a", base_jobs="ab"), 30),
    "nothing says what to expect": (seconds("a"), 15),
    "quick polls do not make a host quicker": (seconds("a", poll_seconds=0.1), 5),
    "all that is required is there": (seconds("a", required="a"), 1),
    "all of the head before is there": (seconds("a", "b", before="ab"), 1),
    "all of the base is there": (seconds("a (pull_request)", base_jobs=["a (push)"]), 1),
    "only an outside service has answered": (
        seconds("a", base_jobs="a", awaits_own_ci=True),
        15,
    ),
    "a new pull request for an old push": (
        seconds("a", base_jobs="a", created=YESTERDAY),
        15,
    ),
    "a host that gives no times": (seconds("a", base_jobs="a", updated=None), 15),
    "untouched since yesterday": (seconds("a", created=YESTERDAY, updated=YESTERDAY), 0),
    "just pushed, whatever the host's clock says": (
        seconds("a", created=YESTERDAY, updated=YESTERDAY, published=NOW),
        15,
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_it_waits_only_where_more_may_come(name):
    waited, expected = CASES[name]
    assert waited == expected
