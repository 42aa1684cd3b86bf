"""Why a project's own script may not serve as a check."""

import re

from duscode.actors.drivers.toolchains.scripts import Script

RUNS_NOTHING = "runs nothing"
_CHECKS_ONLY = r"(?!.* (--check|--check-only|--diff|-c)\b)"
_NEEDS_NETWORK = "needs the network or Docker, which checks do not have"
# Matched against each step: the program and its arguments.
_HAZARDS = {
    "keeps watching for changes": (
        r".* --watch(All)?(=true)?( |$)|(tsc|mocha|ava|vitest)\b.* -w( |$)"
        r"|vitest (watch|dev)\b|.* --ui\b|nodemon|ptw|cargo watch|cypress open"
    ),
    "rewrites files": (
        r".* --(fix|write|apply|apply-unsafe|in-place|updateSnapshot)( |$)"
        r"|(prettier|gofmt|goimports|gofumpt)\b.* -w( |$)|(jest|vitest)\b.* (-u|--update)( |$)"
        rf"|(black|isort|ruff format|cargo fmt|dprint fmt)\b{_CHECKS_ONLY}"
        r"|go fmt|go mod tidy|pre-commit run|prek run|sed -i"
    ),
    "publishes or deploys": (
        r"(npm|pnpm|yarn|bun|cargo|uv|poetry|changeset|lerna) publish|twine upload|git push"
        r"|semantic-release|goreleaser|gh release|codecov|coveralls|kubectl|terraform|vercel"
        r"|(\S+ ){0,2}(\S*/)?deploy(\.sh)?( |$)"
    ),
    _NEEDS_NETWORK: (
        r"docker|podman|curl |wget |tox\b|nox\b|hatch (run|test)|(uv )?pip3? install|uv sync"
        r"|poetry install|(npm|pnpm|yarn|bun) (install|i|ci|add|audit|dlx)( |$)|(cargo|go) install"
        r"|go get |go run \S+@|playwright install|rustup |sudo "
    ),
}


def hazard(script: Script) -> str | None:
    """What makes the script unfit, as words that follow "it", or None."""
    if "no test specified" in script.text:
        return "is npm's placeholder"
    if re.search(r"\b(uvx|pipx run) ", script.text):
        return _NEEDS_NETWORK
    for step in script.steps:
        for problem, pattern in _HAZARDS.items():
            if re.match(pattern, " ".join(step.words)):
                return problem
    return None if script.steps else RUNS_NOTHING
