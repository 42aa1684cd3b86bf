"""A scratch home, project and copies, for tests that run real commands."""

import os
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.sandbox import probe
from duscode.actors.drivers.shell.shell import Shell
from duscode.protocol.places import Places
from duscode.protocol.settings import Settings
from duscode.protocol.terms import Author, Recipe, Terms

SANDBOX_PROBLEM = probe()
needs_sandbox = pytest.mark.skipif(bool(SANDBOX_PROBLEM), reason=SANDBOX_PROBLEM or "")
either_way = pytest.mark.parametrize(
    "confinement", [pytest.param("sandbox", marks=needs_sandbox), "off"]
)
PYTHON = os.path.realpath(sys.executable)
_CALLER = """
import sys, json, msgspec, pathlib
from duscode.actors.drivers.shell.shell import Copy, Shell, Terms
terms, path, git_dir, environment, log, command = sys.argv[1:]
copy = Copy(pathlib.Path(path), pathlib.Path(git_dir))
with Shell(msgspec.json.decode(terms, type=Terms), copy, json.loads(environment)) as shell:
    show = lambda line: line and print(line, flush=True)
    shell.run(command, log=pathlib.Path(log), timeout=600, on_activity=show)
"""


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


class Site:
    def __init__(self, folder, files=None):
        self.folder = folder
        self.home = folder / "home"
        self.root = folder / "My Prój (v2)"
        self.log = folder / "log.txt"
        self.environment = {
            "HOME": str(self.home),
            "PATH": f"{Path(PYTHON).parent}:{os.environ['PATH']}",
            "LANG": "C.UTF-8",
        }
        own = [self.home / "duscode" / name for name in ("state", "data", "cache", "config")]
        for each in (*own, self.root):
            each.mkdir(parents=True)
        self.places = Places(str(self.root), str(self.root / ".git"), *map(str, own))
        write(self.home, {".gitconfig": "[user]\nname = Owner\nemail = owner@example.com\n"})
        self.git("init", "-q", "-b", "main")
        self.commit(files or {"README.md": "one\n"})

    def git(self, *arguments, cwd=None):
        return subprocess.check_output(
            ["git", *map(str, arguments)], cwd=cwd or self.root, env=self.environment, text=True
        )

    def commit(self, files):
        write(self.root, files)
        self.git("add", "-A")
        self.git("commit", "-qm", "Change")
        return self.git("rev-parse", "HEAD").strip()

    def copy(self, name="w-one", under=None):
        path = (under or self.places.data) / "_workers" / name
        self.git("worktree", "add", "-q", "-b", f"duscode/{name}", path)
        return Copy(path, self.root / ".git/worktrees" / name)

    def terms(self, confinement="sandbox", recipe=None, **settings):
        author = Author("Owner", "owner@example.com")
        recipe = recipe or Recipe()
        return Terms(self.places, Settings(**settings), "auto", recipe, author, 1, 1, confinement)

    def shell(self, copy, confinement="sandbox", **settings):
        return Shell(self.terms(confinement, **settings), copy, self.environment)

    def run(self, copy, command, confinement="sandbox", settings=None, **options):
        with self.shell(copy, confinement, **(settings or {})) as shell:
            return shell.run(command, log=self.log, timeout=60, **options)

    def caller(self, copy, command, confinement):
        """A program that runs the command in a shell and prints its activity."""
        terms, environment = map(msgspec.json.encode, (self.terms(confinement), self.environment))
        facts = [terms, copy.path, copy.git_dir, environment, self.log, command]
        return [sys.executable, "-c", _CALLER, *facts]
