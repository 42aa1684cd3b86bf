"""The conversation and the milestones, as rows for the terminal's own scrollback."""

import re
from collections.abc import Iterable

from duscode.cli import pages
from duscode.cli.repl.cards import diff_lines
from duscode.cli.repl.drawing import rows
from duscode.cli.terminal import Line, Span, safe_output
from duscode.protocol.bus.events import Event
from duscode.protocol.sessions import Entry
from duscode.protocol.wording import counted

_MOST_LINES = {"owner": 30, "diff": 40, "output": 6}
_REPLY_MARK: Span = ("● ", "cyan")
_COMMAND = re.compile(
    r"`dus (continue|stop|cards|status|report|setup|doctor|demo|log|diff|ship|notices|answer"
    r"|memory|skills|lessons|queue|local-ci|web)\b"
)
_ALL_WELL = re.compile(r"\AExit code 0\.\n(\(no output\)\Z)?")
_SKILL = re.compile(r"/([\w-]+)(?:\s+|$)")
_FINISH = re.compile(r"`dus finish[^`]*`")


class Scrollback:
    """Takes entries in order. A reply that streams is given out a whole block at a time."""

    def __init__(self) -> None:
        self._reply = ""
        self._reply_has_begun = False
        self._last_kind = ""

    def add(self, entries: Iterable[Entry], width: int) -> list[Line]:
        found: list[Line] = []
        for entry in entries:
            if not (entry.kind == "dus" and entry.continues):
                found += self.end_reply(width)
                self._reply_has_begun = False
            if entry.kind == "dus":
                self._reply += entry.text
            else:
                found += self._spaced(entry.kind, _entry_rows(entry, width))
        if self._reply:
            from duscode.cli.repl.drawing.markdown import settled

            found += self._give_out(settled(self._reply), width)
        return found

    def end_reply(self, width: int) -> list[Line]:
        return self._give_out(len(self._reply), width)

    def unsettled(self, width: int) -> list[Line]:
        """The end of the reply, which may still change."""
        if not self._reply.strip():
            return []
        from duscode.cli.repl.drawing.markdown import render_end

        return [[], *self._marked(render_end(self._reply, width - 2))]

    def milestone(self, event: Event, width: int) -> list[Line]:
        clock, *text = in_slashes(pages.event_line(event))
        return self._spaced("milestone", rows.hang([clock], [text], width))

    def page(self, lines: Iterable[Line], width: int) -> list[Line]:
        return self._spaced("page", rows.flow(map(in_slashes, lines), width))

    def _give_out(self, length: int, width: int) -> list[Line]:
        text, self._reply = self._reply[:length], self._reply[length:]
        if not text.strip():
            return []
        from duscode.cli.repl.drawing.markdown import render

        found = self._spaced("dus", self._marked(render(text, width - 2)))
        self._reply_has_begun = True
        return found

    def _marked(self, lines: list[Line]) -> list[Line]:
        first = "  " if self._reply_has_begun else _REPLY_MARK
        return [["  " if number else first, *row] for number, row in enumerate(lines)]

    def _spaced(self, kind: str, lines: list[Line]) -> list[Line]:
        """Steps stay together, and so do milestones. All else has a blank row before it."""
        if not lines:
            return []
        kind = "tool" if kind in ("diff", "output") else kind
        is_joined = kind == self._last_kind and kind in ("tool", "milestone", "notice")
        self._last_kind = kind
        return lines if is_joined else [[], *lines]


def owner_mark(skill: str, width: int) -> Line:
    chip = [(f"[{skill}]", "bold cyan"), (" ", "")] if skill else []
    return rows.fit([("› ", "bold cyan"), *chip], width // 2)


def owner_rows(text: str, width: int, skill: str = "") -> list[Line]:
    lines: list[Line] = [[(line, "bold")] for line in text.split("\n")]
    return rows.hang(owner_mark(skill, width), _first(lines, _MOST_LINES["owner"]), width)


def problem_rows(text: str, width: int) -> list[Line]:
    return [[], *rows.hang([("✗ ", "bold red")], [in_slashes([text])], width)]


def in_slashes(line: Line) -> Line:
    """Duscode's own advice names a shell command, which here has a shorter name."""
    return [(_with_slashes(text), style) for text, style in rows.spans(line)]


def _with_slashes(text: str) -> str:
    text = text.replace("`dus config", "`/settings").replace("`dus queue add", "`/queue")
    return _COMMAND.sub(r"`/\1", _FINISH.sub("`/finish`", text))


def _entry_rows(entry: Entry, width: int) -> list[Line]:
    text = entry.text.rstrip("\n")
    if entry.kind == "owner":
        skill = _SKILL.match(text)
        return (
            owner_rows(text[skill.end() :], width, skill[1]) if skill else owner_rows(text, width)
        )
    if entry.kind == "notice":
        mark = ("✗ ", "bold red") if entry.failed else ("◆ ", "magenta")
        return rows.hang([mark], [in_slashes([text])], width)
    if entry.kind == "tool":
        verb, space, rest = text.partition(" ")
        mark = ("  ✗ ", "red") if entry.failed else ("  ▸ ", "dim")
        return [rows.fit([mark, verb + space, (rest, "dim")], width)]
    if entry.kind == "diff":
        hunks = text[max(text.find("@@ "), 0) :].replace("\r\n", "\n")
        lines = _first(diff_lines(hunks, is_diff=True), _MOST_LINES["diff"])
    else:
        text = text if entry.failed else _ALL_WELL.sub("", text)
        lines = _last([[(line, "dim")] for line in safe_output(text).split("\n")])
    return [rows.fit([("    │ ", "dim"), *line], width) for line in lines if text]


def _first(lines: list[Line], most: int) -> list[Line]:
    more: Line = [(f"… {counted(len(lines) - most, 'more line')}", "dim")]
    return lines if len(lines) <= most + 1 else [*lines[:most], more]


def _last(lines: list[Line]) -> list[Line]:
    most = _MOST_LINES["output"]
    more: Line = [(f"… {counted(len(lines) - most, 'earlier line')}", "dim")]
    return lines if len(lines) <= most + 1 else [more, *lines[-most:]]
