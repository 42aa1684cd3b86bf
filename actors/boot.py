"""Duscode's own process tree, as the data that a supervisor starts from."""

import os
import sys
from collections.abc import Mapping

from duscode.protocol.bus.addresses import CHECKER, INBOX, RUNNER
from duscode.protocol.bus.children import ChildSpec
from duscode.protocol.bus.frames import WHEN_IDLE, Boot
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places

_PERMANENT = (
    # With no parent the inbox is restarted for ever: nothing else could show its card.
    ChildSpec(INBOX, "duscode.actors.inbox.actor:Inbox", "permanent", set_aside=True),
    ChildSpec(RUNNER, "duscode.actors.runner.actor:Runner", "permanent", True, parent=INBOX),
    ChildSpec(CHECKER, "duscode.actors.checker.actor:Checker", "permanent", True, parent=INBOX),
)
_PLAIN = (
    "duscode.actors.runner.actor",
    "duscode.actors.inbox.actor",
    "duscode.actors.checker.actor",
    "duscode.actors.checker.check_job",
    "duscode.actors.merge_train.actor",
    "duscode.actors.worker.actor",
    "duscode.actors.agent.rounds.briefs:warm_up",
    "psutil",
    f"{WHEN_IDLE}duscode.actors.checker.running:warm_up",
    f"{WHEN_IDLE}duscode.actors.checker.guard",
)
_WITH_MODELS = (
    "duscode.actors.lead.actor",
    "duscode.actors.reviewer.actor",
    "duscode.actors.agent.engine",
)
_BUILT_IN = "duscode.actors.agent.built_in.warm_up"
_INSTALLED = "duscode.actors.agent.installed.visit"
_KEPT_VARIABLES = ("HOME", "PATH", "LANG", "LC_ALL", "LC_CTYPE", "TZ", "LD_LIBRARY_PATH")


def boot_for(places: Places, environment: Mapping[str, str]) -> Boot:
    kept = {name: environment[name] for name in _KEPT_VARIABLES if name in environment}
    kept |= {"PYTHONUTF8": "1", "PYDANTIC_AI_NO_VERSION_CHECK": "1", "PYDANTIC_AI_NO_BANNER": "1"}
    # One fork server for each vendor's library, since no worker should carry all three.
    preloads: dict[str, tuple[str, ...]] = {
        vendor: (
            *_WITH_MODELS,
            f"{_BUILT_IN}:warm_up {vendor}",
            f"{WHEN_IDLE}{_BUILT_IN}:warm_up_the_rest {vendor}",
        )
        for vendor in ("anthropic", "google", "openai", "compatible")
    }
    preloads["installed"] = (*_WITH_MODELS, _INSTALLED)
    preloads["fleet"] = (*_PLAIN, "duscode.actors.drivers.fleet.jobs:warm_up")
    try:
        idle_seconds = float(environment.get("DUS_IDLE_SECONDS", 60))
    except ValueError:
        idle_seconds = 0
    if not idle_seconds > 0:
        raise UsageError("DUS_IDLE_SECONDS must be a number above zero. Correct or unset it.")
    return Boot(
        places,
        _PERMANENT,
        {"plain": _PLAIN, **preloads},
        INBOX,
        sys.executable,
        {os.fsencode(name): os.fsencode(value) for name, value in kept.items()},
        idle_seconds,
        # Apple's system libraries are not safe to use after a fork.
        fork=sys.platform != "darwin" and not environment.get("DUS_SPAWN"),
    )
