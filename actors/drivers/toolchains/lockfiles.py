"""The command that brings each kind of lockfile up to date with its manifests."""

import posixpath

_NPM = "npm install --package-lock-only --ignore-scripts --no-audit --no-fund"
_BUN = "bun install --lockfile-only --ignore-scripts"
_COMMANDS = {
    "uv.lock": "uv lock",
    # Poetry 1 upgrades everything unless told not to. Poetry 2 does not, and refuses the option.
    "poetry.lock": (
        "if poetry lock --help | grep -q -e --no-update; "
        "then poetry lock --no-interaction --no-update; else poetry lock --no-interaction; fi"
    ),
    "pdm.lock": "pdm lock --update-reuse --skip :all",
    "Pipfile.lock": "pipenv lock",
    "package-lock.json": _NPM,
    "npm-shrinkwrap.json": _NPM,
    "pnpm-lock.yaml": "pnpm install --lockfile-only --no-frozen-lockfile --ignore-scripts",
    "yarn.lock": "yarn install --ignore-scripts --non-interactive",
    "bun.lock": _BUN,
    "bun.lockb": _BUN,
    "go.sum": "go list -mod=mod -deps -test ./... >/dev/null",
    "go.work.sum": "go list -deps -test all >/dev/null",
    "Cargo.lock": "cargo update --workspace",
    "Gemfile.lock": "bundle lock",
    "composer.lock": "composer update --minimal-changes --no-install --no-scripts --no-plugins",
}
_YARN_BERRY = "YARN_ENABLE_IMMUTABLE_INSTALLS=false yarn install --mode=update-lockfile"


def relock_command(path: str, content: bytes) -> str | None:
    """The shell command, for the lockfile's folder, that updates `content` as little as it can.

    `content` is one side's version, without conflict markers. None if no known tool owns the file.
    """
    name = posixpath.basename(path)
    if name == "yarn.lock" and b"\n__metadata:" in b"\n" + content:
        return _YARN_BERRY
    return _COMMANDS.get(name)
