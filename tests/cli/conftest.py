import io
import json
import os
import subprocess
import sys

import pytest

from duscode.cli.commands import importing, knowledge
from duscode.cli.main import main


@pytest.fixture
def dus(tmp_path, monkeypatch, capsys):
    """Runs a command in this process, in `project/` with no commit. The home is `tmp_path`."""
    subprocess.run(["git", "init", "-q", tmp_path / "project"], check=True)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in [name for name in os.environ if name.startswith(("XDG_", "DUS_", "VISUAL"))]:
        monkeypatch.delenv(name)

    def run(*words, expect=0, typed=None):
        monkeypatch.setattr(sys, "argv", ["dus", *words])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        for module in (importing, knowledge):
            monkeypatch.setattr(module, "is_interactive", lambda: typed is not None)
        code, (out, err) = main(), capsys.readouterr()
        assert code == expect, err
        return json.loads(out) if "--json" in words and not code else out + err

    return run
