"""Runs 500 tracks on one supervisor, and fails if anything that it holds has grown.

    python -m tests.bench.soak [TRACKS]

Each run of 25 has commands, agents, reviews, a fix round, a join, a wait, a killed command and
a dropped track, and is then finished and cleaned. The first two runs warm up. Each run's own branch
and snapshots stay until they are old, so a last `dus clean` with no age must take them. Linux only.
"""

import json
import re
import sys
from typing import NamedTuple

import psutil

from tests.bench.timing import project
from tests.support.model_server import ModelServer, call
from tests.support.story import by_round, statuses, track, until

TRACKS_A_RUN, WARM_UP_RUNS = 25, 2
MOST_GROWTH_MB = 10
"""Each of the four journal connections caches up to 2 MB."""


class Held(NamedTuple):
    megabytes: int
    descriptors: int
    threads: int
    processes: int
    worktrees: int
    branches: int
    folders: int


def held(story):
    """At rest, when only the supervisor, its fork servers and its permanent actors are left."""
    until(lambda: not any(row["scope"] for row in story.dus("ps", "--json").json), "rest")
    (top,) = (row["pid"] for row in story.dus("ps", "--json").json if row["kind"] == "supervisor")
    processes = {psutil.Process(top), *psutil.Process(top).children(True), *story.processes()}
    folders = (story.places.data, story.places.runtime, story.places.state / "claims")
    return top, Held(
        sum(p.memory_full_info().pss for p in processes) // 10**6,
        sum(p.num_fds() for p in processes),
        sum(p.num_threads() for p in processes),
        len(processes),
        len(story.git("worktree", "list").splitlines()),
        len(story.git("branch", "--list", "duscode/w-*").splitlines()),
        sum(1 for folder in folders for pattern in ("*", "*/*") for _ in folder.glob(pattern)),
    )


def plan(run, count):
    names = [f"r{run}t{number}" for number in range(count)]
    fixed, killed, dropped, left, right, later, *rest = names
    once_killed = f"[ $DUS_ATTEMPT = 1 ] || kill -9 $$; echo > {killed}.txt"
    return [
        track(fixed, by_round(f"echo broken > {fixed}.txt", f"echo fine > {fixed}.txt")),
        track(killed, once_killed),
        track(dropped, "exit 1"),
        *(track(n, f"echo '- {n}' >> NEWS.md; echo > {n}.txt") for n in (left, right)),
        track(later, waits_for=[left]),
        *(track(name, False) for name in rest[:4]),
        *map(track, rest[4:]),
    ]


def model(request):
    if request.role == "reviewer":
        return call("submit_review", findings=[])
    name = re.search(r"r\d+t\d+", request.prompts[0])[0]
    steps = [call("run_command", command=f"echo {name} > {name}.txt"), "Done."]
    return steps[request.step] if request.role == "worker" else "No doc needs a change."


def one_run(story, number, count):
    story.run(*plan(number, count), shared_files=["NEWS.md"], expect=3)
    report = story.answer("track_failed", "drop", expect=1)
    assert list(statuses(report).values()).count("merged") == count - 1, json.dumps(report)
    story.dus("finish", expect=3)
    story.answer("merge", "merge", expect=1)
    until(lambda: len(story.events("session.finished")) == number + 1, "the merge")
    story.dus("clean")


def soak(story, runs, tracks_a_run=TRACKS_A_RUN):
    """Yields what is held after each run."""
    with ModelServer(model) as server:
        story.env["DUS_IDLE_SECONDS"] = "3600"
        story.commit({"NEWS.md": "# News\n\n"})
        story.settings(mode="auto", checks={"test": "! grep -q broken *.txt"}, **server.settings())
        for number in range(runs):
            one_run(story, number, tracks_a_run)
            server.requests.clear()
            yield held(story)


def main(tracks=500):
    with project() as story:
        samples = []
        print("tracks", *Held._fields)
        for sample in soak(story, int(tracks) // TRACKS_A_RUN):
            samples.append(sample)
            print(len(samples) * TRACKS_A_RUN, *sample[1], sep="\t", flush=True)
        story.dus("clean", "--older-than", "0")
        refs = story.git("for-each-ref", "--format=%(refname)").split()
        assert refs == ["refs/heads/main"], f"Left after `dus clean`: {refs}"
    (first_pid, warm), (last_pid, last) = samples[WARM_UP_RUNS - 1], samples[-1]
    allowed = warm._replace(megabytes=warm.megabytes + MOST_GROWTH_MB)
    grown = [name for name in Held._fields if getattr(last, name) > getattr(allowed, name)]
    assert first_pid == last_pid, "The supervisor was replaced."
    sys.exit(f"Grew: {', '.join(grown)}" if grown else 0)


if __name__ == "__main__":
    main(*sys.argv[1:])
