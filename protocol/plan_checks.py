"""Checks a plan before it is saved or run, and puts its tracks in landing order."""

import heapq
import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from duscode.protocol.documents import convert, read_document, suggest
from duscode.protocol.errors import UsageError
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.plan_overlaps import overlap_problems
from duscode.protocol.scope import normalise

MAX_TRACKS = 1000
MAX_PATTERNS = 20_000
MAX_TEXT_BYTES = 100_000
MAX_PATTERN_LENGTH = 500
MAX_PATTERN_DEPTH = 50
_MAX_PROBLEMS = 20
_TEXTS = ("builds", "title", "done", "try_it", "command")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,59}")


def read_plan(path: Path) -> Plan:
    """Raises `UsageError`, naming every problem."""
    plan = convert(read_document(path), Plan, path)
    if problems := problems_in(plan):
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise UsageError(f"The plan in {path} cannot run:{listed}")
    return plan


def problems_in(plan: Plan) -> list[str]:
    """One sentence for each problem, with its fix. Empty for a sound plan."""
    for find in (_size_problems, _field_problems, _cycle_problems, _overlap_problems):
        if found := list(itertools.islice(find(plan), _MAX_PROBLEMS)):
            return found
    return []


def is_sound_pattern(pattern: str) -> bool:
    return not any(_path_problems("", (pattern,)))


def landing_order(plan: Plan) -> list[TrackPlan]:
    """Plan order, but each track after those it waits for. Tracks in a cycle are left out."""
    missing = [len(set(track.waits_for)) for track in plan.tracks]
    waiting = defaultdict(list)
    for place, track in enumerate(plan.tracks):
        for name in set(track.waits_for):
            waiting[name].append(place)
    free = [place for place, count in enumerate(missing) if not count]
    order = []
    while free:
        order.append(plan.tracks[heapq.heappop(free)])
        for place in waiting[order[-1].name]:
            missing[place] -= 1
            if not missing[place]:
                heapq.heappush(free, place)
    return order


def _size_problems(plan: Plan) -> Iterator[str]:
    if not plan.tracks:
        yield "It has no tracks. Add at least one."
    if len(plan.tracks) > MAX_TRACKS:
        yield f"It has {len(plan.tracks)} tracks, and the limit is {MAX_TRACKS}. Split it."
    if sum(len(track.files) for track in plan.tracks) + len(plan.shared_files) > MAX_PATTERNS:
        yield f"It names more than {MAX_PATTERNS:,} paths. Use patterns such as src/**."


def _field_problems(plan: Plan) -> Iterator[str]:
    names = {track.name for track in plan.tracks}
    for name, count in Counter(track.name.casefold() for track in plan.tracks).items():
        if count > 1:
            yield f"The name {_quoted(name)} is a duplicate: {count} tracks have it. Rename them."
    yield from _text_problems("The plan", {"title": plan.title, "steps": "".join(plan.steps)})
    yield from _path_problems("shared_files", plan.shared_files)
    for track in plan.tracks:
        yield from _track_problems(track, names)


def _track_problems(track: TrackPlan, names: set[str]) -> Iterator[str]:
    label = f"Track {_quoted(track.name)}"
    if not _NAME.fullmatch(track.name):
        yield f"{label} needs a name of up to 60 letters, digits, hyphens and underscores."
    if track.name.casefold().partition("-")[0] == "dus":
        yield f"{label} has a name that Dus keeps for its own work. Choose another."
    if not track.builds.strip():
        yield f"{label} has an empty `builds`. Say what it builds."
    if not track.files:
        yield f"{label} has no `files`. List the files that it may change."
    if track.command is not None and not track.command.strip():
        yield f"{label} has a `command` that cannot run. Write one, or leave the key out."
    yield from _text_problems(label, {key: getattr(track, key) or "" for key in _TEXTS})
    yield from _path_problems(label, track.files)
    for name in track.waits_for:
        if name not in names:
            hint = suggest(name, names) or " Remove it from `waits_for`."
            yield f"{label} waits for an unknown track, {_quoted(name)}.{hint}"


def _text_problems(label: str, texts: dict[str, str]) -> Iterator[str]:
    """These become commit messages and arguments, which cannot hold a NUL or be of any length."""
    for key, text in texts.items():
        if "\0" in text:
            yield f"{label} has a NUL character in `{key}`. Remove it."
        elif len(text.encode(errors="replace")) > MAX_TEXT_BYTES:
            yield (
                f"{label} has over {MAX_TEXT_BYTES:,} bytes in `{key}`. Put that in a committed "
                "file, and name the file."
            )


def _quoted(name: str) -> str:
    return f"`{name[:70]}{'…' if len(name) > 70 else ''}`"


def _path_problems(label: str, patterns: tuple[str, ...]) -> Iterator[str]:
    for pattern in map(str.strip, patterns):
        parts = normalise(pattern).split("/")
        if not pattern or re.search(r"[\x00-\x1f]", pattern):
            yield f"{label} has a path that is empty or holds a control character. Remove it."
        elif len(pattern) > MAX_PATTERN_LENGTH or len(parts) > MAX_PATTERN_DEPTH:
            yield f"{label} has a path that is too long: `{pattern[:40]}…`. Name its folder."
        elif parts[0] in ("", "..", "~") or re.match(r"[A-Za-z]:[/\\]", pattern):
            yield f"{label} names `{pattern}`, outside the project. Write paths from its root."
        elif ".git" in map(str.casefold, parts):
            yield f"{label} names `{pattern}`, which is git's own. Remove it."
        elif "\\" in pattern:
            yield f"{label} names `{pattern}`, with a backslash. Separate folders with `/`."
        elif re.search(r"\{.*,.*\}", pattern) or pattern.startswith("!"):
            yield f"{label} names `{pattern}`, but only * ** and ? are patterns. List each path."


def _cycle_problems(plan: Plan) -> Iterator[str]:
    placed = {track.name for track in landing_order(plan)}
    stuck = {track.name: track for track in plan.tracks if track.name not in placed}
    if not stuck:
        return
    path, name = [], next(iter(stuck))
    while name not in path:
        path.append(name)
        name = next(other for other in stuck[name].waits_for if other in stuck)
    circle = " -> ".join([*path[path.index(name) :], name])
    yield f"The waits are circular: {circle}. Remove one to break the cycle."


def _overlap_problems(plan: Plan) -> Iterator[str]:
    return overlap_problems(landing_order(plan), plan.shared_files)
