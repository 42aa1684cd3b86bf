"""Skills in the `/` menu, and the dialogs that create, edit and delete one."""

import asyncio
import contextlib
import os
from pathlib import Path
from typing import TYPE_CHECKING

from duscode.actors.knowledge import picker
from duscode.actors.knowledge.entries import of_skill
from duscode.actors.knowledge.library import Library
from duscode.actors.knowledge.shelves import Reach
from duscode.actors.knowledge.skills import ICONS, Draft, Skill, Skills, problem_in, with_skill
from duscode.cli.repl.commands.knowledge import edit
from duscode.cli.repl.commands.slash import handler_of
from duscode.cli.repl.dialogs import Dialogs
from duscode.cli.repl.menu import Item
from duscode.cli.repl.sending import send
from duscode.cli.workspace import Workspace
from duscode.protocol.errors import UsageError
from duscode.protocol.places import Places

if TYPE_CHECKING:
    from duscode.cli.repl.app import Repl

_REACHES: list[Item[Reach]] = [
    Item("project", "This project", "In .duscode/skills, to commit"),
    Item("user", "All my projects", "Beside your own settings"),
]
_READ_ONLY = [Item(False, "It may change files"), Item(True, "It only reads", "In Plan mode")]


def skills_of(places: Places) -> Skills:
    return Library(places, os.environ).skills


def sections(folder: Path) -> dict[str, list[Item[str]]]:
    """The menu's items by heading. It runs git, so it is for another thread."""
    workspace = Workspace(folder)
    with contextlib.closing(workspace.history) as history:
        now = picker.situation_of(workspace.project, history)
    return {
        title: [Item(f"{_call(s)} ", f"/{s.name}", _about(s, why), title) for s, why in offers]
        for title, offers in picker.sections(skills_of(workspace.places).all(), now)
    }


async def skills(repl: "Repl", typed: str) -> None:
    """`use NAME` reaches a skill that is named like a command."""
    match typed.split(maxsplit=2):
        case []:
            await _manage(repl)
        case ["use", name]:
            repl.prompt.chip = skills_of(repl.places).find(name).name
        case ["use", name, words]:
            await send(repl, with_skill(skills_of(repl.places).find(name), words))
        case _:
            await repl.children.run_typed(["skills"], typed)


async def _manage(repl: "Repl") -> None:
    dialogs, skills = repl.prompt.dialogs, skills_of(repl.places)
    every = sorted(await asyncio.to_thread(skills.all), key=lambda s: s.source == "built-in")
    if problems := skills.problems():
        repl.tell([[("! ", "yellow"), problem] for problem in problems])
    items: list[Item[Skill | str]] = [Item("new", "Create a skill")]
    items += [Item(skill, skill.name, _about(skill), skill.source.capitalize()) for skill in every]
    chosen = await dialogs.pick("Skills", items)
    if isinstance(chosen, Skill):
        await _act_on(repl, skills, chosen)
    elif chosen and (made := await _create(dialogs, skills)):
        repl.tell([[f"Saved in {made.path}. {_call(made)} uses it."]])


async def _act_on(repl: "Repl", skills: Skills, skill: Skill) -> None:
    dialogs = repl.prompt.dialogs
    ways = ["Use", "Show", "Edit", *(["Delete"] if skill.source != "built-in" else [])]
    way = await dialogs.pick(f"{skill.title}: {skill.description}", [Item(w, w) for w in ways])
    sure = [Item(False, "Keep it"), Item(True, "Delete it")]
    if way == "Use":
        repl.prompt.chip = skill.name
    elif way == "Show":
        repl.tell([[line] for line in skills.text(skill).splitlines()])
    elif way == "Edit" and await edit(dialogs, of_skill(skills, skill)):
        repl.tell([[f"Saved {skill.name}."]])
    elif way == "Delete" and await dialogs.pick(f"Delete {skill.folder}?", sure):
        await asyncio.to_thread(skills.delete, skill)
        repl.tell([[f"Deleted {skill.name}."]])


async def _create(dialogs: Dialogs, skills: Skills) -> Skill | None:
    asked = ["Its name, as in add-page", "What it does, in a line", "Its steps: what Dus is to do"]
    texts, problem = ["", "", ""], ""
    while True:
        for place, question in enumerate(asked):
            if (
                text := await dialogs.words(f"{problem}\n{question}".strip(), texts[place])
            ) is None:
                return None
            texts[place] = text
        name, description, steps = texts
        if problem := problem_in(Draft(name, description, steps)) or "":
            continue
        kind = await dialogs.pick("Its kind", [Item(k, f"{icon} {k}") for k, icon in ICONS.items()])
        read_only = await dialogs.pick("What may it do?", _READ_ONLY) if kind else None
        reach = None if read_only is None else await dialogs.pick("Where is it for?", _REACHES)
        if not (kind and reach):
            return None
        draft = Draft(name, description, steps, category=kind, read_only=bool(read_only))
        try:
            return await asyncio.to_thread(skills.create, draft, reach)
        except UsageError as error:
            problem = str(error)


def _call(skill: Skill) -> str:
    """A skill named like a command, such as `ship`, must not set that command off."""
    return f"/skills use {skill.name}" if handler_of(skill.name) else f"/{skill.name}"


def _about(skill: Skill, why: str = "") -> str:
    facts = [
        "read-only" if skill.read_only else "",
        why.capitalize(),
        skill.specialist,
        skill.description,
    ]
    return f"{skill.icon} {' · '.join(filter(None, facts))}"
