"""The card for a provider's failure that waiting will not cure."""

from urllib.parse import urlsplit

from msgspec.structs import replace

from duscode.actors.agent.limits.shared_cards import RETRY, STOP
from duscode.actors.drivers.models.endpoints import Endpoint
from duscode.actors.drivers.models.failures import Trouble
from duscode.protocol.inbox.cards import Choice, Question

_AFRESH = "choose stop, {}, then run `dus continue`."
_OTHER_MODEL = _AFRESH.format("correct `models` in your settings")
_ADVICE = {
    Trouble.BAD_KEY: "To give it a new key, " + _AFRESH.format("set {key}"),
    Trouble.NO_CREDIT: "Top up and retry. To use another key, " + _AFRESH.format("set {key}"),
    Trouble.DAILY_QUOTA: f"Raise the quota and retry. To try another model, {_OTHER_MODEL}",
    Trouble.UNKNOWN_MODEL: f"Check its name at {{host}}. To change it, {_OTHER_MODEL}",
    Trouble.REJECTED: f"The same request will fail again. To try another model, {_OTHER_MODEL}",
    Trouble.UNREACHABLE: "Check that {host} is up, and your network and proxy, then retry.",
}
_KEPT_FAILING = "It has failed again and again. Check the provider's status page, then retry."


def provider_card(run: str, endpoint: Endpoint, trouble: Trouble, said: str) -> Question:
    """`said` is the provider's own message, masked."""
    advice = _ADVICE.get(trouble, _KEPT_FAILING).format(
        key=endpoint.key_variable or f"`providers.{endpoint.provider}.keyEnv` and that variable",
        host=urlsplit(endpoint.url).netloc.rpartition("@")[2],
    )
    return Question(
        key=f"provider:{run}:{endpoint.name}:{trouble.name.lower()}",
        kind="provider",
        question=f"{endpoint.name} {trouble.value}. {advice}",
        choices=(RETRY, STOP),
        detail=said,
    )


def advising_a_stop(card: Question, track: str) -> Question:
    return replace(
        card,
        key=f"{card.key}:{track}",
        question=f"{card.question} But {track} keeps repeating itself, so paying more is "
        "unlikely to help.",
        choices=(STOP, Choice("retry", "Try again, then on the fallback if one is set")),
    )
