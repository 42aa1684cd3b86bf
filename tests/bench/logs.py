"""Reading a check's log, and trimming a CI job's, beside only splitting it into lines."""

import tempfile
from functools import partial
from pathlib import Path

from duscode.actors.drivers.hosts.trimming import trim
from duscode.actors.drivers.toolchains.excerpts import failure_excerpt
from duscode.actors.drivers.toolchains.reports import read_report
from duscode.actors.guards.masking import Masker
from tests.bench.timing import Row, seconds

CHECK_LINES = (
    "2020-01-01 12:00:00 INFO app.requests handled one request and closed the connection\n"
    "    at handler (src/server.js:10:5)\n"
    "tests/test_a.py::test_{0} PASSED [ 50%]\n"
)
STAMP = "2027-01-02T10:00:00.1234567Z "
JOB_LOGS = {
    "passing tests": f"{STAMP}tests/test_a.py::test_case \x1b[32mPASSED\x1b[0m [ 12%]\n",
    "errors throughout": f"{STAMP}ValueError: no such row\n",
    "progress bars": "Downloading 12%\r",
}


def split(chunks):
    return sum(len(chunk.decode().splitlines()) for chunk in chunks)


def rows(scale):
    size, label = 5_000_000 * scale, f"{5 * scale} MB"
    with tempfile.TemporaryDirectory() as name:
        folder, log = Path(name), Path(name, "log")
        lines = map(CHECK_LINES.format, range(size // len(CHECK_LINES)))
        log.write_text("".join(lines) + "1 passed in 1.0s\n")
        floor = ("splitting lines", seconds(lambda: split([log.read_bytes()])))
        for feature, action in {
            "A check's tests, known runner": partial(read_report, "pytest", log, folder, 0),
            "A check's tests, unknown runner": partial(read_report, "./tests", log, folder, 0),
            "A failed check's excerpt": partial(failure_excerpt, log),
        }.items():
            yield Row(feature, "checker", label, seconds(action), *floor)
    for shape, text in JOB_LOGS.items():
        chunks = [(text * (65_536 // len(text))).encode()] * (size // 65_536)
        took, floor = seconds(partial(trim, chunks, Masker().mask)), seconds(partial(split, chunks))
        yield Row(f"A CI log, {shape}", "shipper", label, took, "splitting lines", floor)
