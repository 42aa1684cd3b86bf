"""A shipper's process."""

from duscode.actors.shipper.shipment_life import ShipmentLife, ToShipper
from duscode.supervisor.actor import Actor


class Shipper(Actor):
    accepts = ToShipper

    def handle(self, message: ToShipper) -> None:
        ShipmentLife(self.turn, self.name.partition("/")[2]).handle(message)
