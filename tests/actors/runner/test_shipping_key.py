"""A run's part in shipping, one message at a time."""

from duscode.protocol.runs import Run, named_run_key, run_key
from duscode.protocol.shipping.orders import ShipOrder
from duscode.protocol.shipping.shipment import Ship
from tests.support.office import Office


def test_a_run_that_started_with_no_key_takes_the_one_that_it_is_shipped_under():
    office = Office(task="Do it")
    office.send(Ship("r", ShipOrder("1", "pr", key="nightly"), office.terms))
    assert office.kernel.load(named_run_key("nightly"), str) == "r"


def test_a_later_order_with_no_key_keeps_the_one_that_its_pull_request_is_to_carry():
    office = Office(task="Do it")
    office.send(Ship("r", ShipOrder("1", "pr", key="nightly"), office.terms))
    office.send(Ship("r", ShipOrder("2", "green"), office.terms))
    assert office.kernel.load(run_key("r"), Run).ship == ShipOrder("2", "green", key="nightly")
