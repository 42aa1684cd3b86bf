import os

import pytest

from tests.support.story import Story


@pytest.fixture
def story(tmp_path):
    """A scratch home and project, driven through the real `dus`. It must leave no process."""
    with Story(tmp_path) as story:
        yield story


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a missing program or service is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[-1]}"
    return report
