"""The tools that change files."""

import contextlib
from pathlib import PurePosixPath
from typing import Annotated

from duscode.actors.agent.diffs import diff_of
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.bounds import is_temporary
from duscode.actors.agent.tools.misses import explain_miss
from duscode.actors.agent.tools.reading import missing
from duscode.actors.agent.tools.text_file import TextFile, lines_of
from duscode.actors.agent.tools.tool import Arguments, Blocked, Tool, ToolError, about
from duscode.actors.drivers.git import shown
from duscode.actors.drivers.store.folders import hide_from_git
from duscode.actors.guards.masking import MASK
from duscode.actors.guards.permissions import edit_approval
from duscode.protocol.sessions import Entry

_MOST_PLACES = 10


class WriteFile(Arguments, frozen=True):
    path: Annotated[str, about("From the project's root. Missing folders are made.")]
    content: Annotated[str, about("The whole file.")]


class EditFile(Arguments, frozen=True):
    path: Annotated[str, about("From the project's root.")]
    old: Annotated[str, about("The exact text to replace, without line numbers.")]
    new: Annotated[str, about("The text to put in its place.")]
    replace_all: Annotated[bool, about("Replace every occurrence, as for a rename.")] = False


def write_file(bench: Bench, given: WriteFile) -> str:
    path = bench.bounds.writable(given.path)
    content = bench.bounds.read(path)
    file = TextFile.of(content or b"")
    text = file.with_own_line_ends(given.content.removeprefix("\ufeff" if file.mark else ""))
    remarks = _save(bench, path, content, text)
    return f"Wrote {path} ({len(lines_of(text))} lines).{remarks}"


def edit_file(bench: Bench, given: EditFile) -> str:
    path = bench.bounds.writable(given.path)
    if (content := bench.bounds.read(path)) is None:
        raise missing(bench, path)
    file, old = TextFile.of(content), given.old.replace("\r\n", "\n")
    if not old or given.old == given.new:
        raise ToolError("`old` must be some text of the file, and `new` must differ from it.")
    if not (places := _first_places(file.plain, old)):
        raise ToolError(explain_miss(bench.masker.mask(file.plain), old))
    count = file.plain.count(old)
    lines = ", ".join(str(file.plain.count("\n", 0, place) + 1) for place in places)
    if len(places) > 1 and not given.replace_all:
        raise ToolError(
            f"`old` occurs {max(count, 2)} times, at lines {lines}. Add neighbouring lines until "
            "it occurs once, or set replace_all."
        )
    remarks = _save(bench, path, content, file.replaced(old, given.new))
    return f"Edited {path} {f'at line {lines}' if count == 1 else f'in {count} places'}.{remarks}"


def _first_places(text: str, old: str) -> list[int]:
    """Where `old` starts. Two places that overlap are as ambiguous as two that do not."""
    places = [-1]
    while len(places) <= _MOST_PLACES and (place := text.find(old, places[-1] + 1)) >= 0:
        places.append(place)
    return places[1:]


def _save(bench: Bench, path: PurePosixPath, before: bytes | None, text: str) -> str:
    """Write the text if the owner agrees, and return what the model should also know."""
    file = TextFile.of(before or b"")
    if text.count(MASK) > file.text.count(MASK):
        raise Blocked(
            f"the text for {path} holds `{MASK}`, which stands for a secret that is hidden.",
            "Use edit_file on the text around it, and leave the secret where it is.",
        )
    content = file.encode(text)
    in_scope = bench.is_in_scope(path)
    if bench.sitting and before is not None and not is_temporary(path):
        _refuse_if_ignored(bench, path)
    approval, diff = None, ""
    if bench.step.mode != "auto" or bench.sitting:
        diff = bench.masker.mask(diff_of(shown(str(path)), file.text, text))
        approval = edit_approval(bench.step, shown(str(path)), diff, in_scope=in_scope)
    note = bench.begin(approval)
    with contextlib.ExitStack() as recorded:
        if sitting := bench.sitting:
            recorded.enter_context(sitting.edits.rewriting(sitting.run, str(path), before, content))
        if (approval or sitting) and bench.bounds.read(path) != before:
            when = "while the owner was asked" if approval else "just now"
            raise ToolError(f"{path} changed {when}. Read it again.")
        bench.bounds.write(path, content)
    bench.present(Entry("diff", diff))
    bench.changed = () if is_temporary(path) else (shown(str(path)),)
    hide_from_git(bench.assignment.copy.tmp)
    if in_scope:
        return note
    return (
        f"{note}\nWarning: {path} is outside your files, so work that changes it will be sent "
        "back. Undo this, and say in your report what you need there."
    )


def _refuse_if_ignored(bench: Bench, path: PurePosixPath) -> None:
    ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", str(path))
    if bench.assignment.copy.git.paths(*ignored):
        raise Blocked(
            f"git ignores {path}, so the owner could not undo a change to it.",
            "Tell the owner what to change there.",
        )


WRITE_FILE = Tool(
    "write_file",
    "Create a text file, or replace all of one. To change part of a file, use edit_file.",
    WriteFile,
    write_file,
    "edits",
    "writing {path}",
)
EDIT_FILE = Tool(
    "edit_file",
    "Replace one piece of text in a file that you have read. `old` must occur exactly once, with "
    "the same indentation. Line ends and encoding are kept for you.",
    EditFile,
    edit_file,
    "edits",
    "editing {path}",
)
