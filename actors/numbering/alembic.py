"""Reads and edits an Alembic revision as text. None of the project's code is run."""

import re
from collections.abc import Mapping

_STRING = re.compile(r"""["']([^"'\n]+)["']""")


def values(text: str, variable: str) -> list[str]:
    """The ids in `revision`, `down_revision` or `branch_labels`."""
    found = _assignment(variable).search(text)
    return _STRING.findall(found["value"]) if found else []


def starts_a_branch(text: str) -> bool:
    """Whether it means to be a head of its own, or to merge several."""
    return bool(values(text, "branch_labels")) or len(values(text, "down_revision")) > 1


def with_parent(text: str, parent: str) -> str:
    revision = _assignment("revision").search(text)
    quote = "'" if revision and "'" in revision["value"] else '"'
    text = _assignment("down_revision").sub(lambda m: m["start"] + quote + parent + quote, text, 1)
    return re.sub(r"(?m)^Revises:[^\r\n]*", lambda _: f"Revises: {parent}", text, count=1)


def with_ids(text: str, ids: Mapping[str, str]) -> str:
    """The revision with these ids replaced, where it names itself and others."""

    def replace(statement: re.Match[str]) -> str:
        return re.sub(r"[\w.-]+", lambda word: ids.get(word[0], word[0]), statement[0])

    text = _assignment("(?:revision|down_revision|depends_on)").sub(replace, text)
    return re.sub(r"(?m)^(Revision ID|Revises):.*", replace, text)


def _assignment(variable: str) -> re.Pattern[str]:
    value = r"""None|"[^"\n]*"|'[^'\n]*'|\([^()]*\)|\[[^\[\]]*\]"""
    return re.compile(rf"(?m)^(?P<start>\ufeff?{variable}\b[^=\n]*=[ \t]*)(?P<value>{value})")
