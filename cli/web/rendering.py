"""Templates to HTML. Every value is escaped, and its control characters are shown."""

import hashlib
import re
import time
from collections.abc import Iterable
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup, escape

from duscode.cli import pages
from duscode.cli.pages import shipping as ship_pages
from duscode.cli.terminal import Line, safe, safe_output
from duscode.protocol.queue.view import wait_line
from duscode.protocol.wording import check_line, counted


def fingerprint(shown: object) -> str:
    """Goes back with an answer, so that it counts only for what was on the screen."""
    return hashlib.sha256(msgspec.json.encode(shown)).hexdigest()


def render(template: str, **values: Any) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")


def _as_text(value: object) -> object:
    return safe(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _prose(text: str) -> Markup:
    """What Duscode's sentences put between backticks is set as code."""
    return Markup(re.sub(r"`([^`]+)`", r"<code>\1</code>", str(escape(safe(text)))))


def _plain(lines: Iterable[Line]) -> list[str]:
    """What a terminal would show, without its styles and its indents."""
    texts = ("".join(s if isinstance(s, str) else s[0] for s in line) for line in lines)
    return [text.strip() for text in texts]


def _clock(moment: float) -> str:
    recent = time.time() - moment < 12 * 3600
    return time.strftime("%H:%M:%S" if recent else "%d %b %H:%M", time.localtime(moment))


def _web_link(url: str) -> str:
    """A host or a CI job chooses these, so no other scheme is linked to."""
    return url if url.startswith(("https://", "http://")) else ""


_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("duscode.cli.web"),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals["pages"] = pages
_TEMPLATES.filters |= {
    "check_line": check_line,
    "clock": _clock,
    "counted": counted,
    "failed_jobs": ship_pages.failed_jobs,
    "fingerprint": fingerprint,
    "output": safe_output,
    "plain": _plain,
    "prose": _prose,
    "wait_line": wait_line,
    "web_link": _web_link,
    "words": lambda name: name.replace("_", " ").capitalize(),
}
