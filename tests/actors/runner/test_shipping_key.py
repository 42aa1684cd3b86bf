"""A run's part in shipping, one message at a time."""

from duscode.protocol.runs import named_run_key
from duscode.protocol.shipping.orders import ShipOrder
from duscode.protocol.shipping.shipment import Ship
from tests.support.office import Office


def test_a_run_that_started_with_no_key_takes_the_one_that_it_is_shipped_under():
    office = Office(task="Do it")
    office.send(Ship("r", ShipOrder("1", "pr", key="nightly"), office.terms))
    assert office.kernel.load(named_run_key("nightly"), str) == "r"
