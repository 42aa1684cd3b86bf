"""The scripts that must pass in GitLab CI or Bitbucket Pipelines."""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Any

from duscode.actors.drivers.toolchains.project import Project, strings, table

_GITLAB, _BITBUCKET = ".gitlab-ci.yml", "bitbucket-pipelines.yml"
_MAX_INCLUDES = 20
_MAX_TEMPLATES = 50
_REFERENCE_ENDS = (["script"], ["before_script"])

Table = dict[str, Any]


def pipeline_scripts(project: Project) -> Iterator[tuple[str, str]]:
    """Each with the path of its file."""
    yield from _gitlab_scripts(project)
    for step in _steps(project.yaml(_BITBUCKET).get("pipelines"), set()):
        yield _BITBUCKET, "\n".join(_lines(step["script"], {}, set()))


def _gitlab_scripts(project: Project) -> Iterator[tuple[str, str]]:
    """A job whose name starts with a dot runs only as a part of others."""
    config: Table = {}
    sources: dict[str, str] = {}
    for path in [*_included(project), _GITLAB]:
        for name, value in project.yaml(path).items():
            config[name], sources[name] = table(config, name) | table(value) or value, path
    usual = table(config, "default").get("before_script", config.get("before_script"))
    for name in (name for name in config if not name.startswith(".")):
        job = {"before_script": usual} | _with_templates(table(config, name), config, set())
        if "script" in job and _must_pass(job):
            lines = _lines([job["before_script"], job["script"]], config, set())
            yield sources[name], "\n".join(lines)


def _included(project: Project) -> list[str]:
    """The project's own files that its main one includes."""
    entries = _as_list(project.yaml(_GITLAB).get("include"))
    named = [name for each in entries for name in strings(table(each).get("local", each))]
    files = project.below("") if named else []
    candidates = [path for path in files if path.endswith((".yml", ".yaml"))]
    patterns = [name.lstrip("/") for name in named[: 2 * _MAX_INCLUDES]]
    paths = [path for path in candidates if any(fnmatchcase(path, each) for each in patterns)]
    return project.at_most(_MAX_INCLUDES, "files that GitLab's CI includes", paths)


def _with_templates(job: Table, config: Table, seen: set[int]) -> Table:
    """With the keys that it gets by `extends` or `<<`."""
    if not job or id(job) in seen or len(seen) > _MAX_TEMPLATES:
        return {}
    seen.add(id(job))
    inherited: Table = {}
    for template in [*map(config.get, strings(job.get("extends"))), *_as_list(job.get("<<"))[::-1]]:
        inherited |= _with_templates(table(template), config, seen)
    return inherited | job


def _steps(node: object, seen: set[int]) -> Iterator[Table]:
    """Bitbucket's. Aliases share nodes, so each node is visited once."""
    if id(node) in seen or not isinstance(node, dict | list) or not _must_pass(table(node)):
        return
    seen.add(id(node))
    if "script" in (step := table(node)):
        yield step
        return
    for key, child in step.items() if step else enumerate(node):
        if key != "custom":  # Those start only by hand or on a schedule.
            yield from _steps(child, seen)


def _must_pass(job: Table) -> bool:
    may_fail = (
        job.get("allow_failure") == "true" or table(job, "on-fail").get("strategy") == "ignore"
    )
    return not (
        may_fail or job.get("when") in ("manual", "never") or job.get("trigger") == "manual"
    )


def _lines(node: object, config: Table, seen: set[int]) -> Iterator[str]:
    """An alias nests a list in a script. A `!reference` to a job's script reads as a list too."""
    if isinstance(node, str):
        yield node
    elif isinstance(node, list) and id(node) not in seen and len(seen) < 2 * _MAX_TEMPLATES:
        seen.add(id(node))
        is_reference = node[-1:] in _REFERENCE_ENDS
        for child in [table(config, *strings(node[:-1])).get(node[-1])] if is_reference else node:
            yield from _lines(child, config, seen)


def _as_list(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]
