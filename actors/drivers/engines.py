"""Finds the keys and agents on this machine, and settles which of them does the work."""

from collections.abc import Mapping
from typing import NamedTuple

from duscode.actors.drivers.acp.presets import PRESETS, agent_names, find_program, preset_for
from duscode.actors.drivers.models.endpoints import VENDORS, key_variable
from duscode.actors.drivers.models.tiers import NO_MODEL, choose_tiers
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Models, Settings
from duscode.protocol.terms import Terms, Tiers

BUILT_IN = "built-in"
_BILLERS = {"anthropic": "Anthropic", "openai": "OpenAI", "google": "Google"}


class Offer(NamedTuple):
    engine: str
    """The value for the `engine` setting."""
    what: str
    """What it is, and who bills."""

    @property
    def is_agent(self) -> bool:
        return not _is_built_in(self.engine)


class Engine(NamedTuple):
    models: Tiers | None = None
    agent: str | None = None


def offers(settings: Settings, environment: Mapping[str, str]) -> list[Offer]:
    """Keys, then installed agents. Nothing is started and no login is read."""
    found = []
    for vendor, biller in _BILLERS.items():
        variable = key_variable(VENDORS[vendor], environment)
        if variable and vendor not in settings.providers:
            what = f"Duscode's own agent with {variable}. {biller} bills that key for every call."
            found.append(Offer(f"{BUILT_IN}:{vendor}", what))
    for name in agent_names(settings):
        preset = preset_for(name, settings)
        if find_program(preset.command[0], environment):
            what = (
                f"{preset.title} on its own login, billed as when you use it yourself. It gets no "
                "API key. In the sandbox, it and its commands have the network and that login."
            )
            found.append(Offer(name, what))
    return found


def missing_adapters(settings: Settings, environment: Mapping[str, str]) -> list[str]:
    return [
        f"{preset.title} is installed, and needs its adapter. {preset.install}"
        for name, preset in PRESETS.items()
        if name not in settings.agents
        and find_program(preset.companion, environment)
        and not find_program(preset.command[0], environment)
    ]


def no_engine(settings: Settings, environment: Mapping[str, str]) -> str:
    return " ".join([NO_MODEL, *missing_adapters(settings, environment)])


def is_chosen(settings: Settings) -> bool:
    return bool(settings.engine) or settings.models != Models()


def choose_engine(
    settings: Settings, environment: Mapping[str, str], *, needed: bool, before: Terms | None = None
) -> Engine:
    """The owner's choice, or else the only engine there is. Raises `UsageError`.

    Work that has no need of a model never gets an agent, or one of several engines, unasked.
    `before` are the terms of earlier work, whose engine is not left unasked either.
    """
    name = settings.engine or (BUILT_IN if is_chosen(settings) else None)
    if not name and before and before.models:
        name = before.agent or BUILT_IN
    name = name or _only_engine(offers(settings, environment), needed)
    if name and not _is_built_in(name):
        return _installed(name, settings, environment)
    models = choose_tiers(settings, environment, name.partition(":")[2]) if name else None
    if needed and not models:
        raise UsageError(no_engine(settings, environment))
    return Engine(models)


def _is_built_in(engine: str) -> bool:
    return engine.partition(":")[0] in (BUILT_IN, "builtin")


def _only_engine(found: list[Offer], needed: bool) -> str | None:
    if not any(offer.is_agent for offer in found):
        return BUILT_IN
    if not needed:
        return None
    if len(found) == 1:
        return found[0].engine
    choices = "".join(f"\n  {offer.engine}: {offer.what}" for offer in found)
    raise UsageError(
        "Several engines could do this work, and they are billed differently. Choose with "
        f"`dus setup`, or with `dus config set engine NAME`:{choices}"
    )


def _installed(name: str, settings: Settings, environment: Mapping[str, str]) -> Engine:
    preset = preset_for(name, settings)
    if not find_program(preset.command[0], environment):
        raise UsageError(
            f"The engine is {preset.title}, and `{preset.command[0]}` is not on the PATH. "
            f"{preset.install} `dus setup` chooses another engine."
        )
    return Engine(Tiers(name, name, name, name), name)
