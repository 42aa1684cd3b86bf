"""Where a model is served, and with which key."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from duscode.protocol.documents import suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Price, Settings

Wire = Literal["anthropic", "google", "chat", "responses"]


class Vendor(NamedTuple):
    wire: Wire
    key_variables: tuple[str, ...]
    url_variable: str
    url: str


VENDORS = {
    "anthropic": Vendor(
        "anthropic", ("ANTHROPIC_API_KEY",), "ANTHROPIC_BASE_URL", "https://api.anthropic.com"
    ),
    "openai": Vendor(
        "responses", ("OPENAI_API_KEY",), "OPENAI_BASE_URL", "https://api.openai.com/v1"
    ),
    "google": Vendor(
        "google",
        ("GEMINI_API_KEY", "GOOGLE_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
        "https://generativelanguage.googleapis.com",
    ),
}
_ALIASES = {"gemini": "google", "google-gla": "google"}


@dataclass(frozen=True)
class Endpoint:
    provider: str
    model: str
    wire: Wire
    url: str
    key_variable: str | None
    key: str = field(repr=False)
    price: Price | None = None
    """The owner's own figure, for a model under `providers`."""

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"


def key_variable(vendor: Vendor, environment: Mapping[str, str]) -> str | None:
    """The variable that holds this vendor's key, if one does."""
    return next((name for name in vendor.key_variables if environment.get(name, "").strip()), None)


def find_endpoint(name: str, settings: Settings, environment: Mapping[str, str]) -> Endpoint:
    """Resolve `provider:model`. Raises `UsageError` for an unknown provider or a missing key."""
    provider, _, model = name.partition(":")
    if own := settings.providers.get(provider):
        key = _key(name, own.key_env, environment) if own.key_env else ""
        price = own.prices.get(model)
        return Endpoint(provider, model, "chat", own.base_url, own.key_env, key, price)
    provider = _ALIASES.get(provider, provider)
    if provider not in VENDORS:
        known = [*VENDORS, *settings.providers]
        raise UsageError(
            f"The model `{name}` names an unknown provider.{suggest(provider, known)} Use one of "
            f"{', '.join(known)}, or add `{provider}` with its `baseUrl` under `providers` in "
            "your settings."
        )
    vendor = VENDORS[provider]
    variable = key_variable(vendor, environment) or vendor.key_variables[0]
    url = environment.get(vendor.url_variable, "").strip()
    if url and not url.startswith(("http://", "https://")):
        raise UsageError(f"{vendor.url_variable} is not an http(s) address. Correct or unset it.")
    # Servers that stand in for OpenAI rarely speak its Responses API.
    wire = "chat" if url and vendor.wire == "responses" else vendor.wire
    key = _key(name, variable, environment)
    return Endpoint(provider, model, wire, url or vendor.url, variable, key)


def _key(model: str, variable: str, environment: Mapping[str, str]) -> str:
    key = environment.get(variable, "").strip()
    if not key:
        raise UsageError(
            f"The model `{model}` needs a key, and {variable} is not set. Set it, or choose "
            "another model under `models` in your settings."
        )
    if not (key.isascii() and key.isprintable()):
        raise UsageError(f"{variable} holds characters that no key has. Copy the key again.")
    return key
