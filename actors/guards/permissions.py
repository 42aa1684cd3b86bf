"""Which of an agent's steps need the owner's yes, and the card that asks for it."""

import hashlib
from collections.abc import Collection
from typing import Literal, NamedTuple

from duscode.actors.guards.host_actions import (
    command_touches_branch_rules,
    tool_touches_branch_rules,
)
from duscode.actors.guards.masking import has_mask
from duscode.protocol.inbox.cards import Answer, Choice, Question
from duscode.protocol.settings import Mode

Effect = Literal["reads", "decides", "hires", "edits", "runs"]

_BRANCH_RULES = "wants to do something that may change a branch's protection or required reviews."
_ALLOW = Choice("allow", "Allow it once")
_DENY = Choice("deny", "Deny it, and say what to do instead")


class Step(NamedTuple):
    mode: Mode
    who: str
    """The agent, as the owner knows it."""
    call: str
    """Names one tool call of one track, the same after a restart."""
    approved: bool = False
    """The plan card has approved in-scope edits and sandboxed commands for the whole run."""


def is_offered(mode: Mode, effect: Effect) -> bool:
    return mode != "plan" or effect in ("reads", "decides")


def is_granted(answer: Answer) -> bool:
    return answer.choice in ("allow", "run", "always")


def edit_approval(step: Step, path: str, diff: str, *, in_scope: bool) -> Question | None:
    """The question to ask before an edit, or None where it may just be made."""
    if step.mode == "auto" or (step.approved and in_scope):
        return None
    if in_scope:
        question = f"{step.who} wants to change {path}."
        covers = "Dus's edits, and workers' edits to their own files,"
        return _approval(step, question, diff, "edit-in-scope", covers)
    question = f"{step.who} wants to change {path}, which is outside its files."
    return _approval(step, question, diff, f"edit:{path}", "edits to this file")


def command_approval(
    step: Step, command: str, *, checks: Collection[str], network: bool, sandboxed: bool
) -> Question | None:
    """The question to ask before a command, or None where it may just be run.

    A saved rule is the whole command, so it covers nothing that merely starts the same way.
    """
    if command_touches_branch_rules(command):
        reach = " The command gets the network." if network else ""
        return _approval(step, f"{step.who} {_BRANCH_RULES}{reach}", command)
    if network:
        # No rule: what `npm install` fetches and runs depends on files that the agent can change.
        return _approval(step, f"{step.who} wants to run a command with the network.", command)
    if step.mode == "auto" or (step.approved and sandboxed) or is_check(command, checks):
        return None
    question = f"{step.who} wants to run a command{'' if sandboxed else ', with no sandbox'}."
    if has_mask(command):
        return _approval(step, question, command)
    rule = f"{'command' if sandboxed else 'unsandboxed-command'}:{command.strip()}"
    return _approval(step, question, command, rule, "this exact command")


def tool_approval(step: Step, tool: str, arguments: str) -> Question | None:
    """The question to ask before a tool whose effect Duscode does not know."""
    if tool_touches_branch_rules(tool):
        return _approval(step, f"{step.who} {_BRANCH_RULES}", f"{tool}\n{arguments}")
    if step.mode == "auto":
        return None
    question, detail = f"{step.who} wants to use a tool.", f"{tool}\n{arguments}"
    if has_mask(detail):
        return _approval(step, question, detail)
    return _approval(step, question, detail, f"tool:{detail}", "this exact call")


def shipping_approval(step: Step, message: str) -> Question:
    """In every mode, and with no rule to save."""
    return _approval(step, f"{step.who} wants to push this work and open a pull request.", message)


def is_check(command: str, checks: Collection[str]) -> bool:
    return any(command.strip() == check.strip() for check in checks)


def _approval(
    step: Step, question: str, detail: str, rule: str | None = None, covers: str = ""
) -> Question:
    digest = hashlib.sha256(f"{question}\0{detail}".encode()).hexdigest()[:32]
    saving = (
        Choice("run", f"Allow {covers} for this run"),
        Choice("always", f"Always allow {covers} here"),
    )
    choices = (_ALLOW, *(saving if rule else ()), _DENY)
    return Question(f"approval:{step.call}:{digest}", "approval", question, choices, detail, rule)
