"""Reads and edits a Django migration as text. None of the project's code is run."""

import re

_CLASS = re.compile(
    r"(?m)^\ufeff?class Migration\(.*:[^\r\n]*(?P<end>\r?\n)(?:\s*\n)?(?P<indent>[ \t]+)"
)
_PAIR = re.compile(
    r"""#.*|[(\[]\s*["'](?P<app>\w+)["']\s*,\s*["'](?P<name>[\w.-]+)["']\s*,?\s*[)\]]"""
)
_NEXT_MEMBER = re.compile(r"(?m)^[ \t]*(\w+\s*[=:]|def |@)|\Z")


def is_migration(text: str) -> bool:
    return bool(_CLASS.search(text))


def pairs(text: str, attribute: str) -> list[re.Match[str]]:
    """The `(app, name)` pairs in the class's `dependencies` or `replaces`."""
    if not (opening := _opening(text, attribute)):
        return []
    end = _NEXT_MEMBER.search(text, opening.end())
    assert end
    return [pair for pair in _PAIR.finditer(text, opening.end(), end.start()) if pair["app"]]


def with_parent(text: str, app: str, parent: str) -> str:
    """The migration, depending on `parent` in place of its last dependency within the app."""
    if own := [pair for pair in pairs(text, "dependencies") if pair["app"] == app]:
        start, end = max(own, key=lambda pair: pair["name"]).span("name")
        return text[:start] + parent + text[end:]
    quote = "'" if text.count("'") > text.count('"') else '"'
    pair = f"({quote}{app}{quote}, {quote}{parent}{quote})"
    if opening := _opening(text, "dependencies"):
        at = opening.end()
        space = re.compile(r"\s*").match(text, at)
        assert space
        if text.startswith("]", space.end()):
            return text[:at] + pair + text[space.end() :]
        return text[:at] + f"{space[0]}{pair},{'' if space[0] else ' '}" + text[at:]
    body = _CLASS.search(text)
    assert body
    member = f"dependencies = [{pair}]{body['end']}{body['indent']}"
    return text[: body.end()] + member + text[body.end() :]


def _opening(text: str, attribute: str) -> re.Match[str] | None:
    body = _CLASS.search(text)
    pattern = re.compile(rf"(?m)^[ \t]+{attribute}\b[^=\n]*=\s*[\[(]")
    return pattern.search(text, body.start()) if body else None
