"""What tox installs for a project's tests, which the project often declares nowhere else."""

import re
from typing import NamedTuple

from duscode.actors.drivers.toolchains.project import Project, join, strings, table

INCLUDE = re.compile(r"\s*(?:-r|--requirement)[ =]*(\S+)")
"""A line, of tox's `deps` or a requirements file, that brings in another such file."""
_REFERENCE = re.compile(r"\{\[([^\[\]]+)\](\w+)\}")


class ToxNeeds(NamedTuple):
    packages: list[str]
    files: list[str]
    extras: list[str]
    groups: list[str]


def tox_needs(project: Project, folder: str) -> ToxNeeds:
    """From the base environment, without the lines for only some, such as `py38: mock`."""
    sections = project.ini(join(folder, "tox.ini"))
    in_toml = table(project.toml(join(folder, "pyproject.toml")), "tool", "tox", "env_run_base")
    in_toml = table(project.toml(join(folder, "tox.toml")), "env_run_base") or in_toml

    def values(key: str) -> list[str]:
        lines = strings(in_toml.get(key))
        for line in dict.fromkeys(_lines(sections, "testenv", key)[:200]):
            found = _REFERENCE.fullmatch(line)
            lines += _lines(sections, *found.groups())[:200] if found else [line]
        return [line for line in lines if ":" not in line]

    needs = [re.sub(r"\{tox(inidir|_root)\}/", "", v.replace("{/}", "/")) for v in values("deps")]
    files = [found[1] for need in needs if (found := INCLUDE.match(need))]
    return ToxNeeds(needs, files, values("extras"), values("dependency_groups"))


def _lines(sections: object, section: str, key: str) -> list[str]:
    lines = table(sections, section).get(key, "").splitlines()
    return ["".join(line.partition("#")[0].split()) for line in lines]
