"""Takes text from the owner on a terminal: a line, or a page in their own editor."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from duscode.actors.knowledge.shelves import naming, read_text
from duscode.cli.terminal import is_interactive, safe
from duscode.protocol.errors import UsageError


def typed(question: str) -> str:
    """The end of the input counts as Ctrl-C."""
    if not (line := _line_after(question)):
        raise KeyboardInterrupt
    return line.strip()


def agreed(question: str) -> bool:
    return _line_after(f"{question} [y/N]").strip().lower() in ("y", "yes")


def _line_after(question: str) -> str:
    print(safe(question), end=" ", file=sys.stderr, flush=True)
    line = sys.stdin.readline()
    if not (line and sys.stdin.isatty()):  # No Enter was echoed.
        print(file=sys.stderr)
    return line


def edited(text: str) -> str:
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi" * is_interactive()
    if not editor:
        raise UsageError("There is no terminal to edit on. Give the new text after the name.")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "edit.md")
        path.write_text(f"{text.rstrip()}\n", encoding="utf-8")
        if code := subprocess.run(["sh", "-c", f'{editor} "$0"', path], check=False).returncode:
            raise UsageError(f"`{editor}` ended with exit code {code}, so nothing was changed.")
        with naming("The edited text"):
            return read_text(path)
