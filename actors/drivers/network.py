"""The proxy and the CAs that an environment names, which need not be this process's own."""

import ssl
import urllib.request
from collections.abc import Mapping
from urllib.parse import urlsplit

_CA_FILES = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")


def is_loopback(url: str) -> bool:
    return urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")


def proxy_for(url: str, environment: Mapping[str, str]) -> str | None:
    def setting(name: str) -> str:
        return environment.get(f"{name}_proxy") or environment.get(f"{name.upper()}_PROXY", "")

    address = urlsplit(url)
    proxy = setting(address.scheme) or setting("all")
    bypass = urllib.request.proxy_bypass_environment  # type: ignore[attr-defined]
    if not proxy or is_loopback(url) or bypass(address.netloc, {"no": setting("no")}):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"


def ca_file(environment: Mapping[str, str]) -> str | None:
    return next(filter(None, map(environment.get, _CA_FILES)), None)


def trusted(environment: Mapping[str, str]) -> ssl.SSLContext | bool:
    file, folder = ca_file(environment), environment.get("SSL_CERT_DIR") or None
    return ssl.create_default_context(cafile=file, capath=folder) if file or folder else True
