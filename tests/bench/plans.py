"""Whole plans, from launch in an empty home to the command's exit, beside their ideal schedule.

Workers, checks and the scripted model only wait, and each notes how long it really took.
"""

import collections
import json
import re
import statistics
import time

from tests.bench.ideal import Measured, ideal_seconds
from tests.bench.timing import Row, add_files, project, seconds
from tests.support.model_server import ModelServer, call
from tests.support.story import track

WORKERS, CHECK_SLOTS = 3, 2
WORK_SECONDS, CHECK_SECONDS, REPLY_SECONDS = 2, 0.5, 1
LONGER = 10
_LONG_JOBS = f"A first {{}}, with jobs {LONGER} times as long"


class Clocked:
    """A project whose jobs note their own times."""

    def __init__(self, story, length=1):
        """`length` multiplies the time of every job."""
        self.story, self._length = story, length
        self._replies = collections.Counter()
        story.settings(mode="auto", checkSlots=CHECK_SLOTS, workers={"maxConcurrent": WORKERS})
        story.settings(checks={"test": self._noted("check", f"sleep {CHECK_SECONDS * length}")})

    def command(self, name, **keys):
        work = f"sleep {WORK_SECONDS * self._length}; echo {name} > {name}.txt"
        return track(name, self._noted(name, work), **keys)

    def model(self, count):
        def script(request):
            name = re.search(r"part\d+|$", request.prompts[0])[0]
            pause = REPLY_SECONDS * self._length
            self._replies[request.role, name] += seconds(lambda: time.sleep(pause))
            return _reply(request, name, count)

        return ModelServer(script)

    def row(self, feature, size, *commands, waits_for=None):
        """Runs the commands, of which the last prints the report."""
        self._replies.clear()
        began = time.perf_counter()
        for words in commands:
            result = self.story.dus(*words)
        took = time.perf_counter() - began
        ideal = self._ideal(result.json["tracks"], waits_for or {})
        return Row(feature, "command", size, took, "the ideal schedule", ideal, ideal * 1.15 + 1)

    def _ideal(self, rows, waits_for):
        noted, replies, tracks = collections.defaultdict(list), self._replies, []
        for name, began, ended in map(str.split, self.story.notes("jobs")):
            noted[name].append(float(ended) - float(began))
        for row in rows:
            assert row["verified"], row
            name, merge = row["name"], row["commit"]
            part = re.search(r"part\d+|$", self.story.git("diff", "--stat", f"{merge}^", merge))[0]
            work = sum(noted[name]) + replies.pop(("worker", part), 0)
            work += replies.pop(("lead", part), 0)
            review = replies.pop(("reviewer", part), 0)
            trees = self.story.git("rev-parse", f"{merge}^{{tree}}", f"{merge}^2^{{tree}}").split()
            tracks.append(Measured(name, work, review, waits_for.get(name, ()), len({*trees}) > 1))
        check, planning = statistics.mean(noted["check"]), replies.total()
        return ideal_seconds(tracks, check, workers=WORKERS, checks=CHECK_SLOTS, planning=planning)

    def _noted(self, name, work):
        now = "$(date +%s.%N)"
        return f"began={now}; {work}; {self.story.note('jobs', f'{name} $began {now}')}"


def _reply(request, name, count):
    if request.role == "reviewer":
        return call("submit_review", findings=[])
    if not request.tools:  # Which files the queued requests will change.
        return json.dumps([{"request": n + 1, "files": [f"part{n}.txt"]} for n in range(count)])
    if not name:
        tracks = [track(each, False, builds=f"Write {each}") for each in _names(count)]
        return call("propose_plan", title="Everything", tracks=tracks)
    return "Done." if request.step else call("write_file", path=f"{name}.txt", content="x\n")


def _names(count):
    return [f"part{number}" for number in range(count)]


def side_by_side(count):
    with project() as story:
        clocked = Clocked(story)
        run = ("run", "--json", "--plan", story.plan(*map(clocked.command, _names(count))))
        return clocked.row("A plan of independent tracks", f"{count} tracks", run)


def in_a_large_repository(files):
    """By hand, each worker would need a worktree too, and so would each check slot."""
    with project() as story:
        add_files(story, files)
        clocked = Clocked(story)
        run = ("run", "--json", "--plan", story.plan(*map(clocked.command, _names(6))))
        row = clocked.row("Six tracks in a large repository", f"{files:,} files", run)
        yield row
        folders = [story.folder / str(number) for number in range(6 + CHECK_SLOTS)]
        making = seconds(lambda: [story.git("worktree", "add", "-qd", each) for each in folders])
        by_hand, beside = row.its_seconds + making, "that, and `git worktree add` for each"
        yield Row("The same", "command", row.size, row.seconds, beside, by_hand)
        plan = story.plan(*map(clocked.command, _names(12)[6:]))
        yield clocked.row("The same, as a second plan", row.size, ("run", "--json", "--plan", plan))


def long_jobs_in_a_large_repository(files):
    with project() as story:
        add_files(story, files)
        clocked = Clocked(story, LONGER)
        run = ("run", "--json", "--plan", story.plan(*map(clocked.command, _names(6))))
        return clocked.row(_LONG_JOBS.format("plan there"), f"{files:,} files", run)


def chain(count):
    with project() as story:
        clocked, names = Clocked(story), _names(count)
        waits = {name: names[:place][-1:] for place, name in enumerate(names)}
        plan = story.plan(*(clocked.command(name, waits_for=waits[name]) for name in names))
        run = ("run", "--json", "--plan", plan)
        return clocked.row("A chain of tracks", f"{count} tracks", run, waits_for=waits)


def with_a_model(feature, size, count, *commands, warm=False, length=1):
    """`warm` has an earlier request leave a supervisor with the model's libraries loaded."""
    with project() as story, (clocked := Clocked(story, length)).model(count) as server:
        story.env |= server.environment("anthropic")
        if warm:
            story.dus("run", "--mode", "plan", "Plan everything")
        return clocked.row(feature, size, *commands)


def rows(scale):
    count = 6 * scale
    yield side_by_side(count)
    yield chain(3 * scale)
    yield from in_a_large_repository(5_000 * scale)
    yield long_jobs_in_a_large_repository(5_000 * scale)
    run = ("run", "--json", "Build everything")
    yield with_a_model("A request: plan, agents, reviews", f"{count} tracks", count, run)
    yield with_a_model("The same, as a second request", f"{count} tracks", count, run, warm=True)
    if scale == 1:
        yield with_a_model(_LONG_JOBS.format("request"), "6 tracks", count, run, length=LONGER)
    add = ("queue", "add", *(f"Build {name}" for name in _names(count)))
    yield with_a_model("The queue", f"{count} requests", count, add, ("continue", "--json"))
