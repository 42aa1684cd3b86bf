"""Asks Duscode for real upstream releases in plain words, and scores it by the upstream tests.

    ANTHROPIC_API_KEY=... python -m tests.bench.evaluation --budget 10 [CASE ...]

This spends real money: up to the budget for each case. `--settings FILE` gives models and
providers. The agents never see the newer release. Their code is only ever run in the sandbox.
Models may know these releases from their training, so compare scores only with each other.
"""

import argparse
import ast
import json
import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from junitparser import JUnitXml

from tests.support import replays
from tests.support.shells import Site
from tests.support.story import Story

PYTEST = f"{replays.PYTEST} --timeout=20 tests"
_PASSED_ON = re.compile(r"_API_KEY$|_BASE_URL$|_PROXY$|^SSL_CERT_|_CA_BUNDLE$", re.IGNORECASE)
_HUMANIZE = """Fix these, each with tests:
- naturalsize prints "1000.0 kB" when rounding reaches the base. It should move up a unit.
- natural_list fails on an empty list. It should give an empty string.
- intword should call 10**100 "1.0 googol".
- fractional prints two minus signs for negative mixed numbers, such as -1.3.
- metric prints "1000 V" for 999.9 V. It should move up a prefix when rounding reaches 1000.
- naturaldate and naturalday should compare an aware datetime with today in its own time zone."""


def from_changelog(newer):
    entries = (newer / "CHANGELOG.md").read_text().split("\n## ")[1].splitlines()
    listed = "\n".join(entry for entry in entries if entry.startswith("- "))
    plain = re.sub(r"\[(`[^`]+`)\]\[[^\]]+\]", r"\1", re.sub(r" \(\[#.*", "", listed))
    return f"Make the changes that these release notes describe, each with tests:\n{plain}"


def from_docstrings(newer):
    wanted = ("powerset_of_sets", "join_mappings", "doublestarmap", "dft", "idft")
    nodes = ast.parse((newer / "more_itertools/more.py").read_text()).body
    described = (
        f"{node.name}({ast.unparse(node.args)})\n{ast.get_docstring(node)}"
        for node in nodes
        if getattr(node, "name", "") in wanted
    )
    return "\n\n".join(["Add these public functions, each with tests and a stub:", *described])


class Case(NamedTuple):
    older: str
    newer: str
    request: Callable[[Path], str]
    check: str = PYTEST
    without: tuple[str, ...] = ()
    asked_for: str = ""
    """Matches the ids of the new tests that the request covers."""


CASES = {
    "humanize": Case(
        "humanize==4.15.0",
        "humanize==4.16.0",
        lambda _: _HUMANIZE,
        f"PYTHONPATH=src {PYTEST}",
        ("tests/test_benchmarks.py",),
        "test_(filesize|lists|number|time)",
    ),
    "more-itertools": Case(
        "more-itertools==10.2.0",
        "more-itertools==10.3.0",
        from_docstrings,
        without=(".gitattributes",),
        asked_for="PowersetOfSets|JoinMapping|DoubleStarMap|DiscreteFourier",
    ),
    "boltons": Case(
        "boltons==26.1.0",
        "boltons==26.2.0",
        from_changelog,
        without=("tests/test_socketutils.py", "tests/test_ecoutils.py"),
    ),
}


def unpacked(case, release, folder):
    replays.unpack(release, folder)
    for name in case.without:
        (folder / name).unlink(missing_ok=True)
    return folder


def passing(case, code, newer):
    """The ids of the newer release's tests that pass on this code."""
    with tempfile.TemporaryDirectory() as folder:
        site = Site(Path(folder))
        site.environment["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        copy = site.copy()
        shutil.copytree(code, copy.path, True, shutil.ignore_patterns(".git"), dirs_exist_ok=True)
        command = f"{case.check} --continue-on-collection-errors --junitxml=.duscode/tmp/junit.xml"
        with site.shell(copy) as shell:
            swap = f"rm -rf tests && cp -R {newer / 'tests'} tests"
            shell.run(f"{swap} && {command}", log=site.log, timeout=1800, owners=True)
        if not (report := copy.path / ".duscode/tmp/junit.xml").is_file():
            return set()
        tests = (test for suite in JUnitXml.fromfile(report) for test in suite)
        return {f"{test.classname}::{test.name}" for test in tests if test.is_passed}


def attempt(case, request, story, budget):
    """Duscode's report. The story's project is left at what landed. No card is answered."""
    unpacked(case, case.older, story.root)
    story.git("add", "--force", ".")
    story.commit({}, f"Release {case.older}")
    story.settings(checks={"test": case.check}, taskBudgetUsd=budget, sandbox=None, load=None)
    flags = ["--mode", "auto", "--json", "--budget", budget, "--deadline", "2h"]
    running = story.spawn("run", request, *flags)
    running.process.wait()
    result = running.result(None)
    if result.code == 2:
        raise SystemExit(result.err)
    story.git("checkout", "-q", "--detach", result.json["head"])
    return result.json


def evaluate(name, budget, settings, environment):
    case = CASES[name]
    with tempfile.TemporaryDirectory() as scratch:
        older, newer = (unpacked(case, r, Path(scratch, r.rpartition("=")[2])) for r in case[:2])
        before, upstream = (passing(case, code, newer) for code in (older, newer))
        wanted = {test for test in upstream - before if re.search(case.asked_for, test)}
        if not wanted:
            raise SystemExit("The upstream tests did not run. `dus doctor` checks the sandbox.")
        with Story(Path(scratch, "story")) as story:
            story.settings(**settings)
            story.env |= environment
            began = time.monotonic()
            report = attempt(case, case.request(newer), story, budget)
            seconds = time.monotonic() - began
            after = passing(case, story.root, newer)
    return {
        "case": name,
        "newly_passing": len(wanted & after),
        "of": len(wanted),
        "broken": len((before & upstream) - after),
        "tracks": [each["status"] for each in report["tracks"]],
        "cards": [card["kind"] for card in report["cards"]],
        "cost_usd": report["cost_usd"],
        "seconds": round(seconds),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    parser.add_argument("--budget", type=float, required=True, help="USD for each case")
    parser.add_argument("--settings", type=Path, help="a JSON file of Duscode's settings")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    settings = json.loads(options.settings.read_bytes()) if options.settings else {}
    named = {provider.get("keyEnv") for provider in settings.get("providers", {}).values()}
    environment = {k: v for k, v in os.environ.items() if _PASSED_ON.search(k) or k in named}
    for name in options.cases or CASES:
        print(json.dumps(evaluate(name, options.budget, settings, environment)), flush=True)


if __name__ == "__main__":
    main()
