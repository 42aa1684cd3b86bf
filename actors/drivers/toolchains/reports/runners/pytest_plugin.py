"""A pytest plugin that writes each outcome to the report folder, one JSON list a line.

It is packed into the report folder and runs in the project's interpreter, so it imports nothing
of Duscode, keeps to old syntax, and lets no error of its own reach pytest.
"""

import contextlib
import json
import os
import tempfile
from typing import Any

_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
# Set while a run is recorded. It silences xdist's workers and the runs that tests start.
_RECORDING = "DUS_PYTEST_RECORDING"
_active: "list[_Recorder]" = []


def pytest_configure(config: Any) -> None:
    if not _active and os.environ.get(_RECORDING) != _FOLDER:
        with contextlib.suppress(OSError):
            config.pluginmanager.register(_Recorder(config))


class _Recorder:
    def __init__(self, config: Any) -> None:
        self._config = config
        self._file, _ = tempfile.mkstemp(".jsonl", "pytest-", _FOLDER)
        # Tests may patch these, as a fake file system does.
        self._write, self._dumps = os.write, json.dumps
        self._finished: set[str] = set()
        self._failures = 0
        self._sound = True
        self._session: Any = None
        _active.append(self)
        os.environ[_RECORDING] = _FOLDER

    def pytest_sessionstart(self, session: Any) -> None:
        self._session = session

    def pytest_collectreport(self, report: Any) -> None:
        if report.outcome != "passed":
            self._sound = self._sound and not report.failed
            self._emit(report.outcome, report.nodeid)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._failures += report.failed and not hasattr(report, "wasxfail")
        self._sound = self._sound and report.when != "???"  # an xdist worker crashed
        if hasattr(report, "_sub_test_description"):
            if report.failed:
                with contextlib.suppress(Exception):
                    self._emit("failed", report.nodeid + " " + report._sub_test_description())
        elif report.when == "call" or report.outcome != "passed":
            self._emit(report.outcome, report.nodeid)

    def pytest_runtest_logfinish(self, nodeid: str) -> None:
        self._finished.add(nodeid)

    def pytest_unconfigure(self) -> None:
        session = self._session
        if session is not None:
            whole = (
                self._sound
                and session.exitstatus in (0, 1)
                and not (session.shouldstop or session.shouldfail)
                and len(self._finished) >= session.testscollected
                # A coverage threshold that is missed counts as one more failed test.
                and session.testsfailed == self._failures
                and not self._config.getoption("lf", False)
            )
            self._emit("whole" if whole else "partial", "")
        with contextlib.suppress(OSError):
            os.close(self._file)
        os.environ.pop(_RECORDING, None)
        _active.remove(self)

    def _emit(self, kind: str, node_id: str) -> None:
        try:
            shown = self._config.cwd_relative_nodeid(node_id) if node_id else ""
            self._write(self._file, (self._dumps([kind, shown]) + "\n").encode())
        except Exception:
            self._sound = False
