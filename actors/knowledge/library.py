"""All that Dus knows in one project, for the agents, the commands and the REPL."""

from collections.abc import Mapping

from duscode.actors.knowledge.lessons import Lessons
from duscode.actors.knowledge.memories import Memories
from duscode.actors.knowledge.rules import Rules
from duscode.actors.knowledge.shelves import Shelves
from duscode.actors.knowledge.skills import Skills
from duscode.actors.knowledge.standing import Instructions
from duscode.protocol.environment import keys_in
from duscode.protocol.places import Places


class Library:
    """Making one reads nothing. Make a new one to see what others have changed since.

    library = Library(workspace.places, os.environ)
    now = picker.situation_of(workspace.project, workspace.history)
    picker.sections(library.skills.all(), now, query)      # What `/` shows.
    library.skills.create(Draft(name, description, steps), "project")
    library.skills.rewrite(skill, edited(library.skills.text(skill)))
    library.skills.delete(skill)
    send(with_skill(skill, typed))                         # Dus's turn does the rest.
    """

    def __init__(self, places: Places, environment: Mapping[str, str]) -> None:
        self.shelves = Shelves(places, keys_in(environment).values())
        self.memories = Memories(self.shelves)
        self.instructions = Instructions(self.shelves)
        self.rules = Rules(self.shelves)
        self.skills = Skills(self.shelves)
        self.lessons = Lessons(self.shelves)
