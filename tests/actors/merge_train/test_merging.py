import json
import os

import pytest

from duscode.actors.drivers.git import Entry, GitError
from duscode.actors.merge_train.merging import (
    MAX_HISTORY_CHARACTERS,
    MAX_JOINED_BYTES,
    both_histories,
    merge,
)
from tests.support.trees import Trees


@pytest.fixture
def repo(tmp_path):
    return Trees(tmp_path / "My Prój (v2)")


def merge_file(repo, path, base, ours, theirs):
    result = merge(repo.git, *repo.sides({path: base}, {path: ours}, {path: theirs}))
    return result, repo.git.read(result.tree, path)


def test_a_clean_merge_takes_two_git_calls(repo, monkeypatch):
    both = "1\n2\n3\n4\n"
    sides = repo.sides({"f": both}, {"a": "a", "f": "0\n" + both}, {"b": "b", "f": both + "5\n"})
    calls = repo.count_calls(monkeypatch)
    result = merge(repo.git, *sides)
    assert calls == ["config", "merge-tree"]
    assert (result.joined, result.conflicts, result.lockfiles) == ((), (), ())
    assert set(repo.git.files(result.tree)) == {"a", "b", "f"}
    assert repo.text(result.tree, "f") == f"0\n{both}5\n"


@pytest.mark.parametrize(
    "stored",
    [
        lambda text: text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.rstrip().encode(),
        lambda text: text.replace("\n", "\r\n").rstrip().encode("utf-8-sig"),
        lambda text: text.encode("latin-1"),
    ],
    ids=["plain", "crlf", "bom", "open end", "all three", "latin-1"],
)
@pytest.mark.parametrize("form", ["{}- café\n", "- café\n{}"], ids=["top", "end"])
def test_additions_join_however_the_file_is_stored(repo, stored, form):
    added = ("", "- ours\n", "- théirs\n")
    result, content = merge_file(repo, "NEWS", *(stored(form.format(text)) for text in added))
    assert (result.joined, result.conflicts) == (("NEWS",), ())
    assert content == stored(form.format("- ours\n- théirs\n"))


def test_a_file_that_was_empty_is_added_to_like_any_other(repo):
    result, content = merge_file(repo, "notes.txt", "", "Export works.\n", "Tags work.\n")
    assert (result.conflicts, content) == ((), b"Export works.\nTags work.\n")


@pytest.mark.parametrize("over", [0, 1])
def test_a_file_past_the_limit_goes_back_with_gits_own_markers(repo, over):
    base = "x" * (MAX_JOINED_BYTES - len("\n- a\n") + over) + "\n"
    result, content = merge_file(repo, "NEWS", base, base + "- a\n", base + "- b\n")
    assert ["2,000,000 bytes" in conflict.reason for conflict in result.conflicts] == [True] * over
    assert (b"<" * 7 in content, b"- a\n" in content, b"- b\n" in content) == (over, True, True)


def test_mixed_line_ends_stay_as_written(repo):
    _, content = merge_file(repo, "NEWS", "- a\r\n", "- a\r\n- b\n", "- a\r\n- c\r\n")
    assert content == b"- a\r\n- b\n- c\r\n"


def test_lines_that_look_like_markers_are_only_text(repo):
    base = "<<<<<<< a\n||||||| b\n=======\n>>>>>>> c\n"
    ours, theirs = "\nExport\n=======\n\n@@ -1 +1 @@\n", "\nImports\n=======\n\n>>>>>>> d\n"
    _, content = merge_file(repo, "guide.rst", base, base + ours, base + theirs)
    assert content.decode() == base + ours + theirs


def test_both_sides_keep_the_same_closing_line(repo):
    base = "function a() {\n  return 1;\n}\n"
    ours, theirs = (f"\nfunction {name}() {{\n  return 1;\n}}\n" for name in "bc")
    _, content = merge_file(repo, "a.js", base, base + ours, base + theirs)
    assert content.decode() == base + ours + theirs


def test_a_conflict_holds_diff3_markers_and_other_files_are_still_joined(repo):
    sides = repo.sides(
        {"a.py": "x = 1\n", "NEWS": "- a\n"},
        {"a.py": "x = 2\n", "NEWS": "- a\n- b\n"},
        {"a.py": "x = 3\n", "NEWS": "- a\n- c\n"},
    )
    result = merge(repo.git, *sides)
    assert (result.joined, [c.path for c in result.conflicts]) == (("NEWS",), ["a.py"])
    assert repo.text(result.tree, "NEWS") == "- a\n- b\n- c\n"
    assert repo.text(result.tree, "a.py") == (
        f"{'<' * 7} already landed\nx = 2\n{'|' * 7} before both\nx = 1\n"
        f"{'=' * 7}\nx = 3\n{'>' * 7} this track\n"
    )


def test_a_renamed_file_joins_under_its_new_name_and_keeps_a_new_mode(repo):
    base = "".join(f"- entry {n}\n" for n in range(20))
    theirs = {"old.md": repo.blob("100755", base + "- c\n")}
    sides = repo.sides({"old.md": base}, {"old.md": None, "new.md": base + "- b\n"}, theirs)
    result = merge(repo.git, *sides)
    assert repo.git.files(result.tree) == {"new.md": repo.blob("100755", base + "- b\n- c\n")}


LONG = "".join(f"line {n}\n" for n in range(20))
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:{}\nsize {}\n"


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "reason"),
    [
        ({"f": "a\n"}, {"f": None}, {"f": "a\nb\n"}, "changed this file and the other deleted"),
        ({"uv.lock": "a\n"}, {"uv.lock": "b\n"}, {"uv.lock": None}, "deleted"),
        ({"f": LONG}, {"f": None, "g": LONG}, {"f": None, "h": LONG}, "to different names"),
        ({"f": LONG}, {"f": None, "g": LONG}, {"f": None}, "renamed this file and the other del"),
        ({"f": LONG}, {"f": None, "g": LONG}, {"g": "other\n"}, "both sides created"),
        ({}, {"f": "a\n"}, {"f/g": "b\n"}, "folder"),
        ({"f": b"\0a"}, {"f": b"\0a\nb"}, {"f": b"\0a\nc"}, "binary"),
        ({}, {"f.txt": POINTER.format("a", 1)}, {"f.txt": POINTER.format("b", 2)}, "LFS"),
        (*({"f": Entry("160000", digit * 40)} for digit in "123"), "submodule"),
    ],
)
def test_other_conflicts_go_back_with_their_reason(repo, base, ours, theirs, reason):
    result = merge(repo.git, *repo.sides(base, ours, theirs))
    assert (result.joined, result.lockfiles) == ((), ())
    assert result.conflicts
    assert all(reason in conflict.reason for conflict in result.conflicts), result.conflicts


@pytest.mark.parametrize(
    ("modes", "reason"),
    [
        (("100644", "100755"), "executable"),
        (("120000", "120000"), "link at different places"),
        (("100644", "120000"), "different kinds"),
    ],
)
def test_modes_that_disagree_go_back(repo, modes, reason):
    ours, theirs = ({"NEWS": repo.blob(mode, f"- {n}\n")} for n, mode in enumerate(modes))
    result = merge(repo.git, *repo.sides({}, ours, theirs))
    assert reason in result.conflicts[0].reason


@pytest.mark.parametrize("theirs", [LONG + "end\n", "other\n" + LONG], ids=["apart", "one place"])
def test_a_lockfile_is_never_merged_as_text(repo, theirs):
    result, content = merge_file(repo, "web/yarn.lock", LONG, "start\n" + LONG, theirs)
    assert (result.lockfiles, result.joined, result.conflicts) == (("web/yarn.lock",), (), ())
    assert content.decode() == "start\n" + LONG


def test_a_lockfile_that_one_side_changed_is_taken(repo):
    result = merge(repo.git, *repo.sides({"uv.lock": "a\n"}, {"f": ""}, {"uv.lock": "b\n"}))
    assert (result.lockfiles, repo.text(result.tree, "uv.lock")) == ((), "b\n")


@pytest.mark.parametrize("version", ["1", "2"])
def test_one_dependency_added_at_two_places_is_kept_once_or_sent_back(repo, version):
    base = dict.fromkeys("abcd", "1")
    sides = (base, {"x": "1"} | base, base | {"x": version})
    texts = (json.dumps({"dependencies": side}, indent=2) for side in sides)
    result, content = merge_file(repo, "package.json", *texts)
    if version == "1":
        assert (result.conflicts, content.count(b'"x"')) == ((), 1)
    else:
        assert "`x`" in result.conflicts[0].reason
        assert b"<" * 7 in content


@pytest.mark.parametrize("driver", ["union", "own"])
@pytest.mark.parametrize("where", [".gitattributes", ".git/info/attributes"])
def test_attributes_hide_no_conflict_and_run_no_driver(repo, tmp_path, monkeypatch, where, driver):
    attributes = f"* merge={driver}\n"
    (repo.root / where).parent.mkdir(exist_ok=True)
    (repo.root / where).write_text(attributes)
    monkeypatch.chdir(repo.root)
    repo.git.run("config", "merge.own.driver", f"touch '{tmp_path}/ran'")
    repo.git.run("config", "core.worktree", str(repo.root))
    sides = repo.sides(
        {".gitattributes": attributes, "a.py": "x = 1\n", "NEWS": "- a\n"},
        {"a.py": "x = 2\n", "NEWS": "- a\n- b\n"},
        {"a.py": "x = 3\n", "NEWS": "- a\n- c\n"},
    )
    result = merge(repo.git, *sides)
    assert (result.joined, [c.path for c in result.conflicts]) == (("NEWS",), ["a.py"])
    assert not (tmp_path / "ran").exists()


def test_odd_names_and_bytes_come_back_as_valid_text(repo):
    path = os.fsdecode(b"-caf\xe9\t*\n.md")
    result, _ = merge_file(repo, path, "", b"# \xff\x1b 1\nx\n", b"# \xff\x1b 1\nx\ny\n")
    (conflict,) = result.conflicts
    assert conflict.path == "-caf\\xe9\t*\n.md"
    assert conflict.reason.isprintable()


def test_a_commit_that_does_not_exist_is_an_error(repo):
    with pytest.raises(GitError, match="could not merge"):
        merge(repo.git, repo.commit(None, {}), "missing")


def test_histories_give_each_sides_messages_and_change(repo):
    tip = base = repo.commit(None, {"a.py": "x = 1\n"}, "The start")
    for files, message in (
        ({"a.py": "x = 2\n"}, "Merge export\n\nBuilds CSV."),
        ({"b": ""}, "Far"),
    ):
        track = repo.commit(tip, files, "Snapshot")
        tip = repo.commit_tree(repo.git.tree_of(track), [tip, track], message)
    text = both_histories(repo.git, tip, repo.commit(base, {"a.py": "x = 3\n"}, "Mine"), ["a.py"])
    landed, track = text.split("## What this track did")
    assert all(part in landed for part in ("Merge export", "Builds CSV.", "+x = 2"))
    assert all(part in track for part in ("Mine", "+x = 3"))
    assert not any(part in text for part in ("Far", "The start", "Snapshot"))


def test_histories_are_bounded_and_still_show_both_sides(repo):
    sides = repo.sides({"f": ""}, {"f": "ours\n" * 50_000}, {"f": "theirs\n" * 50_000})
    text = both_histories(repo.git, *sides, ["f"])
    assert len(text) < MAX_HISTORY_CHARACTERS
    assert all(part in text for part in ("+ours", "+theirs", "left out"))
