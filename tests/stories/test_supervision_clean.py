"""`dus clean`: what goes, what stays, and that nothing is lost."""

import contextlib
import os
import sqlite3
from pathlib import Path

from duscode.actors.drivers.environments.store import Environment, Store
from duscode.actors.drivers.store.ledger import Cap, Ledger
from duscode.protocol.bus.launching import MAX_LOG_BYTES, supervisor_log
from tests.support.story import row, track

NO_BAD_WORD = {"test": "! grep -rn bad --include=*.txt ."}


def cleaned(story, *flags, expect=0):
    outcomes = story.dus("clean", "--json", *flags, expect=expect).json
    return {(each["kind"], each["action"]) for each in outcomes}


def keys_naming(story, run):
    with contextlib.closing(sqlite3.connect(story.places.journal)) as journal:
        query = "SELECT key FROM states WHERE instr(key || CAST(value AS TEXT), ?)"
        return journal.execute(query, (run,)).fetchall()


def test_a_dropped_copy_goes_only_once_its_commit_and_loose_files_are_saved(story):
    story.settings(checks=NO_BAD_WORD)
    copy = row(story.run(track("a", "echo bad > a.txt"), expect=3).json, "a")
    folder, branch = Path(copy["folder"]), copy["branch"]
    (folder / "README.md").write_text("staged\n")
    story.git("add", "README.md", cwd=folder)
    (folder / "README.md").write_text("dirty\n")
    (folder / "new.txt").write_text("untracked\n")
    story.dus("clean", "--older-than", "0")
    assert folder.exists(), "the run is unfinished"
    assert story.events("run.started")
    assert "bad" in story.dus("log", "a").out

    story.answer("track_failed", "drop", expect=1)
    assert ("copy", "would_remove") in cleaned(story, "--dry-run")
    assert story.git("show", f"{branch}:README.md") == "A project."
    lock = story.root / ".git/refs/heads" / f"{branch}.lock"
    lock.touch()
    assert {("copy", "failed"), ("record", "failed")} <= cleaned(
        story, "--older-than", "0", expect=1
    )
    assert (folder / "new.txt").read_text() == "untracked\n"
    assert story.git("for-each-ref", "refs/duscode")

    lock.unlink()
    story.git("init", "-q", "nested", cwd=folder)
    assert "nested repository" in story.dus("clean", expect=1).out
    (folder / "nested").rename(story.folder / "nested")
    assert ("copy", "removed") in cleaned(story)
    assert not folder.exists()
    saved = [story.git("show", f"{branch}:{name}") for name in ("a.txt", "README.md", "new.txt")]
    assert saved == ["bad", "dirty", "untracked"]
    assert story.git("show", f"{branch}^:README.md") == "staged"
    assert len(story.git("worktree", "list").splitlines()) == 1


def test_an_old_run_keeps_its_record_until_its_branch_is_merged(story):
    story.settings(checks=NO_BAD_WORD)
    report = story.run(track("a"), flags=["--key", "nightly"]).json
    run, folder = report["run"], Path(report["folder"])
    assert cleaned(story) == {("session", "kept"), ("cache", "removed")}
    assert story.git("for-each-ref", "refs/duscode")
    assert not list(story.places.data.glob("_checks/*/files"))

    last = story.events()[-1].seq
    assert ("record", "kept") in cleaned(story, "--older-than", "0")
    assert not story.git("for-each-ref", "refs/duscode")
    assert not story.places.run_folder(run).exists()
    assert [event.seq for event in story.events()] == [last]
    story.dus("finish", expect=3)
    story.dus("answer", story.dus("cards", "--json").json[0]["id"], "not_now")
    story.dus("continue")

    story.git("merge", "-q", report["branch"])
    (folder / "notes").write_text("mine\n")
    assert ("session", "kept") in cleaned(story, "--older-than", "0")
    (folder / "notes").unlink()
    assert {("session", "removed"), ("record", "removed")} <= cleaned(story, "--older-than", "0")
    assert not folder.exists()
    assert keys_naming(story, run) == []
    assert not story.git("branch", "--list", "duscode/*")
    assert "no run here" in story.dus("status").out


def test_a_merged_branch_that_the_owner_has_checked_out_is_kept_with_its_record(story):
    report = story.run(track("a")).json
    story.git("merge", "-q", report["branch"])
    assert ("session", "removed") in cleaned(story)
    story.git("switch", "-q", report["branch"])
    outcomes = cleaned(story, "--older-than", "0")
    assert (("branch", "kept") in outcomes, ("record", "removed") in outcomes) == (True, False)
    story.git("switch", "-q", "main")
    assert ("record", "removed") in cleaned(story, "--older-than", "0")


def test_a_squashed_session_counts_as_merged_also_after_later_edits(story):
    report = story.run(track("a")).json
    story.git("merge", "-q", "--squash", report["branch"])
    story.commit({}, "Squashed")
    story.commit({"a.txt": "later\n"})
    assert ("session", "removed") in cleaned(story)
    assert ("record", "removed") in cleaned(story, "--older-than", "0")
    assert story.git("rev-parse", report["branch"]) == report["head"]


def test_old_charges_unused_environments_and_a_long_log_are_trimmed(story):
    places = story.places
    assert story.dus("clean").out == "There is nothing to remove.\n"
    supervisor_log(places).write_bytes(b"old\n" * MAX_LOG_BYTES + b"last\n")
    stores = [Store(places, name) for name in ("old", "recent")]
    for store in stores:
        with store.building(lambda: None):
            store.save(Environment("/"))
    os.utime(stores[0].files.parent, (0, 0))
    charges = {"old": (places.id, "2020-01-01"), "other": ("abc", "2020-01-01")}
    with contextlib.closing(Ledger(Path(places.user_state))) as ledger:
        for name, (project, day) in {**charges, "new": (places.id, "2999-01-01")}.items():
            caps = [Cap("task", name, 9), Cap("run", f"{project}/{name}", 9), Cap("day", day, 9)]
            ledger.reserve(name, caps, 1)
        story.dus("clean")
        assert [ledger.spent(name) for name in ("old", "other", "new")] == [0, 1, 1]

    assert [bool(store.load()) for store in stores] == [False, True]
    log = supervisor_log(places).read_bytes()
    assert len(log) <= MAX_LOG_BYTES
    assert log.endswith(b"old\nlast\n")
    assert not story.processes()
