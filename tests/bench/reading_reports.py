"""Times reading a check's log of 5 MB and of 50 MB, against merely iterating over its lines."""

import tempfile
import time
from pathlib import Path

from duscode.actors.drivers.toolchains.excerpts import failure_excerpt
from duscode.actors.drivers.toolchains.reports import read_report

LINES = (
    "2020-01-01 12:00:00 INFO app.requests handled one request and closed the connection\n"
    "    at handler (src/server.js:10:5)\n"
    "tests/test_a.py::test_{0} PASSED [ 50%]\n"
)


def seconds(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def count_lines(log):
    with log.open() as file:
        return sum(1 for _ in file)


with tempfile.TemporaryDirectory() as name:
    folder, log = Path(name), Path(name, "log")
    for megabytes in (5, 50):
        with log.open("w") as file:
            file.writelines(map(LINES.format, range(megabytes * 10**6 // len(LINES))))
            file.write("1 passed in 1.0s\n")
        floor = seconds(count_lines, log)
        for label, taken in {
            "known runner": seconds(read_report, "pytest", log, folder, 0),
            "unknown runner": seconds(read_report, "./tests", log, folder, 0),
            "excerpt": seconds(failure_excerpt, log),
        }.items():
            print(f"{megabytes:2} MB, {label}: {taken:.2f} s, {taken / floor:.0f}x plain reading")
