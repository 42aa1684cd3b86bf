"""When an agent's turn ends, and when it must stop although it has not finished."""

import re

from duscode.actors.agent.assignment import GaveUp, Replied
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.transcript.lines import Ended, Reminded
from duscode.actors.agent.transcript.state import Turn

MOST_STEPS = {
    "lead": 300,
    "worker": 300,
    "reviewer": 80,
    "helper": 40,
    "predictor": 3,
    "scribe": 60,
}
MOST_REMINDERS = 2
# What a local server with no parser for its model's calls passes on.
_CALL_AS_TEXT = re.compile(
    r"^(<tool_call>|<function=|\[TOOL_CALLS\])"
    r'|\A\{\s*"name"\s*:\s*"\w+"\s*,\s*"(arguments|parameters)"',
    re.MULTILINE,
)
_LAST_STEPS = 5


def limit_reached(turn: Turn, bench: Bench) -> str | None:
    """The reason to give up, if there is one."""
    if turn.steps >= MOST_STEPS[bench.role]:
        return f"The agent had not finished after {turn.steps} steps. Split the work."
    if bench.seconds_left <= 0:
        return (
            f"The agent had not finished after {bench.settings.workers.max_minutes:g} minutes. "
            "Split the work, or raise `workers.maxMinutes`."
        )
    return None


def last_call(turn: Turn, bench: Bench) -> str:
    """A warning in the last steps, without which a review or a helper's findings would be lost."""
    left = MOST_STEPS[bench.role] - turn.steps
    if left > _LAST_STEPS:
        return ""
    return f"\n[Duscode ends your turn in {left} more steps. Finish now, with what you have.]"


def after_plain_reply(bench: Bench, who: str, text: str, why: str | None) -> Ended | Reminded:
    """What follows a reply with no call. `why` is the reason given for its end."""
    text = bench.masker.mask(text).strip()
    if why == "content_filter":
        return Ended(GaveUp(f"{who} declined to answer. {text}".strip()))
    if why == "length":
        fault, advice = "ran past the output limit", "Go on, in smaller steps."
    elif why == "error":  # Gemini drops a malformed call, and leaves the words before it.
        fault, advice = "broke off, as it does at a malformed tool call", "Make the call again."
    elif bench.role == "reviewer":
        fault, advice = "did not call submit_review", "Call it now, even with no findings."
    elif _CALL_AS_TEXT.search(text):
        fault, advice = "held a tool call as plain text, which does nothing", "Make a real call."
    elif not text:
        fault, advice = "was empty", "Call a tool, or reply with what you have to report."
    else:
        return Ended(Replied(text))
    if bench.transcript.turn.reminders >= MOST_REMINDERS:
        return Ended(GaveUp(f"The model's reply {fault}, also after reminders."))
    return Reminded(f"Your reply {fault}. {advice}")
