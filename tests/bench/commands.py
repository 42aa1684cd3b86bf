"""Each command that shows or tidies, from launch to exit, beside starting Python."""

from tests.bench.timing import Row, command_seconds, python_seconds, seconds
from tests.bench.worked import Sizes, worked_project
from tests.support.model_server import KEY

QUICK = ("--version", "--help", "status")
QUICK_SECONDS = 0.15
GROWS_WITH = {
    "--version": "tracks",
    "--help": "tracks",
    "status": "tracks",
    "status --json": "tracks",
    "report": "tracks",
    "cards": "tracks",
    "ps": "tracks",
    "queue list": "tracks",
    "config": "tracks",
    "doctor": "tracks",
    "clean --dry-run": "tracks",
    "log big": "log_lines",
    "diff big": "diff_lines",
    "monitor --no-follow": "events",
    "monitor --no-follow --json": "events",
    "self-review": "events",
    "notices": "events",
    "feedback": "events",
    "skills list": "skills",
    "memory list": "memories",
    "lessons list": "memories",
}


def rows(scale):
    sizes = Sizes().times(scale)
    with worked_project(sizes) as story:
        story.env["ANTHROPIC_API_KEY"] = KEY  # For `dus doctor`, which calls no model.
        floor = python_seconds(story)

        def row(words, size, took):
            aim = QUICK_SECONDS if words.split()[0] in QUICK else None
            return Row(f"`dus {words}`", "command", sizes.of(size), took, "Python", floor, aim)

        def timed(words, repeats=5):
            return command_seconds(story, story.program, *words.split(), repeats=repeats)

        for words, size in GROWS_WITH.items():
            yield row(words, size, timed(words))
        yield row("up", "events", timed("up", 1))
        yield row("status (running)", "tracks", timed("status"))
        yield row("finish", "tracks", seconds(lambda: finish(story)))
        yield row("down", "tracks", timed("down", 1))


def finish(story):
    """To its card, and from the answer to the merge."""
    (card,) = story.dus("finish", "--json", expect=3).json["cards"]
    story.dus("answer", card["id"], "merge")
    story.event("session.finished")
