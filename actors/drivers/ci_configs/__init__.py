"""Writes a host's CI config from a project's checks."""

import os
import re
from collections.abc import Iterable

import yaml
from msgspec import Struct
from msgspec.structs import replace

from duscode.actors.drivers.ci_configs import formats
from duscode.actors.drivers.ci_configs.needs import Needs
from duscode.actors.drivers.toolchains.detection import detect
from duscode.actors.drivers.toolchains.project import Project, ProjectFiles
from duscode.protocol.terms import Recipe

_FORMATS = {
    "github": (".github/workflows/ci.yml", formats.actions),
    "gitea": (".gitea/workflows/ci.yml", formats.actions),
    "forgejo": (".forgejo/workflows/ci.yml", formats.actions),
    "gitlab": (".gitlab-ci.yml", formats.gitlab),
    "bitbucket": ("bitbucket-pipelines.yml", formats.bitbucket),
}
_WORKFLOW_FOLDERS = {
    "github": "github",
    **dict.fromkeys(("gitea", "forgejo"), "forgejo|gitea|github"),
}
"""A host reads only the first of these that exists, so a new one would turn the others off."""


class CiConfig(Struct, frozen=True):
    path: str
    text: str
    notes: tuple[str, ...] = ()
    """Where each version comes from, and what the owner should look at."""


def config_for(kind: str, files: ProjectFiles, recipe: Recipe, default_branch: str) -> CiConfig:
    """`kind` is a host's, as in the `hosts` setting. The recipe must have a check."""
    path, write = _FORMATS[kind]
    if not recipe.setup:  # The owner's own checks lean on what the owner has installed.
        recipe = replace(recipe, setup=detect(files, os.environ).setup)
    needs = Needs(Project(files, ""), recipe)
    text = yaml.dump(write(needs, default_branch), Dumper=_Dumper, sort_keys=False, width=10_000)
    # YAML 1.1 would read a bare `on` as true, so the library quotes it. No host does.
    return CiConfig(path, re.sub(r"^'on':", "on:", text, flags=re.M), tuple(needs.notes))


def configs_among(paths: Iterable[str], kind: str) -> list[str]:
    """The files that already configure this host's CI."""
    own = _FORMATS[kind][0]
    workflow = re.compile(rf"\.({_WORKFLOW_FOLDERS.get(kind)})/workflows/[^/]+\.ya?ml")
    return [p for p in paths if p == own or (kind in _WORKFLOW_FOLDERS and workflow.fullmatch(p))]


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, indentless=False)

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)
