"""Reads the commands out of CI configs, Makefiles, package scripts and shell scripts."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from duscode.actors.guards.weakening.documents import Setting, settings_of
from duscode.actors.guards.weakening.shell import Command, commands_of
from duscode.actors.guards.weakening.source import Source

ALL_RUNS = 2
CI_FILE = re.compile(
    r"(?:(?:^|/)\.(?:github/(?:workflows|actions)|(?:gitea|forgejo)/workflows|circleci"
    r"|buildkite|gitlab|azure-pipelines"
    r"|woodpecker)/.*|(?:^|/)\.?ci/[^/]*|(?:gitlab-ci|travis|appveyor|-pipelines?|drone|woodpecker|cirrus))\.ya?ml$"
)
_MAKEFILE = re.compile(r"(?:^|/)(?:(?:GNU)?[Mm]akefile|[Jj]ustfile|[^/]*\.mk)$")
_COMMAND_KEY = re.compile(
    r"run|uses|(?:\w+_)?script|commands?(?:_pre|_post)?|cmds?|bash|pwsh|pipe|after_success"
)
_FORGIVING = re.compile(r"continue-?[oO]n-?[eE]rror|allow_failure|soft_fail|ignore_(?:outc|err).*")
_CONDITIONS = ("if", "when", "condition", "trigger", "only", "except")
_ALWAYS = re.compile(
    r"[${}\s]*(?:always\(\)|! ?cancelled\(\)|success\(\)(?: \|\| failure\(\))?|true|always"
    r"|on_success)[}\s]*"
)
_CHECKS = re.compile(r"(?:run )?(?:\w+ )?(?:test|check|lint|verif|validat)(?!out| out)")
_LAX_INPUT = re.compile(r"re-?run|retr[yi]|only-new")
_RULE = re.compile(r"([^\s:=#][^:=#]*):(?![:=])([^#=]*)(?:#.*)?")


class Step(NamedTuple):
    path: str
    job: str
    command: Command
    may_fail: int = 0  # Its job or step is marked so: 1 for some runs, or `ALL_RUNS`.
    condition: str = ""
    is_named_check: bool = False  # Its step or its script is called "test", "lint" or the like.


def steps_of(path: str, text: str) -> Iterator[Step]:
    name = path.rpartition("/")[2]
    if CI_FILE.search(path) or name in ("tox.ini", "tox.toml", "Taskfile.yml"):
        yield from _jobs(path, text, settings_of(path, text))
    elif name == "pyproject.toml":
        yield from _jobs(path, text, [s for s in settings_of(path, text) if "tox" in s.keys[:2]])
    elif name == "package.json":
        for keys, value in settings_of(path, text):
            if len(keys) == 2 and keys[0] == "scripts":
                yield from script_steps(path, keys[1], value)
    elif name == ".pre-commit-config.yaml":
        yield from _hooks(path, settings_of(path, text))
    elif name == "noxfile.py":
        yield from _sessions(path, Source(text, "python"))
    elif _MAKEFILE.search(path):
        yield from _recipes(path, text)
    elif name.endswith((".sh", ".bash")) or re.match(r"#!.*\b(?:ba|z|da)?sh\b", text):
        stops = bool(re.match(r"#!.* -[a-z]*e", text))
        yield from (Step(path, path, command) for command in commands_of(text, stops))


def script_steps(path: str, job: str, script: str) -> Iterator[Step]:
    is_named = bool(_CHECKS.match(job))
    return (Step(path, job, one, is_named_check=is_named) for one in commands_of(script, False))


def _jobs(path: str, text: str, settings: Sequence[Setting]) -> Iterator[Step]:
    marks: dict[tuple[str, ...], dict[str, str]] = defaultdict(dict)
    for keys, value in settings:
        if keys:
            marks[keys[:-1]]["forgiven" if _FORGIVING.fullmatch(keys[-1]) else keys[-1]] = value
        if keys[-2:-1] in (("allow_failure",), ("only",), ("except",)):
            marks[keys[:-2]][keys[-2].replace("allow_failure", "forgiven")] = value
        if (*keys[-2:], value) == ("on-fail", "strategy", "ignore"):
            marks[keys[:-2]]["forgiven"] = "true"
    values = {setting.value for setting in settings}
    prefix = "set -o pipefail\n" if "shell: bash" in text else ""
    for keys, value in _scripts(settings):
        job = next((key for key in keys if key not in ("jobs", "pipelines", "tasks")), "")
        if job.startswith(".") and job not in values:
            continue  # GitLab does not run a hidden job that nothing extends.
        around = [marks[keys[:depth]] for depth in range(len(keys))]
        lenient = {mark["forgiven"].lower() for mark in around if "forgiven" in mark} - {"false"}
        may_fail = ALL_RUNS if keys[-1] == "after_script" or "true" in lenient else bool(lenient)
        terms = (mark.get(key) for mark in around for key in _CONDITIONS)
        condition = " && ".join(term for term in terms if term and not _ALWAYS.fullmatch(term))
        title = around[-1].get("name", "").lower()
        is_named = keys[-1] != "uses" and bool(_CHECKS.match(title))
        if keys[-1] == "uses":
            inputs = marks[(*keys[:-1], "with")]
            words = [value.partition("@")[0], inputs.get("command", ""), inputs.get("args", "")]
            words += (f"--{k}" for k in inputs if _LAX_INPUT.match(k) and inputs[k] != "false")
            value = " ".join(words).replace("actions-rs/", "")
            if "false" in (inputs.get("fail_ci_if_error"), inputs.get("fail-on-error")):
                may_fail = ALL_RUNS
        value = re.sub(r"(?m)^- ?(\w.*)", r"\1 || true", value)  # As tox marks it.
        for command in commands_of(prefix + value, True):
            yield Step(path, job, command, may_fail, condition, is_named)


def _scripts(settings: Sequence[Setting]) -> list[Setting]:
    """A list of lines is one script; in tox's TOML, a list of words is one command."""
    scripts = defaultdict(list)
    for keys, value in settings:
        is_argv = keys[-2:-1] == ("commands",) and keys[-1].startswith("#")
        is_input = "with" in keys and keys[-1] != "run"
        if keys and (is_argv or _COMMAND_KEY.fullmatch(keys[-1])) and not is_input:
            scripts[keys].append(value + (" " if is_argv else "\n"))
    return [Setting(keys, "".join(parts).strip()) for keys, parts in scripts.items()]


def _hooks(path: str, settings: Sequence[Setting]) -> Iterator[Step]:
    hooks: dict[tuple[str, ...], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for keys, value in settings:
        if "hooks" in keys:
            hooks[keys[:-1]][keys[-1]].append(value)
    for hook in hooks.values():
        words = [*" ".join(hook["entry"] or hook["id"]).split(), *hook["args"]]
        condition = "manual" if hook["stages"] == ["manual"] else ""
        yield Step(path, "hooks", Command(tuple(words)), False, condition, True)
        for plugin in hook["additional_dependencies"]:
            if name := re.match(r"(?:flake8|eslint-plugin)-[a-z][\w-]*", plugin):
                yield Step(path, name[0], Command((name[0],)), False, condition, True)


def _sessions(path: str, source: Source) -> Iterator[Step]:
    job = ""
    for found in re.finditer(r"(?m)^def (\w+)|\.run\(|(?<=pytest)\w*+ ?= ?[(\[]", source.shape):
        job = found[1] or job
        if not found[1]:
            call = source.code[found.end() : source.closing(found.end() - 1)][:4000]
            words = tuple(re.findall(r"""["']([^"'\n]*)["']""", re.split(r",\s*+\w++=", call)[0]))
            words = words if found[0] == ".run(" else ("pytest", *words)
            yield Step(path, job, Command(words, "success_codes" in call))


def _recipes(path: str, text: str) -> Iterator[Step]:
    """A target's prerequisites count as its first commands."""
    text = text.replace("\\\n", " ")
    variables = dict(re.findall(r"^(\w+) *[:?]?= *(.{,200})$", text, re.MULTILINE))
    job, ignores_all = "", bool(re.search(r"^\.IGNORE *: *$", text, re.MULTILINE))
    gates: list[str] = []
    for line in text.split("\n"):
        line = re.sub(r"\$[({](\w+)[)}]", lambda found: variables.get(found[1], found[0]), line)
        if re.match(r"ifn?(?:def|eq)\b|endif", line):
            gates = gates[:-1] if line.startswith("endif") else [*gates[-9:], line]
        elif line[:1] in ("\t", " ") and job:
            recipe = line.lstrip("\t @+-")
            may_fail = ignores_all or "-" in line[: len(line) - len(recipe)]
            for command in commands_of(recipe, False):
                forgiven = command._replace(is_forgiven=command.is_forgiven or may_fail)
                yield Step(path, job, forgiven, condition=" && ".join(gates))
        elif rule := _RULE.fullmatch(line):
            job = "" if line.startswith(".") else rule[1].strip()
            needs, _, recipe = rule[2].partition(";")
            for target in needs.split() if job else ():
                yield Step(path, job, Command(("make", target)))
            yield from script_steps(path, job, recipe)
