"""`dus`, with no command."""

import contextlib
import os
import sys
from argparse import Namespace
from pathlib import Path

from duscode.cli.terminal import Line, is_interactive, show
from duscode.protocol.errors import UsageError

_SWITCH_SECONDS = 0.0005
"""How long another thread may keep the one that echoes keys waiting. Python's own is 5 ms."""
_LEFT = {
    "working": "The work goes on without you.",
    "needs_you": "A card waits for you.",
    "stopped": "The work is stopped, and kept.",
    "paused": "The work is paused, and kept.",
}


def repl(options: Namespace) -> int:
    if not (is_interactive() and sys.stdout.isatty()) or os.environ.get("TERM") == "dumb":
        raise UsageError(
            'With no command, dus talks with you, and that needs a terminal. `dus run "REQUEST"` '
            "needs none, and `dus --help` lists the commands."
        )
    from duscode.cli.repl.app import Repl
    from duscode.cli.session import opening

    sys.setswitchinterval(_SWITCH_SECONDS)
    name: str | None = options.resume or "new"
    picks_session = options.resume == ""
    while name:
        is_new = name == "new"
        client = opening.new(worktree=options.own_worktree) if is_new else opening.resume(name)
        if not picks_session:
            show(_greeting(client.session.title, Path(client.session.folder)))
        screen = Repl(client, picks_session=picks_session)
        screen.run()
        name, picks_session = screen.next, False
        with contextlib.suppress(OSError):  # The terminal may have gone.
            view = client.view()
            if view.session.runs:
                back = f"`dus --resume {client.id}` comes back to this session."
                show([[], [f"{_LEFT.get(view.state, '')} {back}".strip()]])
    return 0


def _greeting(title: str, folder: Path) -> list[Line]:
    home = Path.home()
    place = f"~/{folder.relative_to(home)}" if folder.is_relative_to(home) else str(folder)
    second = title or "Say what you want built. / lists the commands, and @ names a file."
    return [
        [],
        [("Duscode", "bold cyan"), (f"  {place}", "dim")],
        [(second, "" if title else "dim")],
    ]
