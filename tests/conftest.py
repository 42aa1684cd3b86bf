import os
import shutil
import signal
from pathlib import Path

import pytest

from duscode.supervisor.load import usable_cores
from tests.support.story import Story


def pytest_configure():
    """Under `nohup` or `&`, every child would inherit a deafness to the signals that tests send."""
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def secret_rules(tmp_path_factory):
    """The scanner's compiled rules, which take seconds to make, are shared between stories."""
    return tmp_path_factory.mktemp("secret-rules")


@pytest.fixture
def story(tmp_path, secret_rules):
    """A scratch home and project, driven through the real `dus`. It must leave no process."""
    with Story(tmp_path) as story:
        own = shutil.copytree(secret_rules, Path(story.places.user_cache, "secret-rules"))
        yield story
    for rules in own.glob("*.vscdb"):
        shutil.copy(rules, secret_rules)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """In CI, a missing program or service is a failure."""
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"Skipped in CI: {report.longrepr[-1]}"
    return report


def pytest_xdist_auto_num_workers():
    """One more than the cores, since stories spend part of their time waiting."""
    return usable_cores() + 1
