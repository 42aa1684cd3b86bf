"""`dus config`, in this process."""

import json
import subprocess
from pathlib import Path

import pytest

from duscode.cli.commands import doctor
from duscode.cli.workspace import Workspace
from tests.support.shells import write

USER_FILE, PROJECT_FILE = ".config/duscode/config.json", "project/.duscode/config.json"


def git(*words):
    who = ["-c", "user.name=Owner", "-c", "user.email=owner@example.com"]
    return subprocess.check_output(["git", *who, *words], text=True).strip()


def row(listing, key):
    """Where its value comes from, and the value."""
    (line,) = (line for line in listing.splitlines() if line.startswith(f"{key} "))
    return line.split(None, 2)[1:]


def test_the_projects_file_lies_over_the_users_and_private_settings_over_both(dus, tmp_path):
    own = {"checks": {"old": "true"}, "workers": {"maxConcurrent": 5, "maxMinutes": 7}}
    shared = '\ufeff{\r\n"checks": {"test": "true"}, "workers": {"maxConcurrent": 4}}\r\n\r\n'
    write(tmp_path, {USER_FILE: json.dumps(own), PROJECT_FILE: shared})
    assert dus("config", "--json")["checks"] == {"test": "true"}
    assert row(dus("config"), "workers.maxConcurrent") == ["project", "4"]
    assert row(dus("config"), "workers.maxMinutes") == ["user", "7"]
    assert dus("config", "list", "--user", "--json") == own

    dus("config", "set", "workers.maxConcurrent", "2")
    assert row(dus("config"), "workers.maxConcurrent") == ["private", "2"]
    dus("config", "unset", "workers.maxConcurrent")
    assert dus("config", "get", "workers.maxConcurrent") == "4\n"


def test_a_change_that_has_no_effect_names_the_file_that_decides(dus):
    dus("config", "set", "sandbox", "false", "--user")
    said = dus("config", "unset", "sandbox")
    assert "is not set for you in this project" in said
    assert "`dus config unset sandbox --user` takes that out" in said

    dus("config", "set", "checks.test", "true")
    assert "`dus config unset checks` takes" in dus("config", "set", "checks.a", "b", "--project")
    assert "also set" not in dus("config", "set", "sandbox", "true")


@pytest.mark.parametrize(
    ("key", "typed", "value"),
    [
        ("checks.test", "true", "true"),
        ("checks.py3.11", "[ -f a ]", "[ -f a ]"),
        ("setup", "[1]", "[1]"),
        ("defaultBranch", "2.0", "2.0"),
        ("fleet.scheduler", "10.1", "10.1"),
        ("hosts.git.example.com.kind", "gitea", "gitea"),
        ("agents.mine", "true", "true"),
        ("agents.mine", '["a", "b"]', ["a", "b"]),
        ("sandbox.ports", "5432", [5432]),
        ("sandbox.write", "/srv/a b", ["/srv/a b"]),
        ("shipping.trustedReviewers", "12345", ["12345"]),
        ("lead", "false", False),
        ("mode", '"auto"', "auto"),
    ],
)
def test_a_value_is_read_by_the_type_of_its_key(dus, key, typed, value):
    dus("config", "set", key, typed)
    assert dus("config", "get", key, "--json") == value


def test_a_private_setting_may_amend_an_entry_of_the_users(dus):
    dus("config", "set", "providers.local.baseUrl", "http://127.0.0.1:8080/v1", "--user")
    dus("config", "set", "providers.local.prices.coder-2.5", '{"input": 3, "output": 15}')
    assert dus("config", "get", "providers.local.prices.coder-2.5.output") == "15\n"
    assert dus("config", "get", "sandbox.network") == "false\n"


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["set", "checkSlots", "0", "--project"], ">= 1"),
        (["set", "budget", "5"], "`lead.budgetUsd`"),
        (["set", "Mode", "auto"], "Did you mean `mode`"),
        (["unset", "workers.maxConcurent"], "Did you mean `workers.maxConcurrent`"),
        (["get", "checks.lint"], "is not set"),
        (["set", "mode", "auto", "--project"], "cannot set `mode`"),
        (["set", "shipping", '{"merge": "green"}', "--project"], "cannot set `shipping`"),
        (["--user", "set", "mode", "auto", "--project"], "not both"),
        (["set", "setup", "caf\udce9"], "not UTF-8"),
        (["set", "checks", '{"a": "\\ud800"}'], "not UTF-8"),
    ],
)
def test_what_is_refused_leaves_no_file(dus, tmp_path, words, said):
    assert said in dus("config", *words, expect=2)
    assert git("status", "--porcelain", "-uall") == ""
    assert list(tmp_path.glob(".config/duscode/*")) == []


def test_a_file_with_several_faults_is_mended_key_by_key(dus, tmp_path):
    write(tmp_path, {PROJECT_FILE: '{"cheks": {}, "lead": 1, "memory": false}'})
    assert "still have a fault" in dus("config", "unset", "cheks", "--project")
    dus("config", "unset", "lead", "--project")
    dus("config", "set", "checks.test", "true", "--project")

    written = json.loads((tmp_path / PROJECT_FILE).read_text())
    assert written == {"version": 1, "memory": False, "checks": {"test": "true"}}
    assert git("status", "--porcelain", "-uall") == "?? .duscode/config.json"


def test_detected_checks_are_shown_and_losing_one_is_said(dus):
    write(Path(), {"Makefile": "test:\n\ttrue\n"})
    git("add", "-A")
    git("commit", "-qm", "Start")
    assert row(dus("config"), "checks.test") == ["detected", '"make test"']
    assert "no longer runs: test" in dus("config", "set", "checks.lint", "true")


def test_notification_addresses_are_never_shown_even_outside_a_project(dus, tmp_path, monkeypatch):
    urls = {"notify": {"urls": ["slack://made/up/token"]}, "feedback": {"sendTo": "ntfy://made/up"}}
    write(tmp_path, {USER_FILE: json.dumps(urls)})
    monkeypatch.chdir(tmp_path)
    for words in ((), ("--user",), ("get", "notify"), ("get", "notify.urls", "--user")):
        shown = dus("config", *words)
        assert ("slack://…" in shown, "made/up" in shown) == (True, False)


@pytest.mark.parametrize(
    ("setup", "check", "warns"),
    [
        (None, "pytest -q", True),
        ("uv sync", "python -m pytest", True),
        ("uv sync", ".venv/bin/pytest", False),
        ("npm ci", "pytest", False),
    ],
)
def test_doctor_names_a_check_that_would_miss_the_venv(dus, tmp_path, setup, check, warns):
    write(tmp_path, {"project/requirements.txt": "pytest\n", "project/test_a.py": ""})
    git("add", ".")
    git("commit", "-qm", "Start")
    dus("config", "set", "checks.test", check)
    if setup:
        dus("config", "set", "setup", setup)

    assert ("For `test` to use" in str(doctor._checks(Workspace()).details)) == warns
