"""Whatever a project's files and logs hold, reading them raises nothing."""

import json
from types import SimpleNamespace

from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.actors.drivers.toolchains.detection import detect
from duscode.actors.drivers.toolchains.detection.release import release_checks
from duscode.actors.drivers.toolchains.reports import name_and_file, read_report, report_variables

QUICK = settings(derandomize=True, deadline=None, database=None, max_examples=60)


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=14).map("".join)


COMMANDS = made_of(
    *("pytest ", "npm run ", "test ", "make ", "bun ", "yarn --cwd ", "pnpm -r ", "./t.sh ", "cd "),
    *("sh -c ", "uv run ", "python -m ", "timeout ", "mypy ", "go test ", "pip install ", "-m "),
    *("'' ", "'", "&& ", "; ", "| ", "( ", "\n", "\\", "$A ", "A=b ", "/ ", ".. ", "> ", "\0", "é"),
)
INI = made_of(
    *("[testenv]\n", "[options]\n", "[mypy]\n", "deps =", "extras =", "install_requires ="),
    *("\n", "  ", "-r", "a", "{[testenv]deps}", "=", ":", "#", "[", "\r", "\ufeff"),
)
KEYS = st.sampled_from(
    [
        *("project", "tool", "uv", "poetry", "group", "dependencies", "optional-dependencies"),
        *("dependency-groups", "dev", "tox", "workspace", "members", "include-group", "scripts"),
        *("test", "workspaces", "packages", "packageManager"),
    ]
)
VALUES = st.recursive(
    st.sampled_from([True, 1, "", "*", "a", "dev", "!", "yarn@4", "/**"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
)
TABLES = st.dictionaries(KEYS, VALUES, max_size=3)
LOGS = made_of(
    *("FAILED ", "FAIL ", " FAIL ", "PASS", "a.js", "a.py::b", "\n", "  ", "  ● ", "✓ ", "ok 1 "),
    *("not ok 2", "1..2", "# Subtest: ", "▶ a", "type: 'suite'", "--- FAIL: T (0s)", "FAIL\tm"),
    *("test a ... ok", "failures:", "test result: ", "1 failed", " in 1s", "Tests: ", "(fail) "),
    *("  1 failing", "  1) ", "Ran 1 test", "OK", "a (b.C)", "> a@1 test", "a test$ ", ":", "\0"),
)


def as_toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {as_toml(each)}" for key, each in value.items()) + "}"
    return f"[{', '.join(map(as_toml, value))}]" if isinstance(value, list) else json.dumps(value)


@QUICK
@given(COMMANDS, COMMANDS, INI, TABLES, st.sampled_from(["uv.lock", "poetry.lock", "bun.lock"]))
def test_detection_takes_any_files(tmp_path_factory, stated, script, ini, tables, lockfile):
    tools = tmp_path_factory.getbasetemp()
    for tool in ("python3", "uv", "poetry", "npm", "bun", "make"):
        (tools / tool).touch(0o755)
    texts = {
        ".gitlab-ci.yml": json.dumps({"job": {"script": stated}}),
        "package.json": json.dumps({"scripts": {"test": script}} | tables),
        "pyproject.toml": "".join(f"{key} = {as_toml(each)}\n" for key, each in tables.items()),
        "Makefile": f"A = {stated}\ntest:\n\t{script}",
        "t.sh": f"#!/bin/sh\n{script}",
        **dict.fromkeys(("tox.ini", "setup.cfg", "requirements.txt"), ini),
        **dict.fromkeys(("tests/test_a.py", "a/package.json", lockfile), ""),
    }
    files = SimpleNamespace(paths=texts, read=lambda path: texts[path].encode())
    recipe = detect(files, {"PATH": str(tools)})
    assert not any("\0" in command for command in recipe.checks.values())
    release_checks(files, recipe.checks)


@QUICK
@given(COMMANDS, LOGS, TABLES)
def test_a_report_is_read_from_any_log(tmp_path_factory, command, log, tables):
    copy = tmp_path_factory.getbasetemp() / "any-log"
    (folder := copy / ".duscode/tmp/report").mkdir(parents=True, exist_ok=True)
    (copy / "log").write_text(log)
    (copy / "package.json").write_text(json.dumps(tables))
    report_variables(command, folder, {})
    report = read_report(command, copy / "log", folder, 1)
    for test in report.outcomes if report else ():
        name_and_file(test)


def test_an_id_of_many_dots_is_read_at_all():
    assert name_and_file("a." * 500 + "!") == (None, "a." * 500 + "!")
