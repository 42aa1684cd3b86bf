import pytest

from duscode.actors.guards.change import FileChange
from duscode.actors.guards.conflict_markers import conflict_markers


def conflict(size=7):
    return f"{'<' * size} ours\nx = 1\n{'=' * size}\nx = 2\n{'>' * size} theirs\n"


def lines(path, new, old=""):
    return [finding.line for finding in conflict_markers(FileChange(path, old, new, path))]


@pytest.mark.parametrize("path", ["a.py", "README.md"])
@pytest.mark.parametrize("size", [7, 12])
def test_each_conflict_is_one_finding(path, size):
    assert lines(path, "top\n" + conflict(size) * 2) == [2, 7]


@pytest.mark.parametrize(
    "left", ["<" * 7 + " ours", "=" * 7, ">" * 7 + " theirs", "|" * 7 + " base"]
)
def test_a_marker_left_alone_is_found(left):
    assert lines("a.py", f"x = 1\n{left}\nx = 2\n") == [2]


@pytest.mark.parametrize("path", ["README.md", "index.rst", "CHANGES", "module.py"])
def test_an_underline_is_not_a_marker(path):
    assert lines(path, "Install\n=======\n\n=======\nLicence\n=======\n") == []


def test_banners_and_binary_files_hold_no_markers():
    assert lines("a.txt", "<" * 30 + "\nloud\n" + "=" * 30 + "\n") == []
    assert lines("a.bin", "\0\n" + conflict()) == []


def test_markers_on_the_base_are_not_the_changes():
    assert lines("a.py", "new\n" + conflict(), old=conflict()) == []
    assert lines("a.py", conflict() * 2, old=conflict()) == [6]
