"""The three formats of CI config, each as the document that its YAML holds."""

import re
from typing import Any

from duscode.actors.drivers.ci_configs.needs import Needs

Document = dict[str, Any]
_ACTIONS = {"python": "v6", "node": "v6", "go": "v6"}
_IN_IMAGES = {"go": "/go/pkg/mod", "cargo": "/usr/local/cargo/registry"}
_IN_PROJECT = ".duscode/cache/node_modules"
"""GitLab caches only what lies inside the project. Linters pass over one of these names."""
_VENV_FIRST = 'export PATH="$PWD/.venv/bin:$PATH"'
_NEEDS_SUBSHELL = re.compile(r"&&|(^|[\s;&|])((cd|exit|exec)\b|!\s)")
"""It could move or end the shell, or fail before a `&&` or by a `!`, which `-e` passes over."""


def actions(needs: Needs, default_branch: str) -> Document:
    whole = {"with": {"submodules": "recursive"}} if needs.submodules else {}
    steps: list[Document] = [{"uses": "actions/checkout@v5", **whole}]
    steps += [_set_up(runtime.name, version) for runtime, version in needs.runtimes.items()]
    if needs.caches:
        files = ", ".join(f"'{path}'" for path in needs.keys(*needs.caches))
        key = f"install-${{{{ hashFiles({files}) }}}}" if files else "install"
        folders = "\n".join(cache.folder for cache in needs.caches)
        steps.append({"uses": "actions/cache@v5", "with": {"path": folders, "key": key}})
    install = _apart(*needs.tools, needs.setup)
    if needs.uses_venv:
        install.append('echo "$PWD/.venv/bin" >> "$GITHUB_PATH"')
    if install:
        steps.append({"id": "install", "name": "Install", "run": _as_text("\n".join(install))})
    # One failed check does not hide the others' results.
    always = "${{ !cancelled() && steps.install.outcome == 'success' }}"
    condition = always if install else "${{ !cancelled() }}"
    for name, command in needs.checks.items():
        steps.append({"name": _as_text(name), "if": condition, "run": _as_text(command)})
    job = {"runs-on": "ubuntu-latest", "timeout-minutes": 30, **_some(env=needs.variables)}
    return {
        "name": "CI",
        "on": {"push": {"branches": [_as_glob(default_branch)]}, "pull_request": {}},
        "permissions": {"contents": "read"},
        "jobs": {"checks": {**job, "steps": steps}},
    }


def gitlab(needs: Needs, default_branch: str) -> Document:
    moved = {
        variable: f"$CI_PROJECT_DIR/{_IN_PROJECT}/{cache.name}"
        for cache in needs.caches
        for variable in cache.variables.split()
    }
    files = needs.keys(*needs.caches)[:2]
    key = {"files": files} if files else "install"
    cache = {"key": key, "paths": [f"{_IN_PROJECT}/"]} if moved else {}
    hide = [f"mkdir -p {_IN_PROJECT}", f"echo '*' > {_IN_PROJECT}/.gitignore"] if moved else []
    submodules = {"GIT_SUBMODULE_STRATEGY": "recursive"} if needs.submodules else {}
    when = (
        '$CI_PIPELINE_SOURCE == "merge_request_event"',
        "$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH",
    )
    return {
        "workflow": {"rules": [{"if": condition} for condition in when]},
        **_some(variables=moved | submodules),
        "default": _some(image=_image(needs), cache=cache, before_script=hide + _install(needs)),
        **{f"check:{name}": {"script": _apart(command)} for name, command in needs.checks.items()},
    }


def bitbucket(needs: Needs, default_branch: str) -> Document:
    caches: Document = {}
    for cache in needs.caches:
        files = needs.keys(cache)
        path = _IN_IMAGES.get(cache.name, cache.folder)
        caches[f"{cache.name}-cache"] = {"key": {"files": files}, "path": path} if files else path

    def steps() -> list[Document]:
        each = [
            {"step": _some(name=name, caches=list(caches), script=install + _apart(command))}
            for name, command in needs.checks.items()
        ]
        return [{"parallel": each}] if len(each) > 1 else each

    submodules = ["git submodule update --init --recursive"] if needs.submodules else []
    install = submodules + _install(needs)
    return {
        "image": _image(needs),
        **_some(definitions=_some(caches=caches)),
        "pipelines": {"branches": {default_branch: steps()}, "pull-requests": {"**": steps()}},
    }


def _set_up(name: str, version: str) -> Document:
    if name == "rust":
        return {"run": f"rustup default {'stable' if version == '1' else version}"}
    own_cache = {"cache": False} if name == "go" else {}
    options = {f"{name}-version": version, **own_cache}
    return {"uses": f"actions/setup-{name}@{_ACTIONS[name]}", "with": options}


def _image(needs: Needs) -> str:
    for runtime, version in needs.runtimes.items():
        return f"{'golang' if runtime.name == 'go' else runtime.name}:{version}"
    return "buildpack-deps:stable"


def _install(needs: Needs) -> list[str]:
    """For a job whose lines share one shell, in the image of its first language."""
    lines = [f"export {name}={value}" for name, value in needs.variables.items()]
    if others := list(needs.runtimes)[1:]:
        packages = " ".join(runtime.debian for runtime in others)
        lines += ["apt-get update", f"apt-get install -y {packages}"]
        names = " and ".join(runtime.name for runtime in others)
        needs.notes.append(f"A job has one image, so {names} comes from Debian, in its version.")
    venv = [_VENV_FIRST] if needs.uses_venv else []
    return [*lines, *_apart(*needs.tools, needs.setup), *venv]


def _apart(*commands: str | None) -> list[str]:
    return [f"(\n{each}\n)" if _NEEDS_SUBSHELL.search(each) else each for each in commands if each]


def _as_text(text: str) -> str:
    """GitHub would evaluate an expression in it."""
    return text.replace("${{", "${{ '${{' }}")


def _as_glob(branch: str) -> str:
    return re.sub(r"[+!]", r"\\\g<0>", branch)


def _some(**entries: object) -> Document:
    return {key: value for key, value in entries.items() if value}
