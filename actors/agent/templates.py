"""Renders the template files in `prompts/`."""

from pathlib import Path

import jinja2

_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("prompts")),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)


def render(template: str, /, **values: object) -> str:
    return _TEMPLATES.get_template(template).render(values)


def load(*templates: str) -> None:
    for template in templates:
        _TEMPLATES.get_template(template)
