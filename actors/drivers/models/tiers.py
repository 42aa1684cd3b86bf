"""Chooses the model for each kind of work, from the settings and the keys present."""

from collections.abc import Mapping
from typing import NamedTuple

from duscode.actors.drivers.models.endpoints import VENDORS, find_endpoint, key_variable
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Settings
from duscode.protocol.terms import Tiers

NO_MODEL = (
    "A request needs a model, and none is set up. Set ANTHROPIC_API_KEY, OPENAI_API_KEY or "
    "GEMINI_API_KEY; install Claude Code, Codex, Gemini CLI or opencode and run `dus setup`; or "
    "name an OpenAI-compatible server under `providers` and its model under `models.standard` in "
    "your settings. `dus demo`, and plans whose tracks are commands, need no model."
)


class Defaults(NamedTuple):
    fast: str
    standard: str
    frontier: str
    reviewer: str


# The first vendor with a key is used, and no other sees code.
DEFAULTS = {
    "anthropic": Defaults(
        "claude-haiku-5-5", "claude-sonnet-5-6", "claude-opus-5-6", "claude-opus-5-6"
    ),
    "openai": Defaults("gpt-6-luna", "gpt-6.2-sol", "gpt-6.3-astra", "gpt-6.1-sol"),
    "google": Defaults(
        "gemini-3.5-flash-lite", "gemini-4-hydrogen", "gemini-4-argon", "gemini-4-neon"
    ),
}


def choose_tiers(
    settings: Settings, environment: Mapping[str, str], vendor: str = ""
) -> Tiers | None:
    """The tiers, or None when no model is set and no key is present.

    Models that are set also serve the tiers that are not. Raises `UsageError` for an unknown
    provider or a missing key. `vendor` is the only one whose defaults may be used.
    """
    models = settings.models
    fast, standard, frontier, reviewer, fallback = (
        name and find_endpoint(name, settings, environment).name
        for name in (
            models.fast,
            models.standard,
            models.frontier,
            models.reviewer,
            models.fallback,
        )
    )
    standard = standard or frontier or fast or reviewer
    if not standard and (defaults := _defaults(settings, environment, vendor)):
        fast, standard, frontier, reviewer = defaults
    standard = standard or fallback
    if not standard:
        return None
    another = next((name for name in (frontier, fast) if name and name != standard), standard)
    return Tiers(fast or standard, standard, frontier or standard, reviewer or another, fallback)


def _defaults(settings: Settings, environment: Mapping[str, str], vendor: str) -> list[str]:
    if vendor and vendor not in DEFAULTS:
        raise UsageError(f"`engine` names `{vendor}`, which is not one of {', '.join(DEFAULTS)}.")
    for provider, models in DEFAULTS.items():
        usable = provider not in settings.providers and key_variable(VENDORS[provider], environment)
        if provider == vendor or (usable and not vendor):
            return [find_endpoint(f"{provider}:{m}", settings, environment).name for m in models]
    return []
