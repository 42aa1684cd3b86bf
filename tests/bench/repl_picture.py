"""Makes the manual's picture from a real run of the REPL, with a scripted model.

python tests/bench/repl_picture.py
"""

import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[2]))

from tests.support.model_server import ModelServer, Reply, call
from tests.support.pictures import svg
from tests.support.screens import CHOICES, Window
from tests.support.story import Story

REQUEST = "Add a CSV export, due-date reminders and a search command"
TRACKS = {
    "csv-export": ("A CSV export of the task list", "tasks/export.py"),
    "reminders": ("A reminder for each overdue task", "tasks/reminders.py"),
    "search": ("A search over titles and notes", "tasks/search.py"),
}
FINDING = {"severity": "major", "message": "A task due today counts as overdue"}


def script(request):
    if request.role == "lead":
        tracks = [{"name": n, "builds": b, "files": [f]} for n, (b, f) in TRACKS.items()]
        plan = call("propose_plan", title="Export, reminders and search", tracks=tracks)
        words = "These share only `Task`, which none of them changes, so they can run **at once**."
        return Reply(words, [plan]) if request.step else call("read_file", path="tasks/model.py")
    name = request.prompts[0].split("rack ", 1)[1].split()[0]
    if request.role == "reviewer":
        return call("submit_review", findings=[FINDING] * (name == "reminders"))
    if FINDING["message"] in request.prompt:
        return call("run_command", command="python3 -m tasks.reminders")
    if name == "search":
        return call("run_command", command="pip install rapidfuzz", network=True)
    return "Done." if request.step else call("write_file", path=TRACKS[name][1], content=SOURCE)


SOURCE = "import time\n\ntime.sleep(600)\n"
FILES = {"tasks/model.py": "class Task:\n    title: str\n"}

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        Story(Path(scratch), "home/tasks", FILES) as story,
        ModelServer(script) as server,
    ):
        story.settings(checks={"test": "python3 -m compileall -q tasks"}, **server.settings())
        with Window(story, columns=96, rows=42) as window:
            window.shows("Ask mode")
            window.say(REQUEST)
            window.answer("Start this plan")
            window.shows(rf"csv-export +Merged.*\n.*Fixing .*tasks.reminders[\s\S]*{CHOICES}")
            assert scratch not in window.screen.shown
            picture = Path(__file__).parents[2] / "docs/images/repl.svg"
            picture.parent.mkdir(exist_ok=True)
            picture.write_text(svg(window.screen))
