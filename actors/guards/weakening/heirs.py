"""Says whether a command that is gone has left its work to another."""

import re
from collections.abc import Mapping, Sequence

from duscode.actors.guards.change import FileChange
from duscode.actors.guards.weakening.arguments import options_of
from duscode.actors.guards.weakening.reach import Reach
from duscode.actors.guards.weakening.steps import CI_FILE
from duscode.actors.guards.weakening.work import Work


class Heirs:
    """Of the commands `after` a change, some are `written` anew, and some of those are `added`.

    What the project's checks ran can be replaced only by something that they run.
    """

    def __init__(
        self,
        files: Mapping[str, FileChange],
        after: Sequence[Work],
        written: Sequence[Work],
        added: Sequence[Work],
        reach: Reach,
        has_new_rules: bool,
    ) -> None:
        texts = {path: change.new if path == change.path else "" for path, change in files.items()}
        counting = [work for work in added if work.counts]
        called = reach.of((work.step.command.text for work in counting), texts).tools
        self._families = {
            True: {work.purpose.family for work in counting if work.is_called},
            False: {purpose.family for purpose in called} | ({"lint"} if has_new_rules else set()),
        }
        for work in written:
            if "--cov" in dict(options_of(work.purpose.arguments)):
                self._families[work.is_called].add("coverage")
        self._added = {(w.place, key) for w in added for key in (None, w.purpose.arguments)}
        self._inlined = {w.place for w in written if w.purpose.family not in ("", "any")}
        self._hands_on = any(re.match(r"\./|.*/workflows/", w.step.command.text) for w in added)
        self._jobs = {work.place for work in after}
        self._in_file = {(work.step.path, work.step.command.words) for work in after}
        self._tools = {(w.step.path, w.purpose.tool) for w in after if w.is_check and w.counts}
        self._merged = {
            path
            for path, change in files.items()
            if not CI_FILE.search(path) or change.new.count("matrix") > change.old.count("matrix")
        }

    def replace(self, work: Work) -> bool:
        return self._still_runs(work) or self._fills_its_role(work)

    def _still_runs(self, work: Work) -> bool:
        """In a job that it merged with, or as another way to run the same tool."""
        path, words = work.step.path, work.step.command.words
        is_shortcut = path.endswith(("package.json", "Makefile")) and not work.is_called
        is_gone = work.place not in self._jobs
        if is_shortcut and is_gone and (path, work.purpose.tool) in self._tools:
            return True
        return path in self._merged and (path, words) in self._in_file

    def _fills_its_role(self, work: Work) -> bool:
        """One of its family does, and so does something that runs other checks."""
        family, families = work.purpose.family, self._families[work.is_called]
        if family == "any" and (any(families) or work.place in self._inlined):
            return True
        if family and {family, "any"} & families:
            return True
        if work.is_called:
            return False
        if family == "build" and "types" in families:
            return True
        if not family and (families or (work.place, None) in self._added):
            return True
        arguments = work.purpose.arguments
        return self._hands_on or bool(arguments and (work.place, arguments) in self._added)
