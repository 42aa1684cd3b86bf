"""One actor's unacknowledged mail: a window in flight, and the backlog in the journal."""

from duscode.supervisor.journal import Journal

WINDOW = 2048


class Mailbox:
    def __init__(self, journal: Journal, name: str, waiting: int = 0) -> None:
        self._journal = journal
        self._name = name
        self.waiting = waiting
        """Messages that are not acknowledged, in flight or not."""
        self.in_flight: dict[int, bytes] = {}
        self._fresh: list[tuple[int, bytes]] = []
        self._last_sent = 0
        self._singly = 0

    def add(self, bodies: list[bytes]) -> None:
        added = self._journal.add_mail(self._name, bodies)
        self.waiting += len(added)
        if len(self._fresh) < WINDOW:
            self._fresh += added

    def take(self) -> list[tuple[int, bytes]]:
        """What may be sent now. Call it only after the journal has committed."""
        room = (1 if self._singly else WINDOW) - len(self.in_flight)
        unsent = self.waiting - len(self.in_flight)
        mail, self._fresh = self._fresh, []
        if room <= 0 or not unsent:
            return []
        if len(mail) != unsent or unsent > room:
            mail = self._journal.mail_after(self._name, self._last_sent, room)
        self.in_flight.update(mail)
        self._last_sent = mail[-1][0]
        return mail

    def acknowledge(self, numbers: list[int]) -> bool:
        """False, with nothing done, if one of them is not in flight: a second acknowledgement."""
        acknowledged = set(numbers)
        if len(acknowledged) != len(numbers) or not acknowledged <= self.in_flight.keys():
            return False
        for number in numbers:
            del self.in_flight[number]
        last = max(numbers)
        if next(iter(self.in_flight), last + 1) > last:
            self._journal.drop_mail(self._name, 0, last)
        else:
            for number in numbers:
                self._journal.drop_mail(self._name, number, number)
        self.waiting -= len(numbers)
        self._singly = max(self._singly - len(numbers), 0)
        return True

    def rewind(self, *, singly: bool) -> None:
        """Deliver all again. Singly, so that a message that crashes its actor can be told."""
        self._singly = max(self._singly, len(self.in_flight)) if singly else 0
        self.in_flight, self._fresh, self._last_sent = {}, [], 0

    def discard(self) -> None:
        self._journal.drop_mail(self._name, 0, self._journal.last_mail)
