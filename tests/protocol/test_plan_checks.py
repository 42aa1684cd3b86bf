import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.protocol import plan_overlaps
from duscode.protocol.documents import convert, parse_document
from duscode.protocol.errors import UsageError
from duscode.protocol.plan import Plan, TrackPlan
from duscode.protocol.plan_checks import (
    MAX_PATTERNS,
    MAX_TEXT_BYTES,
    MAX_TRACKS,
    landing_order,
    problems_in,
    read_plan,
)

TOML = """title = "Export"
shared_files = ["CHANGELOG.md"]

[[tracks]]
name = "a"
builds = "Café"
files = ["src/a/**"]
command = '''
echo one
echo two
'''
"""


def track(name, *files, **keys):
    return TrackPlan(name, "Something", files or (f"{name}.txt",), **keys)


@pytest.mark.parametrize(
    ("tracks", "said"),
    [
        ([], "no tracks"),
        ([track("a"), track("A", "b")], "duplicate"),
        ([track("export"), track("b", waits_for=("exprot",))], "Did you mean `export`"),
        ([track("a", waits_for=("b",)), track("b", waits_for=("a",))], "a -> b -> a"),
        ([track("../a", "a")], "needs a name"),
        ([track("-a")], "needs a name"),
        ([track("dus")], "keeps for its own"),
        ([track("a", "../other/x")], "outside the project"),
        ([track("a", "src/../../x")], "outside the project"),
        ([track("a", "/etc/hosts")], "outside the project"),
        ([track("a", "~/x")], "outside the project"),
        ([track("a", "C:\\x")], "outside the project"),
        ([track("a", ".git/config")], "git's own"),
        ([track("a", "src\\a.py")], "backslash"),
        ([track("a", "src/{a,b}.py")], "List each path"),
        ([track("a", "a/" * 60 + "b")], "too long"),
        ([track("a", command=" ")], "cannot run"),
        ([TrackPlan("a", " ", ("a",))], "empty `builds`"),
        ([TrackPlan("a", "x", ())], "no `files`"),
        ([TrackPlan("a", "x\0", ("a",))], "NUL character in `builds`"),
        ([track("a", command="é" * (MAX_TEXT_BYTES // 2 + 1))], "bytes in `command`"),
        ([track("a", " C:/x")], "outside the project"),
        ([track("a", *["x"] * (MAX_PATTERNS + 1))], "more than 20,000 paths"),
        ([track(f"t{n}") for n in range(MAX_TRACKS + 1)], "the limit is"),
    ],
)
def test_a_problem_is_named(tracks, said):
    assert said in " ".join(problems_in(Plan(tuple(tracks))))


@pytest.mark.parametrize(
    ("first", "second", "overlap"),
    [
        ("a.py", "./a.py", True),
        ("src", "src/a.py", True),
        ("src/", "src/deep/a.py", True),
        ("pkg.v2", "pkg.v2/a.py", True),
        ("src/**", "src/*.py", True),
        ("**/*.py", "src/a.py", True),
        ("**/test_*.py", "tests/**", True),
        ("src/a*", "src/*b", True),
        (".", "a.py", True),
        ("app/[id]/page.tsx", "app/[id]/*", True),
        ("api/v1.0", "**/*.md", True),
        ("Makefile", "**/*.md", False),
        (".gitignore", "**/*.md", False),
        ("src/*", "src/sub/**", False),
        ("a?.py", "abc.py", False),
        ("a.py", "b.py", False),
        ("src/a/**", "src/ab/**", False),
        ("*.py", "src/a.py", False),
        ("**/*.md", "src/a.py", False),
        ("src/*.py", "src/*.md", False),
        ("tests/test_a*.py", "tests/test_b*.py", False),
        ("app/[id]/page.tsx", "app/i/page.tsx", False),
    ],
)
def test_parallel_tracks_may_not_share_a_file(first, second, overlap):
    for one, other in ((first, second), (second, first)):
        assert bool(problems_in(Plan((track("a", one), track("b", other))))) == overlap


def test_tracks_that_take_turns_or_share_by_the_plan_may_overlap():
    chain = (track("a", "x"), track("b", waits_for=("a",)), track("c", "x", waits_for=("b",)))
    in_turn = (track("a", "x", one_at_a_time=True), track("b", "x", one_at_a_time=True))

    assert problems_in(Plan(chain)) == problems_in(Plan(in_turn)) == []
    assert problems_in(Plan((track("a", "x"), track("b", "x")), shared_files=("x",))) == []
    assert problems_in(Plan((in_turn[0], track("b", "x"))))
    deeper = (track("a", "src/**"), track("b", "src/**"))
    assert problems_in(Plan(deeper, shared_files=("src/*",)))


def test_an_overlap_names_the_two_tracks_that_run_in_parallel():
    tracks = (track("a", "src"), track("b", "src/b.py", waits_for=("a",)), track("c", "src/b.py"))
    assert [problem.partition(" overlap")[0] for problem in problems_in(Plan(tracks))] == [
        "Tracks `a` (src) and `c` (src/b.py)",
        "Tracks `b` (src/b.py) and `c` (src/b.py)",
    ]


def test_the_largest_plan_takes_few_comparisons_and_too_many_are_refused(monkeypatch):
    monkeypatch.setattr(plan_overlaps, "MAX_COMPARISONS", 4 * MAX_TRACKS)
    own = [track(f"t{n}", f"src/{n}/**", f"tests/test_{n}_*.py", "NEWS") for n in range(MAX_TRACKS)]
    assert problems_in(Plan(tuple(own), shared_files=("NEWS",))) == []
    anywhere = tuple(track(f"t{n}", f"**/{n}.py") for n in range(100))
    assert "Too many patterns" in problems_in(Plan(anywhere))[0]


def test_the_landing_order_is_the_plans_with_each_track_after_those_it_waits_for():
    plan = Plan((track("a", waits_for=("c",)), track("b"), track("c"), track("d")))
    assert [each.name for each in landing_order(plan)] == ["b", "c", "a", "d"]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: b"\xef\xbb\xbf" + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: f"\n\n{text}\n\n".encode(),
    ],
)
def test_a_plan_as_people_save_it_reads_the_same(tmp_path, saved):
    (tmp_path / "clean.toml").write_text(TOML)
    plan = read_plan(tmp_path / "clean.toml")
    (tmp_path / "PLAN.TOML").write_bytes(saved(TOML))
    as_json = {"title": "Export", "shared_files": ["CHANGELOG.md"]}
    as_json["tracks"] = [
        {"name": "a", "builds": "Café", "files": ["src/a/**"], "command": "echo one\necho two\n"}
    ]
    (tmp_path / "plan").write_bytes(saved(json.dumps(as_json, indent=1)))

    assert read_plan(tmp_path / "PLAN.TOML") == read_plan(tmp_path / "plan") == plan


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (TOML.encode("utf-16"), "Save it as UTF-8"),
        (TOML.replace('files = ["src', 'Files = ["src').encode(), "Did you mean `files`"),
        (TOML.replace('["src/a/**"]', '"src"').encode(), "`tracks[0].files`"),
        (TOML.encode() + b"shared_files = []", "belongs at the top level"),
        (b"title = ", "cannot be parsed"),
        ('\ntitle =\xa0"a"'.encode(), r"the line that starts 'title =\xa0"),
        (b'{"title": "a", "title": "b"}', "given twice"),
        (b'{"tracks": [{"name": "a", "files": ["a"], "builds": "\\ud800"}]}', "not valid Unicode"),
        (b'{"a":' * 100_000, "nested too deeply"),
        (b"a." * 100_000 + b"a = 1", "nested too deeply"),
        (b"x = {" + b"'a b' . " * 100_000 + b"a = 1}", "nested too deeply"),
        (b'{"a` - at `b": 1}', "unknown key"),
        (b" " * (5 << 20), "larger than 4 MiB"),
        (b"", "missing required field `tracks`"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_file_that_is_no_plan_is_explained(tmp_path, content, said):
    (tmp_path / "plan.toml").write_bytes(content)
    with pytest.raises(UsageError, match=re.escape(said)):
        read_plan(tmp_path / "plan.toml")


words = st.text("ab/.*?[]{},!~\\ \n\0`é", max_size=8)
names = st.sampled_from(["a", "b", "c", "A"])
tracks = st.fixed_dictionaries(
    {"name": names, "builds": st.just("x"), "files": st.lists(words, max_size=2)},
    optional={"waits_for": st.lists(names | words, max_size=2), "one_at_a_time": st.booleans()},
)
documents = st.fixed_dictionaries(
    {"tracks": st.lists(tracks, max_size=3)}, optional={"shared_files": st.lists(words, max_size=2)}
)
damaged = st.builds(
    lambda at, piece, cut: TOML.encode()[:at] + piece + TOML.encode()[at + cut :],
    st.integers(0, len(TOML)),
    st.binary(max_size=4) | words.map(str.encode),
    st.integers(0, 8),
)


@given(documents.map(json.dumps).map(str.encode) | damaged)
@settings(derandomize=True, max_examples=100, deadline=None)
def test_any_file_is_refused_in_words_or_has_a_place_for_every_track(content):
    try:
        plan = convert(parse_document(content, "plan"), Plan, "plan")
    except UsageError:
        return
    assert problems_in(plan) or len(landing_order(plan)) == len(plan.tracks)
