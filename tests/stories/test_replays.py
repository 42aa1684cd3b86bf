"""Real upstream changes, applied again as parallel tracks."""

import ast
import shlex
import sys

from tests.support import replays
from tests.support.story import row, statuses, track

PYTEST = f"{replays.PYTEST} tests"


def counts(report, name):
    (check,) = row(report, name)["checks"]
    return check["tests_run"], check["tests_skipped"]


def test_thirteen_boltons_changes_land_as_checked_merge_commits(story):
    with_sockets = ["tests/test_socketutils.py", "tests/test_ecoutils.py"]
    newer = replays.begin(story, "boltons==26.1.0", "boltons==26.2.0", without=with_sockets)
    story.settings(checks={"test": f"{PYTEST} --timeout=60"})
    story.settings(quickChecks={"test": f"{replays.PYTEST} tests/test_strutils.py"})
    tracks = replays.boltons_tracks(newer)

    report = story.run(*tracks).json

    names = replays.BOLTONS_MODULES
    assert story.merges(report) == [f"Merge {name}: The {name} part" for name in names]
    assert replays.upgraded(story, report, newer, tracks)
    for each in report["tracks"]:
        (check,) = each["checks"]
        tree = story.git("rev-parse", f"{each['commit']}^{{tree}}")
        assert (each["verified"], check["exit_code"], check["tree"]) == (True, 0, tree)
    assert counts(report, "urlutils") == (502, 0)
    (problem,) = row(report, "strutils")["scorecard"]["problems"]
    assert "failed (exit 1) in 10 tests" in problem["summary"]


def test_four_humanize_changes_land_and_the_red_one_needs_the_owner(story):
    newer = replays.begin(story, "humanize==4.15.0", "humanize==4.16.0")
    story.git("add", "--force", ".")  # The release ships files that its own .gitignore names.
    story.commit({})
    story.settings(checks={"test": f"PYTHONPATH=src {PYTEST} --ignore=tests/test_benchmarks.py"})
    story.settings(quickChecks={"test": f"PYTHONPATH=src {replays.PYTEST} tests/test_i18n.py"})
    tracks = [
        replays.upgrading(name, newer, f"src/humanize/{name}.py", f"tests/test_{name}.py")
        for name in ("filesize", "i18n", "lists", "number", "time")
    ]

    report = story.run(*tracks, expect=3).json

    good = dict.fromkeys(replays.HUMANIZE_MODULES, "merged")
    assert statuses(report) == {**good, "i18n": "needs_you"}
    assert "failed (exit 1) in 13 tests: tests/test_i18n.py::" in row(report, "i18n")["reason"]
    assert [card["kind"] for card in report["cards"]] == ["track_failed"]


ADDITIONS = {
    "powerset": (["powerset_of_sets"], "PowersetOfSetsTests"),
    "join": (["join_mappings"], "JoinMappingTests"),
    "dstar": (["doublestarmap"], "DoubleStarMapTests"),
    "dft": (["_complex_sumprod", "dft", "idft"], "DiscreteFourierTransformTests"),
}
ALSO_NEEDED = {
    "powerset": ("from itertools import combinations\n", ""),
    "dft": (
        "from math import e, fsum, tau\nfrom operator import mul\n"
        "_fsumprod = lambda x, y: fsum(map(mul, x, y))\n",
        "import cmath\nfrom random import random, randrange\n",
    ),
}
APPEND = """
import pathlib, sys
parts = pathlib.Path(sys.argv[1])
code, tests = pathlib.Path("more_itertools/more.py"), pathlib.Path("tests/test_more.py")
head, end, rest = code.read_text().partition("\\n]\\n")
code.write_text(head + (parts / "names").read_text() + end + rest + (parts / "code").read_text())
tests.write_text(tests.read_text() + (parts / "tests").read_text())
"""


def definitions(path, names):
    source = path.read_text()
    nodes = [node for node in ast.parse(source).body if getattr(node, "name", "") in names]
    return "".join(f"\n\n{ast.get_source_segment(source, node)}\n" for node in nodes)


def test_four_more_itertools_changes_that_add_at_the_same_places_are_joined(story):
    newer = replays.begin(
        story, "more-itertools==10.2.0", "more-itertools==10.3.0", without=[".gitattributes"]
    )
    story.settings(checks={"test": PYTEST}, workers={"maxConcurrent": 4})
    story.settings(quickChecks={"imports": "python -c 'import tests.test_more'"})
    tracks = []
    for name, (functions, test_class) in ADDITIONS.items():
        parts = story.shared / name
        parts.mkdir()
        for_code, for_tests = (
            f"\n\n{text}" * bool(text) for text in ALSO_NEEDED.get(name, ("", ""))
        )
        (parts / "names").write_text("".join(f"\n    '{f}'," for f in functions if f[0] != "_"))
        (parts / "code").write_text(
            for_code + definitions(newer / "more_itertools/more.py", functions)
        )
        tests = definitions(newer / "tests/test_more.py", [test_class])
        (parts / "tests").write_text(for_tests + tests)
        tracks.append(track(name, shlex.join([sys.executable, "-c", APPEND, str(parts)])))
    shared = ["more_itertools/more.py", "tests/test_more.py"]

    report = story.run(*tracks, shared_files=shared).json

    assert [counts(report, name) for name in ADDITIONS] == [(n, 1) for n in (628, 630, 638, 640)]
    assert [each["joined"] for each in report["tracks"]] == [[], shared, shared, shared]
    assert "kept both sides' additions in more_itertools/more.py" in story.dus("report").out
