"""What 500 skills and 1,000 memories add to the start of Dus's turn, and to its prompt.

python -m tests.bench.knowledge
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from duscode.actors.agent.knowing import knowledge_part
from duscode.actors.knowledge import briefing, front_matter
from duscode.actors.knowledge.judgement import Moment
from duscode.actors.knowledge.library import Library
from duscode.protocol.places import Places
from duscode.protocol.settings import Settings

SKILLS, MEMORIES, TRIES = 500, 1000, 9


def library_in(top):
    names = ("project", "project/.git", "state", "data", "cache", "config")
    return Library(Places(*(str(top / name) for name in names)), {})


def fill(top):
    """Skills of 8 KB, and memories with no index, which is the slower case."""
    shelves = library_in(top).shelves
    for number in range(SKILLS):
        about = " ".join(f"topic{(number * 7 + step) % 3000}" for step in range(25))
        text = front_matter.render({"name": f"s{number}", "description": about}, "A step.\n" * 1000)
        shelves.write(shelves.path("project", f"skills/s{number}/SKILL.md"), text)
    for number in range(MEMORIES):
        fields = {"name": f"m{number}", "description": f"Service {number} needs its own database"}
        text = front_matter.render(fields, "A detail.\n" * 50)
        shelves.write(shelves.path("project", f"memory/m{number}.md"), text)


def start_a_turn(top):
    """Prints the seconds, the CPU seconds and the characters. Each try is a process of its own."""
    knowledge_part(briefing.Briefing(), "lead")  # Templates are compiled before actors fork.
    began, cpu = time.perf_counter(), time.process_time()
    known = briefing.briefing_for(library_in(top), Settings(), "lead", Moment("Add topic7"))
    size = len(knowledge_part(known, "lead"))
    print(time.perf_counter() - began, time.process_time() - cpu, size)


def medians(top):
    command = [sys.executable, "-m", __spec__.name, top]
    tries = (map(float, subprocess.check_output(command).split()) for _ in range(TRIES))
    return [statistics.median(column) for column in zip(*tries, strict=True)]


def main():
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder).resolve()
        empty = medians(top)
        fill(top)
        full = medians(top)
    wall, cpu = ((full[place] - empty[place]) * 1000 for place in (0, 1))
    print(f"{SKILLS} skills and {MEMORIES} memories add {wall:.0f} ms ({cpu:.0f} ms of CPU)")
    print(f"prompt: {empty[2]:.0f} to {full[2]:.0f} characters, of at most {briefing.LONGEST}")


if __name__ == "__main__":
    start_a_turn(Path(sys.argv[1])) if sys.argv[1:] else main()
