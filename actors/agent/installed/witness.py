"""Shows an installed agent's work in a session, and records which changes are its own.

Its steps are only reported, often after the fact. An edit is its own as far as the reported diff
goes. Whatever else has changed since the step before is in doubt.
"""

import contextlib
import os
from collections.abc import Sequence

from duscode.actors.agent.diffs import diff_of
from duscode.actors.agent.installed.approvals import EDITING
from duscode.actors.agent.sitting import Sitting
from duscode.actors.agent.tools.text_file import TextFile
from duscode.actors.agent.tools.tool import ToolError
from duscode.actors.drivers.acp.events import Action, Edit
from duscode.actors.drivers.sessions.edit_record import LARGEST_NEW_FILE
from duscode.actors.drivers.store.folders import real
from duscode.protocol.sessions import Entry


class Witness:
    def __init__(self, sitting: Sitting) -> None:
        self._sitting, self._edits = sitting, sitting.edits
        self._root = real(sitting.edits.copy.path)
        self._ran = False
        self._read: set[str] = set()

    def look(self) -> None:
        """What has changed up to now is not the doing of the agent's next step."""
        self._edits.begin(self._sitting.run)

    def leave(self, *, alone: bool) -> None:
        """The agent's turn is over, perhaps in the middle of a step."""
        if self._ran or not alone:
            self._sitting.tell_of_doubt(self._edits.end(self._sitting.run))
        else:
            self._edits.cancel()

    def saw(self, action: Action, line: str, *, alone: bool) -> None:
        """A step is over. `alone` says that no other is under way."""
        sitting, failed = self._sitting, action.status == "failed"
        sitting.show(Entry("tool", line, failed=failed))
        if action.kind == "read" and not failed:
            self._read.update(map(self._name, action.paths))
        by_file: dict[str, list[Edit]] = {}
        for edit in () if failed else action.edits:
            by_file.setdefault(name := self._name(edit.path), []).append(edit)
            sitting.show(Entry("diff", diff_of(name, edit.before, edit.after)))
        is_known = [self._claim(name, edits) for name, edits in by_file.items()]
        edited = action.kind in EDITING and not (failed or (is_known and all(is_known)))
        self._ran = self._ran or edited or action.kind == "execute"
        if self._ran and alone:
            self._ran = False
            sitting.tell_of_doubt(self._edits.end(sitting.run, goes_on=True))

    def _claim(self, name: str, edits: list[Edit]) -> bool:
        """False unless the diffs say what the file held before, and what it holds after."""
        if name.startswith("../"):
            return True
        earlier, now, path = self._edits.at_last_step(name), None, self._root / name
        with contextlib.suppress(OSError):
            if path.is_file() and path.stat().st_size <= LARGEST_NEW_FILE:
                now = path.read_bytes()
        pairs = [(edit.before, edit.after) for edit in edits]
        appeared = earlier is None and name in self._read
        if not appeared and (made := _replaced(earlier, pairs)) is not None:
            before, after = earlier, made
        elif now and (was := _replaced(now, [(new, old) for old, new in reversed(pairs)])):
            before, after = was, now
        else:
            return False
        with self._edits.rewriting(self._sitting.run, name, before, after):
            return True

    def _name(self, path: str) -> str:
        return os.path.relpath(real(self._root / path), self._root)


def _replaced(content: bytes | None, pairs: Sequence[tuple[str, str]]) -> bytes | None:
    """None unless each old text has exactly one place. A diff is of a whole file, or of a part."""
    with contextlib.suppress(ToolError):
        file = TextFile.of(content or b"")
        text = file.text
        for pair in pairs:
            old, new = (file.with_own_line_ends(each.removeprefix("\ufeff")) for each in pair)
            if text.count(old) != 1:
                return None
            text = text.replace(old, new)
        return file.encode(text)
    return None
