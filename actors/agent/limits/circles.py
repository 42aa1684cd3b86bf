"""The card for an agent that goes in circles."""

from duscode.actors.agent.assignment import GaveUp
from duscode.actors.agent.limits.progress import advice_on_circles, circling
from duscode.actors.agent.limits.shared_cards import STOP, SharedCards
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.transcript.lines import Ended, Steered
from duscode.protocol.inbox.cards import Choice, Question


def way_out(bench: Bench, cards: SharedCards, model: str) -> Steered | Ended | None:
    """None while the work makes progress. Raises `Stopped` if the owner says so."""
    turn, tiers = bench.transcript.turn, bench.assignment.terms.models
    if not (sign := circling(turn.uses_since_steering)):
        return None
    sign = bench.masker.mask(sign)
    if bench.role not in ("lead", "worker"):
        return Ended(GaveUp(f"The agent {sign}"))
    stronger = tiers.frontier if tiers and tiers.frontier != model else ""
    choices = [
        Choice("differently", "Keep going, differently; add text to steer it"),
        *([Choice("stronger", f"Go on with a stronger model, {stronger}")] if stronger else []),
        STOP,
    ]
    advice = advice_on_circles(turn.uses, has_stronger=bool(stronger))
    choices.sort(key=lambda choice: choice.id != advice)
    what, _, call = sign.partition(": ")
    step = bench.step
    question = Question(
        f"circles:{bench.transcript.path}:{turn.name}:{turn.steered_at}",
        "circles",
        f"{step.who} is going in circles: it {what}.",
        tuple(choices),
        call,
    )
    answer = cards.go_on_or_stop(question, recurs=False)
    words = f" The owner says: {bench.masker.mask(answer.text)}" if answer.text.strip() else ""
    return Steered(
        f"You are going in circles. You {sign}\nFirst say what you know, and why this has not "
        f"worked. Then take another approach.{words}",
        stronger if answer.choice == "stronger" else "",
    )
