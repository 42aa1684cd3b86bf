"""Runs seen from another branch, another environment, or beside another run."""

from pathlib import Path

from tests.support.story import row, statuses, track

STRICT = {".duscode/config.json": '{"checks": {"test": "test ! -e a.txt"}}'}
LAX = {".duscode/config.json": '{"checks": {"test": "true"}}'}


def test_a_run_keeps_its_checks_when_the_owner_looks_at_another_branch(story):
    story.commit(STRICT)
    story.git("switch", "-qc", "lax")
    story.commit(LAX)
    assert (
        statuses(story.run(track("a"), flags=["--base", "main"], expect=3).json)["a"] == "needs_you"
    )
    story.answer("track_failed", "drop", expect=1)

    story.git("switch", "-q", "main")
    story.run(track("a"), expect=3)
    story.git("switch", "-q", "lax")
    story.answer("track_failed", "fix", expect=3)

    story.git("switch", "-q", "main")
    story.commit(LAX)
    report = story.answer("track_failed", "fix")
    assert "Your settings changed the checks, to `true`." in report["notes"]


def test_a_command_without_the_xdg_variables_sees_the_running_supervisors_work(story):
    story.dus("up", env={"XDG_STATE_HOME": str(story.folder / "state")})
    assert statuses(story.run(track("a")).json) == {"a": "merged"}
    assert not story.places.journal.exists()


def test_continue_exits_by_the_run_that_most_needs_the_owner(story):
    story.settings(checks={"test": "test ! -e a.txt"})
    needy = story.run(track("a"), expect=3).json["run"]
    story.run(track("b", f"{story.gate('b')}; echo > b.txt"), flags=["--detach"])
    story.dus("stop", story.dus("status", "--json").json["run"])
    following = story.spawn("continue", "--json")
    story.event("run.continued")
    story.open("b")
    story.event("run.ended")

    assert following.result(None).code == 3
    assert story.dus("continue", "--json", expect=3).json["run"] == needy


def test_a_squash_merge_frees_a_key(story):
    first = story.run(track("a"), flags=["--key", "nightly"]).json
    again = story.run(track("b"), flags=["--key", "nightly"])
    assert (again.json["run"], "frees the key" in again.err) == (first["run"], True)

    story.git("merge", "--squash", first["branch"])
    story.commit({})
    story.commit({"a.txt": "changed since\n"})
    assert statuses(story.run(track("b"), flags=["--key", "nightly"]).json) == {"b": "merged"}


def test_finishing_names_the_owners_earlier_commits(story):
    story.git("switch", "-qc", "feature")
    story.commit({"draft.txt": "x\n"}, "A draft")
    story.run(
        track("a"), env={"GIT_COMMITTER_NAME": "Robot", "GIT_COMMITTER_EMAIL": "r@example.com"}
    )

    report = story.dus("finish", "--json", expect=3).json
    assert "1 commit from before the run: A draft" in report["cards"][0]["detail"]
    assert story.git("log", "-1", "--format=%an %cn", report["head"]) == "Owner Robot"


def test_what_a_worker_made_in_an_ignored_path_is_named_and_kept(story):
    story.commit({".gitignore": "out/\n*.log\n"})
    command = "mkdir out __pycache__; echo kept > out/r.txt; touch a.txt other.log __pycache__/x"
    command += "; truncate -s 21M big.log"
    landed = row(story.run(track("a", command, files=["a.txt", "out/*.txt", "big.log"])).json, "a")

    assert landed["ignored"] == ["out/r.txt"]
    assert Path(landed["ignored_folder"], "out/r.txt").read_text() == "kept\n"
    report = story.dus("report").out
    assert "ignored by git, so kept" in report
    assert "removed with the copy: big.log" in report
