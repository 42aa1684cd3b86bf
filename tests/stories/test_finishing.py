"""`dus finish`: the default branch moves only on a yes, to the very commit that was checked."""

from pathlib import Path

import pytest

from tests.support.made_up_secrets import github_token
from tests.support.story import track


@pytest.fixture
def session(story):
    story.settings(checks={"test": "! { test -e a.txt && test -e clash.txt; }"})
    return story.run(track("a"), track("b", r"printf 'b\0' > b.txt")).json


def finish(story, expect=3):
    return story.dus("finish", "--json", expect=expect).json


def test_it_asks_and_then_merges_into_the_checked_out_branch(story, session):
    (story.root / "README.md").write_text("An edit that is not in the way.\n")
    (card,) = finish(story)["cards"]
    assert (card["kind"], card["recommended"]) == ("merge", "merge")
    assert "New binary files, which no review can read: b.txt." in card["detail"]
    assert story.git("rev-parse", "main") == session["base"]

    story.dus("down")
    story.dus("answer", card["id"], "merge")

    assert story.git("log", "-1", "--format=%P", "main").split() == [
        session["base"],
        session["head"],
    ]
    assert (story.root / "a.txt").read_text() == "a\n"
    assert story.git("status", "--porcelain") == "M README.md"
    assert len(story.git("worktree", "list").splitlines()) == 1
    assert "already in main" in story.dus("finish").err


def test_a_yes_does_not_cover_a_branch_that_has_moved(story, session):
    (first,) = finish(story)["cards"]
    moved = story.commit({"other.txt": "new\n"})
    story.dus("answer", first["id"], "merge", expect=3)
    assert story.git("rev-parse", "main") == moved

    story.git("switch", "-qc", "elsewhere")
    (second,) = story.dus("cards", "--json").json
    assert ["has moved" in card["question"] for card in (first, second)] == [False, True]
    story.dus("answer", second["id"], "merge")
    assert story.git("ls-tree", "--name-only", "main").split() == [
        "README.md",
        "a.txt",
        "b.txt",
        "other.txt",
    ]
    assert not (story.root / "a.txt").exists()


def test_a_yes_does_not_leave_behind_a_commit_made_in_the_session_since(story, session):
    (card,) = finish(story)["cards"]
    Path(session["folder"], "a.txt").write_text("by hand\n")
    story.git("commit", "-qam", "By hand", cwd=session["folder"])
    story.dus("answer", card["id"], "merge")

    assert story.git("log", "-1", "--format=%s", session["branch"]) == "By hand"
    assert "commits that no track made" in story.dus("diff").err
    assert len(finish(story)["cards"]) == 1


def test_a_renamed_branch_can_be_put_back_and_a_squashed_one_counts_as_merged(story, session):
    assert story.dus("diff").err == ""
    story.git("branch", "-m", session["branch"], "nice")
    advice = story.dus("finish", expect=2).err.split("`")[1]
    story.git(*advice.split()[1:])
    story.git("merge", "--squash", session["branch"])
    story.git("commit", "-qm", "Squashed")
    assert "already in main" in story.dus("finish").err


def test_a_track_that_lands_after_the_merge_is_not_reported_as_merged(story):
    late = track("b", f"test -e {story.shared}/ready && echo b > b.txt")
    story.run(track("a"), late, expect=3)
    (card,) = (card for card in finish(story)["cards"] if card["kind"] == "merge")
    story.dus("answer", card["id"], "merge")
    (story.shared / "ready").touch()
    assert story.answer("track_failed", "fix")["delivery"] is None
    assert "Tracks that landed: b." in finish(story)["cards"][0]["detail"]


def test_a_result_that_fails_once_merged_is_refused(story, session):
    moved = story.commit({"clash.txt": "x\n"})
    refused = story.dus("finish", expect=1)

    assert "the check `test` failed" in refused.err
    assert "git merge main" in refused.err
    assert story.git("rev-parse", "main") == moved

    story.run(track("idle", "true"), expect=3)
    assert f"`dus finish {session['run']}`" in story.dus("finish", expect=2).err


def test_not_now_changes_nothing_and_then_files_in_the_way_are_named_and_kept(story, session):
    story.dus("answer", finish(story)["cards"][0]["id"], "not_now")
    assert story.git("rev-parse", "main") == session["base"]
    assert story.dus("cards", "--json").json == []

    (story.root / "a.txt").write_text("mine\n")
    (again,) = finish(story)["cards"]
    story.dus("answer", again["id"], "merge", expect=3)

    (card,) = story.dus("cards", "--json").json
    assert (card["kind"], (story.root / "a.txt").read_text()) == ("in_the_way", "mine\n")
    assert "a.txt" in card["question"]
    (story.root / "a.txt").unlink()
    story.dus("answer", card["id"], "retry")
    assert (story.root / "a.txt").read_text() == "a\n"


def test_what_the_owner_committed_to_the_session_passes_the_guards_too(story, session):
    def commit(content):
        (Path(session["folder"]) / "b.txt").write_text(content)
        story.git("commit", "-qam", "By hand", cwd=session["folder"])

    commit(f"<<<<<<< a\n{github_token()}\n=======\n2\n>>>>>>> b\n")
    assert "conflict markers are left in b.txt" in story.dus("finish", expect=1).err

    commit("clean\n")
    (card,) = finish(story)["cards"]
    assert (card["recommended"], "found a secret" in card["question"]) == ("not_now", True)
