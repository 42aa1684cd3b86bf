"""Edits a plan, one field of one track at a time. Checking it is the runner's part."""

from msgspec.structs import replace

from duscode.cli.repl.dialogs import Dialogs
from duscode.cli.repl.menu import Item
from duscode.protocol.plan import Plan, TrackPlan

_FIELDS = {
    "title": "Title",
    "builds": "Builds",
    "files": "Files",
    "done": "Done when",
    "waits_for": "Waits for",
    "one_at_a_time": "One at a time",
    "try_it": "Try it",
    "name": "Name",
}
_REMOVE = "remove"


async def edit_plan(dialogs: Dialogs, plan: Plan) -> Plan | None:
    """None if the owner backs out, which drops the edits."""
    title, start = "Edit the plan", 0
    while (choice := await dialogs.pick(title, _parts(plan), start)) not in (None, "save"):
        before = plan
        if isinstance(choice, int):
            plan = await _edit_track(dialogs, plan, choice)
        elif choice == "add":
            plan = await _add_track(dialogs, plan)
        elif (text := await _ask(dialogs, "Shared files", plan.shared_files)) is not None:
            plan = replace(plan, shared_files=_split(text))
        start = [item.value for item in _parts(plan)].index(choice if plan == before else "save")
    return plan if choice else None


def _parts(plan: Plan) -> list[Item[int | str]]:
    tracks: list[Item[int | str]] = [Item(n, t.name, t.builds) for n, t in enumerate(plan.tracks)]
    return [
        *tracks,
        Item("shared", "Shared files", _shown(plan.shared_files) or "none"),
        Item("add", "Add a track"),
        Item("save", "Save", "Check the plan again"),
    ]


async def _edit_track(dialogs: Dialogs, plan: Plan, place: int) -> Plan:
    track = plan.tracks[place]
    items = [Item(name, label, _shown(getattr(track, name))) for name, label in _FIELDS.items()]
    field = await dialogs.pick(f"Edit {track.name}", [*items, Item(_REMOVE, "Remove this track")])
    if field == _REMOVE:
        return _with_track(plan, place, None)
    if field == "one_at_a_time":
        return _with_track(plan, place, replace(track, one_at_a_time=not track.one_at_a_time))
    if not field:
        return plan
    old = getattr(track, field)
    if (text := await _ask(dialogs, f"{track.name}: {_FIELDS[field]}", old)) is None:
        return plan
    new = _split(text) if isinstance(old, tuple) else text
    return _with_track(plan, place, replace(track, **{field: new}))


async def _add_track(dialogs: Dialogs, plan: Plan) -> Plan:
    name = await dialogs.words("The new track's name")
    builds = name and await dialogs.words(f"{name}: Builds")
    files = builds and await _ask(dialogs, f"{name}: Files", ())
    if not (name and builds and files):
        return plan
    return replace(plan, tracks=(*plan.tracks, TrackPlan(name, builds, _split(files))))


def _with_track(plan: Plan, place: int, new: TrackPlan | None) -> Plan:
    """The waits of the other tracks follow one that is renamed or removed."""
    old, now = plan.tracks[place].name, [new.name] if new else []

    def follow(track: TrackPlan) -> TrackPlan:
        waits = (name for wait in track.waits_for for name in (now if wait == old else [wait]))
        return replace(track, waits_for=tuple(waits))

    tracks = (new if number == place else follow(t) for number, t in enumerate(plan.tracks))
    return replace(plan, tracks=tuple(filter(None, tracks)))


async def _ask(dialogs: Dialogs, title: str, old: str | tuple[str, ...]) -> str | None:
    return await dialogs.words(
        title + (", with commas between" if isinstance(old, tuple) else ""), _shown(old)
    )


def _shown(value: str | bool | tuple[str, ...]) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return value if isinstance(value, str) else ", ".join(value)


def _split(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.replace("\n", ",").split(","))))
