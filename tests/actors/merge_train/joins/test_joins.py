"""In each case, `§` in the file marks where both sides add."""

import json
import tomllib
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.actors.merge_train.joins import join, join_hunks
from duscode.actors.merge_train.joins.hunks import Refusal, Sides
from tests.support.trees import Trees


@pytest.fixture(scope="module")
def joined(tmp_path_factory):
    git = Trees(tmp_path_factory.mktemp("joins")).git

    def joined(path, *texts):
        outcome = join(git, path, Sides(*(text.encode() for text in texts)), created=not texts[0])
        if outcome.refusal:
            assert b"<" * 7 in outcome.content
            raise Refusal(outcome.refusal)
        return outcome.content.decode()

    return joined


def versions(file, *additions):
    return [file.replace("§", added) for added in additions]


FUNCTION = "def main(args):\n    start()\n§    finish()\n"
BODY = "".join(f"    step_{n}(first, second)\n" for n in range(9))

BOTH_KEPT = {
    "imports": ("a.py", "import os\n§\nx = 1\n", "import csv\n", "from math import tau\n"),
    "functions": (
        "a.py",
        "x = 1\n§",
        "\n\ndef a():\n    return 1\n",
        "\n\ndef b():\n    return 1\n",
    ),
    "classes with one method name": (
        "a.py",
        "x = 1\n§",
        "class A:\n    def run(self):\n        pass\n",
        "class B:\n    def run(self):\n        pass\n",
    ),
    "decorated like the next": (
        "a.py",
        "x = 1\n§@slow\ndef z():\n    pass\n",
        "@slow\ndef a():\n    pass\n",
        "@slow\ndef b():\n    pass\n",
    ),
    "names in __all__": ("a.py", "__all__ = [\n    'z',\n§]\n", "    'a',\n", "    'b',\n"),
    "calls": ("a.py", FUNCTION, "    add('--csv', on=True)\n", "    add('--pdf', on=True)\n"),
    "branches on one value": (
        "a.py",
        FUNCTION,
        "    if args.cmd == 'a':\n        return a()\n",
        "    if args.cmd == 'b':\n        return b()\n",
    ),
    "changelog lines": (
        "CHANGELOG.md",
        "## Next\n§- z\n",
        "- Add CSV export\n",
        "- Add PDF export\n",
    ),
    "releases": ("NEWS.md", "§## 1.0\n", "## 2.0\n### Fixed\n- a\n", "## 1.1\n### Fixed\n- b\n"),
    "table tests": (
        "a_test.go",
        'var cases = []c{\n§\t{\n\t\tname: "z",\n\t},\n}\n',
        '\t{\n\t\tname: "a",\n\t},\n',
        '\t{\n\t\tname: "b",\n\t},\n',
    ),
    "methods of two types": (
        "a.go",
        "package a\n§",
        "func (a A) Run() {}\n",
        "func (b B) Run() {}\n",
    ),
    "rust tests": ("a.rs", "use a;\n§", "#[test]\nfn a() {\n}\n", "#[test]\nfn b() {\n}\n"),
    "repeated tables": ("Cargo.toml", "a = 1\n§", '[[bin]]\nname = "a"\n', '[[bin]]\nname = "b"\n'),
    "steps": ("ci.yml", "steps:\n§", "  - name: a\n    run: a\n", "  - name: b\n    run: b\n"),
    "make targets": ("Makefile", "A = 1\n§", ".PHONY: a\na:\n\ttrue\n", ".PHONY: b\nb:\n\ttrue\n"),
    "requirements": ("requirements.txt", "z\n§", "a>=1\n", "b>=1\n"),
    "packages with alike names": ("tox.ini", "deps =\n§", "  pytest>=8\n", "  pytest-cov>=8\n"),
    "entries of one pattern": (
        "NEWS.md",
        "§- z\n",
        "- Add the `a` option to the export command.\n",
        "- Add the `b` option to the export command.\n",
    ),
    "sentences of one pattern": (
        "notes.txt",
        "Start.\n§",
        "This line was added by the export.\n",
        "This line was added by the search.\n",
    ),
    "sections that share a sentence": (
        "DECISIONS.md",
        "# Decisions\n§",
        "\n## D-CSV: Export\n\nThe whole team has agreed to this.\n",
        "\n## D-TAGS: Tags\n\nThe whole team has agreed to this.\n",
    ),
    "functions under one banner": (
        "a.py",
        "x = 1\n§",
        "# Commands\ndef a(): ...\n",
        "# Commands\ndef b(): ...\n",
    ),
    "a new changelog of plain lines": ("CHANGES", "§", "Added export.\n", "Added tags.\n"),
    "a new list": (".gitignore", "§", "*.csv\n", "*.pdf\n"),
}


@pytest.mark.parametrize(("path", "file", "ours", "theirs"), BOTH_KEPT.values(), ids=BOTH_KEPT)
def test_both_additions_are_kept_with_ours_first(joined, path, file, ours, theirs):
    assert joined(path, *versions(file, "", ours, theirs)) == file.replace("§", ours + theirs)


MERGED = {
    "one import from both": (
        ("a.py", "import os\n§\nx = 1\n"),
        ("", "import re\n", "import csv\nimport re\n", "import re\nimport csv\n"),
    ),
    "a method and a function after it": (
        ("a.py", "class A:\n    x = 1\n§"),
        ("", "def f(): ...\n", "    def g(self): ...\n", "    def g(self): ...\ndef f(): ...\n"),
    ),
    "an entry and a section after it": (
        ("NEWS.md", "# Added\n- z\n§"),
        ("", "# Fixed\n- a\n", "- b\n", "- b\n# Fixed\n- a\n"),
    ),
    "one new heading": (
        ("CHANGELOG.md", "# Log\n\n§## 1.0\n"),
        ("", *(f"## Unreleased\n\n{entries}\n" for entries in ("- a\n", "- b\n", "- a\n- b\n"))),
    ),
    "a new changelog": (
        ("CHANGELOG.md", "§"),
        ("", "# Log\n\n- a\n", "# Log\n\n- b\n", "# Log\n\n- a\n- b\n"),
    ),
    "a new module": (
        ("a.py", "§"),
        (
            "",
            '"""A."""\n\nimport os\n\ndef a(): ...\n',
            '"""A."""\n\nimport os\nimport re\n\ndef b(): ...\n',
            '"""A."""\n\nimport os\nimport re\n\ndef a(): ...\n\ndef b(): ...\n',
        ),
    ),
    "__all__ on one line": (("a.py", "__all__ = ['z'§]\n"), ("", ", 'a'", ", 'b'", ", 'a', 'b'")),
    "__all__ with no last comma": (
        ("a.py", "__all__ = [\n    'z'§\n]\n"),
        ("", ",\n    'a'", ",\n    'b'", ",\n    'a',\n    'b'"),
    ),
    "strings that would be glued": (
        ("a.py", "__all__ = [\n    'z',\n§]\n"),
        ("", "    'a'\n", "    'b'\n", "    'a',\n    'b'\n"),
    ),
    "names in one import": (("a.py", "from m import §\n"), ("k", "k, z", "a, k", "a, k, z")),
    "names in braces": (("a.ts", "import { § } from 'm';\n"), ("k", "k, a", "k, b", "k, a, b")),
    "an object's last key": (
        ("a.js", "x = {\n  z: 1§\n};\n"),
        ("", ",\n  a: 1", ",\n  b: 1", ",\n  a: 1,\n  b: 1"),
    ),
    "dependencies on one line": (
        ("pyproject.toml", "[project]\ndependencies = [§]\n"),
        ('"k"', '"k", "z[a,b]>=1,<2"', '"a", "k"', '"a", "k", "z[a,b]>=1,<2"'),
    ),
    "dependencies that one side spread out": (
        ("pyproject.toml", "[project]\ndependencies = [§]\n"),
        ("", '"a"', '\n    "b",\n', '\n    "a",\n    "b",\n'),
    ),
    "one new table": (
        ("Cargo.toml", "[package]\nx = 1\n§"),
        ("", *(f"\n[dependencies]\n{keys}" for keys in ("a = 1\n", "b = 1\n", "a = 1\nb = 1\n"))),
    ),
}


@pytest.mark.parametrize(("place", "additions"), MERGED.values(), ids=MERGED)
def test_what_the_sides_share_is_kept_once(joined, place, additions):
    *sides, expected = versions(place[1], *additions)
    assert joined(place[0], *sides) == expected


SENT_BACK = {
    "a side within the other": ("a.md", "z\n§", "- a\n", "- a\n- b\n", "would repeat it"),
    "an entry within the other": (
        "NEWS",
        "z\n§",
        "- Add a dark theme for print.\n",
        "- Add a dark theme for print, on request.\n",
        "would repeat it",
    ),
    "one entry under two releases": (
        "NEWS.md",
        "§## 1.0\n",
        "## 2.0\n- Fix a crash on an empty file\n",
        "## 1.1\n- Fix a crash on an empty file\n",
        "would repeat it",
    ),
    "a lockfile of no known tool": ("mix.lock", "z\n§", "a\n", "b\n", "lockfile"),
    "a new text": ("a.md", "§", "Export works.\n", "Adds CSV.\n", "created"),
    "two ranges": ("tox.ini", "deps =\n§", "  a[b]>=1\n", "  a<2\n", "`a`"),
    "one function": ("a.js", "z()\n§", "function f() {\n a\n}\n", "function f(x) {\n}\n", "`f`"),
    "one test": ("a.js", "z()\n§", "it('x', () => {\n a\n})\n", "it('x', b)\n", "`x`"),
    "one key": ("a.yml", "z: 1\n§", "port: 1\n", "port: 2\n", "`port`"),
    "one setting": (".env", "Z=1\n§", "PORT=1\n", "PORT=2\n", "`PORT`"),
    "one list with two values": ("a.toml", "z = 1\n§", 'a = ["x"]\n', 'a = ["y"]\n', "`a`"),
    "one imported name": ("a.py", "z = 1\n§", "from a import x\n", "from b import x\n", "`x`"),
    "one package": ("requirements.txt", "z\n§", "Foo_bar==1\n", "foo-bar==2\n", "`foo-bar`"),
    "one dependency": ("pyproject.toml", 'dependencies = ["z"§]\n', ', "a<2"', ', "a>2"', "`a`"),
    "one decision number": ("log.md", "z\n§", "## D-2: a\n", "## D-2: b\n", "`D-2`"),
    "one release": ("NEWS.md", "§## 1.0\n", "## 1.1\n- a\n", "## 1.1\n- b\n", "`1.1`"),
    "one section": ("a.md", "z\n§", "## Use\nThis way.\n", "## Use\nThat way.\n", "`Use`"),
    "two next releases": (
        "NEWS.md",
        "§z\n",
        "# Unreleased\n- a\n",
        "# [Unreleased]\n- b\n",
        "next",
    ),
    "two titles": ("a.md", "§Text.\n", "# Guide\n", "# Manual\n", "title"),
    "one entry": ("NEWS", "z\n§", "- Fix the café\n", "* fix the cafe.\n", "would repeat it"),
    "one person": ("AUTHORS", "z\n§", "A <a@example.org>\n", "B <a@example.org>\n", "a@example"),
    "one opening": ("a.c", "z;\n§", "// Step two\na();\n", "// Step two\nb();\n", "begin with"),
    "near copies": ("a.py", "z = 1\n§", f"def a():\n{BODY}", f"def b():\n{BODY}", "nearly"),
    "a decorator": ("a.py", "§def z(): ...\n", "@slow\n", "def b(): ...\n", "decorator"),
    "two docstrings": ("a.py", FUNCTION, '    """A."""\n', '    """B."""\n', "docstring"),
    "a return": ("a.py", FUNCTION, "    return a\n", "    b()\n", "never run"),
    "one variable": ("a.py", FUNCTION, "    show(args)\n", "    args = []\n", "sets `args`"),
    "ordered steps": ("a.py", FUNCTION, "    while a(): b()\n", "    c()\n", "order may matter"),
    "a missing comma": ("a.py", "f(\n    z,\n§)\n", "    a\n", "    b\n", "comma"),
    "half blocks": ("a.py", "if z:\n  z()\n§", "  a()\nc()\n", "  b()\nd()\n", "open another"),
    "a half block": ("a.py", "if z:\n  z()\n§", "  a()\nc()\n", "d()\n", "opens another"),
    "broken syntax": ("a.py", "f(\n§)\n", "    a=1,\n", "    b,\n", "no longer parses"),
    "a new script": ("run.sh", "§", "#!/bin/sh\n\nmake a\n", "#!/bin/sh\n\nmake b\n", "created"),
    "a new migration": (
        "2_add.sql",
        "§",
        "create table a ();\n",
        "create table b ();\n",
        "have run",
    ),
    "a new value": ("VERSION", "§", "1\n", "2\n", "created"),
}


@pytest.mark.parametrize(("path", "file", "a", "b", "reason"), SENT_BACK.values(), ids=SENT_BACK)
def test_a_join_that_would_be_wrong_is_refused(joined, path, file, a, b, reason):
    with pytest.raises(Refusal, match=reason):
        joined(path, *versions(file, "", a, b))


@pytest.mark.parametrize(
    ("path", "sides"),
    [
        ("NEWS", ("- a\n", "- a\n- b\n", "- changed\n")),
        ("NEWS", ("- a\n", "- a\n- b\n", "")),
        ("a.toml", ('a = ["x", "y"]\n', 'a = ["x", "y", "z"]\n', 'a = ["x"]\n')),
        ("a.json", ('{"a": 1}', '{"a": 1, "b": 1}', '{"a": 2}')),
    ],
)
def test_an_addition_beside_a_change_is_not_joined(joined, path, sides):
    with pytest.raises(Refusal, match="not only by adding"):
        joined(path, *sides)


def test_one_function_defined_at_two_places_is_refused(joined):
    base = "import os\n{}\nx = 1\n{}y = 1\nz = 1\n{}"
    ours, theirs = ("import a\n", "def f(): 1\n", ""), ("import b\n", "", "def f(): 2\n")
    with pytest.raises(Refusal, match="`f`"):
        joined("a.py", *(base.format(*parts) for parts in (("",) * 3, ours, theirs)))


def test_two_new_dependency_groups_become_one(joined):
    sides = (f'[project]\nx = 1\n\n[dependency-groups]\ndev = [\n  "{n}",\n]\n' for n in "ab")
    text = joined("pyproject.toml", "[project]\nx = 1\n", *sides)
    assert tomllib.loads(text)["dependency-groups"] == {"dev": ["a", "b"]}


@pytest.mark.parametrize("indent", [2, "\t", None])
@pytest.mark.parametrize("after", [{}, {"private": True}], ids=["last", "not last"])
@pytest.mark.parametrize("had", [None, {}, {"k": "1"}], ids=["missing", "empty", "one"])
def test_new_dependencies_join_in_package_json(joined, indent, after, had):
    def package(**added):
        table = {"dependencies": (had or {}) | added} if added or had is not None else {}
        return json.dumps({"name": "é"} | table | after, indent=indent) + "\n"

    base, ours = package(), package(x="^1")
    assert joined("package.json", base, ours, package(y="^2")) == package(x="^1", y="^2")
    with pytest.raises(Refusal, match="`x`"):
        joined("package.json", base, ours, package(x="^2"))


def test_a_json_join_keeps_each_sides_other_changes(joined):
    def package(version, private, *names):
        fields = {"version": version, "a": 1, "b": 1} | private | {"c": 1, "d": 1}
        return json.dumps(fields | ({"deps": dict.fromkeys(names, 1)} if names else {}), indent=2)

    sides = package(1, {"p": 1}), package(2, {"p": 1}, "x"), package(1, {}, "y")
    assert joined("package.json", *sides) == package(2, {}, "x", "y")


LINES = st.lists(
    st.sampled_from(
        [
            *("", "}", "    return x", "    a()", "@slow", "def f():", "def g():", "import a"),
            *("import b", "# Log", "## Next", "- a", "- b", "=" * 7, "<" * 7 + " a", "[a]"),
            *("x = 1", "y = [", "  'a',", "  'b',", "]", "[a]: b", "\x0c", "é\r"),
        ]
    ).map(lambda line: line + "\n"),
    max_size=4,
)
PLACES = st.lists(st.tuples(LINES, LINES, LINES), min_size=1, max_size=3)
PATHS = st.sampled_from(["a.py", "a.js", "a.md", "a.toml", "a.json", ".gitignore"])


def assert_nothing_lost(sides, text):
    base, ours, theirs, result = (
        Counter(line.strip() for line in side.split("\n") if line.strip())
        for side in (*sides, text)
    )
    assert not (ours | theirs) - result
    assert not result - (ours + theirs - base)


@settings(derandomize=True, deadline=None, database=None, max_examples=1000)
@given(PATHS, PLACES)
def test_no_join_loses_or_invents_a_line(path, places):
    hunks = []
    for kept, ours, theirs in places:
        hunks += [Sides(*[tuple(kept)] * 3), Sides((), tuple(ours), tuple(theirs))]
    sides = ["".join(line for hunk in hunks for line in hunk[side]) for side in range(3)]
    try:
        text = join_hunks(path, hunks, created=not sides[0])
    except Refusal:
        return
    assert_nothing_lost(sides, text)


@settings(derandomize=True, deadline=None, database=None, max_examples=60)
@given(PLACES)
def test_no_line_is_lost_through_git_whether_joined_or_marked(tmp_path_factory, places):
    git = Trees(tmp_path_factory.getbasetemp() / "property").git
    sides = [
        "".join("".join(place[0] + (place[side] if side else [])) for place in places)
        for side in range(3)
    ]
    content = join(
        git, "a.md", Sides(*(side.encode() for side in sides)), created=False
    ).content.decode()
    for side in sides:
        assert not Counter(side.split()) - Counter(content.split())
