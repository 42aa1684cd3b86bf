"""Times eight independent queued requests on four workers, and the same in order.

The scripted model takes SECONDS for each reply: three for a request, one for its review, and one
to predict them all, since the requests name no file. The check takes 0.1 s. Each time runs from
`dus queue add`, in an empty home, to the end of `dus continue`.
Run: python -m tests.bench.queueing [ROUNDS] [SECONDS]
"""

import json
import os
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from tests.support.model_server import ModelServer, call
from tests.support.story import Story, statuses

NUMBERS = range(1, 9)


def model(seconds):
    def script(request):
        time.sleep(seconds)
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        if not request.tools:
            return json.dumps([{"request": n, "files": [f"part{n}.txt"]} for n in NUMBERS])
        path = f"part{re.search(r'[1-8]', request.prompt)[0]}.txt"
        steps = (
            call("list_files", glob="*"),
            call("write_file", path=path, content="x\n"),
            "Done.",
        )
        return steps[request.step]

    return ModelServer(script)


def one_run(seconds, *, parallel):
    with (
        tempfile.TemporaryDirectory() as folder,
        Story(Path(folder)) as story,
        model(seconds) as server,
    ):
        story.settings(mode="auto", checks={"test": "sleep 0.1"}, **server.settings())
        story.settings(workers={"maxConcurrent": 4}, queue={"parallel": parallel})
        began = time.monotonic()
        story.dus("queue", "add", *(f"Build part {number}" for number in NUMBERS))
        report = story.dus("continue", "--json").json
        assert list(statuses(report).values()) == ["merged"] * len(NUMBERS)
        return time.monotonic() - began


def main(rounds=3, seconds=2):
    seconds = float(seconds)
    pairs = [[one_run(seconds, parallel=p) for p in (True, False)] for _ in range(int(rounds))]
    together, in_order = map(statistics.median, zip(*pairs, strict=True))
    print(f"{len(pairs)} rounds, {seconds:g} s a reply, load {os.getloadavg()[0]:.1f}; medians")
    print(f"in order      {in_order:6.1f} s")
    print(f"four workers  {together:6.1f} s  {in_order / together:.2f}x sooner")


if __name__ == "__main__":
    main(*sys.argv[1:])
