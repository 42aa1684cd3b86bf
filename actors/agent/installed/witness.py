"""Shows an installed agent's work in a session, and records which changes are its own.

Its steps are only reported, often after the fact, so each is compared with the files as the step
before left them.
"""

import os

from msgspec.structs import replace

from duscode.actors.agent.installed.approvals import EDITING
from duscode.actors.agent.sitting import Sitting
from duscode.actors.agent.tools.editing import diff_of
from duscode.actors.drivers.acp.events import Action
from duscode.actors.drivers.folders import real
from duscode.protocol.sessions import Entry


class Witness:
    def __init__(self, sitting: Sitting) -> None:
        self._sitting = sitting
        self._root = real(sitting.edits.copy.path)
        self.look()

    def look(self) -> None:
        """What has changed up to now is not the doing of the agent's next step."""
        self._sitting.edits.begin(self._sitting.run, only=[])

    def saw(self, action: Action, line: str, began: float, *, alone: bool) -> None:
        """A step is over. `alone` says that no other is under way."""
        sitting, failed = self._sitting, action.status == "failed"
        sitting.show(Entry("tool", line, failed=failed))
        for edit in () if failed else action.edits:
            sitting.show(Entry("diff", diff_of(self._name(edit.path), edit.before, edit.after)))
        if action.kind in (*EDITING, "execute"):
            names = tuple(os.fsencode(self._name(path)) for path in action.paths)
            only = names if names and action.kind in EDITING else None
            changed = sitting.edits.end(
                sitting.run,
                lambda step: replace(step, began=began, command=action.command, only=only),
                goes_on=True,
            )
            sitting.tell_of(*changed, by_command=alone and only is None)

    def _name(self, path: str) -> str:
        return os.path.relpath(real(self._root / path), self._root)
