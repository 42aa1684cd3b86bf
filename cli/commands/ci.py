"""`dus ci init`: shows a CI config made from the project's checks, and writes it on a yes."""

import sys
from argparse import Namespace
from pathlib import Path

from msgspec.structs import asdict

from duscode.actors.drivers.ci_configs import CiConfig, config_for, configs_among
from duscode.actors.drivers.git.commit_files import CommitFiles
from duscode.actors.drivers.hosts.host import NoHost
from duscode.actors.drivers.hosts.remotes import find_remote
from duscode.cli.console.editor import agreed
from duscode.cli.terminal import say, show, show_json
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import UsageError
from duscode.protocol.wording import listed


def init(options: Namespace) -> int:
    workspace = Workspace()
    config = _config(workspace, options.host or _host_kind(workspace))
    path = Path(workspace.project.checkout, config.path)
    if path.exists() or not path.resolve().is_relative_to(workspace.project.checkout):
        raise UsageError(f"{config.path} exists, or a link leads it elsewhere. Move that first.")
    show(([line] for line in config.text.splitlines()), sys.stderr if options.json else None)
    for note in config.notes:
        say(note)
    if written := options.yes or agreed(f"Write {config.path}?"):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(config.text, encoding="utf-8")
    say(
        f"Wrote {config.path}. Commit and push it, and CI starts."
        if written
        else "Nothing was written. `dus ci init --yes` writes it."
    )
    if options.json:
        show_json({**asdict(config), "written": written})
    return 0 if written else 1


def _config(workspace: Workspace, kind: str) -> CiConfig:
    admission = workspace.admission
    admission.require_a_commit()
    files, recipe = CommitFiles(admission.git, "HEAD"), admission.recipe("HEAD")
    if existing := configs_among(files.paths, kind):
        raise UsageError(
            f"This project has CI already: {listed(existing)}. "
            "`dus doctor` lists the checks, if you want to add them there."
        )
    if not recipe.checks:
        raise UsageError(
            "Dus found no checks for CI to run. Name one with "
            "`dus config set checks.test COMMAND --project`."
        )
    return config_for(kind, files, recipe, admission.default_branch or "main")


def _host_kind(workspace: Workspace) -> str:
    admission = workspace.admission
    try:
        return find_remote(admission.git, workspace.settings.hosts, admission.environment).site.kind
    except NoHost as error:
        raise UsageError(f"{error} Or name the host: `dus ci init --host github`.") from None
