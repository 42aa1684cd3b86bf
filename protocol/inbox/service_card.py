"""The card that offers checks one local service, which the sandbox has kept from them."""

from collections.abc import Collection, Iterable

from duscode.protocol.checks import CheckOutcome
from duscode.protocol.inbox.cards import Choice, Question
from duscode.protocol.wording import failure_detail


def unasked_service(
    failures: Iterable[CheckOutcome], consents: Collection[str]
) -> CheckOutcome | None:
    """The first failure that names a service about which the owner has not decided."""
    return next((each for each in failures if each.blocked_service not in ("", *consents)), None)


def service_card(failure: CheckOutcome) -> Question:
    name = failure.blocked_service
    what = f"port {name}" if name.isdigit() else f"the socket {name}"
    allow = Choice("allow", f"Let this project's commands reach {what}, and nothing else")
    deny = Choice("deny", "Keep it closed")
    docker = "docker" in name or "podman" in name or name in ("2375", "2376")
    cost = " Whoever reaches it controls this whole machine." if docker else ""
    return Question(
        f"service/{name}",
        "service",
        f"The check `{failure.name}` seems to need {what}, which Duscode's sandbox keeps "
        f"closed. The failure may not be the project's.{cost}",
        (deny, allow) if docker else (allow, deny),
        failure_detail([failure]),
    )
