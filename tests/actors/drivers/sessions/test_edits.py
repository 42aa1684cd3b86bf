"""Telling Dus's edits from the owner's, in one folder."""

import os

import pytest

from duscode.actors.agent.installed.witness import Witness
from duscode.actors.agent.sitting import Sitting
from duscode.actors.drivers.acp.events import Action, Edit
from duscode.actors.drivers.copies.withheld import withheld_in
from duscode.actors.drivers.sessions.edits import Edits
from duscode.actors.drivers.sessions.session_branch import (
    commit_edits,
    leave_branch,
    prepare_commit,
    take_branch,
)
from duscode.actors.drivers.shell.shell import Shell
from duscode.actors.guards.masking import Masker
from duscode.protocol.bus.history import History
from duscode.protocol.conversation import Conversation
from duscode.protocol.errors import UsageError
from duscode.protocol.sessions import Session
from tests.support.shells import SANDBOX_PROBLEM, Site, write

TEXT = "".join(f"{number}\r\n" for number in range(10))


class Folder(Site):
    def __init__(self, folder):
        super().__init__(folder, {"a.txt": TEXT, ".gitignore": ".env\nkeys/\n"})
        self.session = Session("session-abc123", str(self.root), self.places.git_dir, "auto", 0, 0)
        self.session.title = "Tidy up"
        self.edits = Edits(self.places, self.session)

    def dus(self, run, files):
        for name, text in files.items():
            before = path.read_bytes() if (path := self.root / name).exists() else None
            with self.edits.rewriting(run, name, before, text.encode()):
                write(self.root, {name: text})

    def command(self, run, text, meanwhile=None):
        """The owner saves these files while it runs."""
        draft = self.edits.draft
        if SANDBOX_PROBLEM or not draft.works():
            pytest.skip("needs the sandbox, with overlays")
        with Shell(self.terms(), self.edits.copy, os.environ) as shell:
            with self.edits.drafting(run) as landed:
                ran = shell.run(text, timeout=60, log=draft.place / "log", draft=draft)
                assert ran.exit_code == 0, ran
                write(self.root, meanwhile or {})
            return landed

    def agent(self):
        conversation = Conversation(self.places, self.session.id)
        witness = Witness(Sitting("one", conversation, self.edits, Masker([])))
        witness.look()
        return witness

    def text(self, name="a.txt"):
        return (self.root / name).read_bytes().decode()

    def undo(self, everything=False):
        return self.edits.undo(self.terms().author, everything=everything)

    def commit_edits(self):
        return commit_edits(self.terms(), self.session, History(self.places.journal), {})


@pytest.fixture
def folder(tmp_path):
    return Folder(tmp_path)


def test_undo_goes_back_request_by_request_and_keeps_the_owners_lines(folder):
    write(folder.root, {"a.txt": TEXT.replace("0", "before")})
    folder.dus("one", {"a.txt": folder.text().replace("3", "dus"), "new/é b.txt": "new"})
    folder.dus("two", {"a.txt": folder.text().replace("dus", "again")})
    write(folder.root, {"a.txt": folder.text().replace("9", "after"), "mine.txt": "mine"})
    changes = folder.edits.changes()
    assert ([*changes.dus], changes.owners) == (["a.txt", "new/é b.txt"], ["a.txt", "mine.txt"])
    mine = TEXT.replace("0", "before").replace("9", "after")
    assert (folder.undo(), folder.text()) == (["a.txt"], mine.replace("3", "dus"))
    assert (folder.undo(), folder.text()) == (["a.txt", "new/é b.txt"], mine)
    assert not (folder.root / "new").exists()
    assert folder.git("show", f"{folder.edits.undone_ref}:new/é b.txt") == "new"
    assert (folder.undo(), folder.text("mine.txt")) == ([], "mine")


def test_the_same_line_refuses_both_undo_and_commit_and_changes_nothing(folder):
    folder.dus("one", {"a.txt": TEXT.replace("3", "dus"), "b.txt": "dus"})
    write(folder.root, {"a.txt": TEXT.replace("3", "dus and me")})
    for act in (folder.undo, folder.commit_edits):
        with pytest.raises(UsageError, match=r"lines.* in a\.txt"):
            act()
    assert folder.git("status", "-sb") == "## main\n M a.txt\n?? b.txt\n"
    assert "dus and me" in folder.text()


def test_what_the_owner_commits_reverts_or_deletes_is_no_longer_duss(folder):
    folder.dus("one", {"b.txt": "committed"})
    folder.commit({})
    folder.dus("one", {"a.txt": TEXT.replace("3", "first"), "c.txt": "deleted"})
    folder.dus("one", {"a.txt": TEXT.replace("3", "second")})
    write(folder.root, {"a.txt": TEXT, "b.txt": "mine"})
    (folder.root / "c.txt").unlink()
    assert folder.edits.changes()[:3] == ({}, ["b.txt"], [])
    assert folder.undo(everything=True) == []


def test_what_the_owner_saves_during_a_command_stays_theirs(folder):
    folder.commit({"clash.txt": "one\n", "old/gone.txt": "x", "old/saved.txt": "x", "b.txt": "b"})
    command = (
        "sed -i s/3/dus/ a.txt; echo dus > clash.txt; cat b.txt; rm -r old; chmod +x b.txt; "
        "mkdir -p new/empty; echo made > 'new/é [x].txt'; ln -s a.txt link"
    )
    mine = {"a.txt": TEXT.replace("8", "mine"), "clash.txt": "mine\n", "old/saved.txt": "mine"}
    mine |= {"new/mine.txt": "mine", "uv.lock": "mine"}
    made, left_out, _ = folder.command("one", command, mine)
    assert made == ["a.txt", "b.txt", "link", "new/é [x].txt", "old/gone.txt"]
    assert left_out == ["clash.txt", "old/saved.txt"]
    assert folder.text() == mine["a.txt"].replace("3", "dus")
    assert (folder.root / "new/empty").is_dir()
    assert (folder.edits.changes().owners, folder.edits.in_doubt()) == (sorted(mine), [])
    assert folder.undo() == made
    assert {name: folder.text(name) for name in mine} == mine
    assert folder.text("old/gone.txt") == "x"


def test_a_new_file_that_is_too_large_for_the_record_is_named_unless_ignored(folder):
    command = "mkdir keys; for f in big keys/big; do dd if=/dev/null of=$f bs=1M seek=17; done"
    assert folder.command("one", f"{command}; touch small") == (["small"], [], ["big"])


def test_undo_brings_back_ignored_files_but_not_over_the_owners(folder):
    write(folder.root, {f"keys/{name}": "old" for name in ("data", "gone", "later", "saved")})
    command = "cd keys; rm gone; for f in data later saved made; do echo new > $f; done"
    assert folder.command("one", command, {"keys/saved": "mine!"}) == ([], ["keys/saved"], [])
    folder.command("one", "echo newer > keys/data")
    write(folder.root, {"keys/later": "mine, later"})
    assert folder.undo() == ["keys/data", "keys/gone"]
    left = {path.name: path.read_text() for path in (folder.root / "keys").iterdir()}
    assert left == {"data": "old", "gone": "old", "later": "mine, later", "saved": "mine!"}


def test_a_command_may_swap_files_folders_and_links_and_no_link_is_followed(folder, tmp_path):
    write(outside := tmp_path / "outside", {"x": "untouched"})
    (folder.root / "link").symlink_to(outside)
    folder.commit({"was/deep/x": "x", "again/x": "x"})
    command = "rm -r link was a.txt again; mkdir link a.txt again; touch link/x a.txt/x was again/y"
    assert not folder.command("one", command).left_out
    assert [*folder.edits.changes().dus] == [
        *("a.txt", "a.txt/x", "again/x", "again/y", "link", "link/x", "was", "was/deep/x")
    ]
    folder.undo()
    assert (folder.git("status", "--porcelain"), (outside / "x").read_text()) == ("", "untouched")
    (outside / "deep").mkdir()
    folder.command("two", f"rm -r was; ln -s {outside} was")
    assert (outside / "deep").is_dir()


def test_with_no_draft_a_commands_changes_are_the_owners_until_they_say_otherwise(folder):
    folder.edits.begin("one")
    folder.commit({"landed.txt": "a track's"})
    write(folder.root, {"out.txt": "made", "a.txt": "typed meanwhile"})
    assert folder.edits.end("one") == folder.edits.in_doubt() == ["a.txt", "out.txt"]
    assert folder.commit_edits() == []
    folder.edits.settle(["out.txt"], dus=True)
    folder.edits.settle(["a.txt"], dus=False)
    assert (folder.edits.in_doubt(), folder.undo()) == ([], ["out.txt"])
    assert folder.text() == "typed meanwhile"


@pytest.mark.parametrize("whole", [False, True])
def test_an_installed_agent_gets_only_the_lines_that_it_reports(folder, whole):
    witness, mine = folder.agent(), TEXT.replace("8", "mine")
    before = mine.replace("\r", "") if whole else "2\n3\n"
    write(folder.root, {"a.txt": mine.replace("3", "dus"), "new.txt": "mine and more"})
    edit = Edit("a.txt", before, before.replace("3", "dus"))
    witness.saw(Action("edit", edits=(edit,)), "", alone=True)
    witness.saw(Action("read", locations=("new.txt",)), "", alone=True)
    witness.saw(Action("edit", edits=(Edit("new.txt", "", "mine and more"),)), "", alone=True)
    witness.leave(alone=True)
    write(folder.root, {"after.txt": "mine"})
    assert folder.edits.end() == []
    assert "new.txt" in folder.edits.in_doubt()
    assert (folder.undo(), folder.text()) == (["a.txt"], mine)


def test_only_duss_lines_are_committed_and_never_on_the_default_branch(folder):
    start = folder.git("rev-parse", "main")
    write(folder.root, {"a.txt": TEXT.replace("0", "mine"), "staged.txt": "mine"})
    folder.git("add", "staged.txt")
    folder.dus("one", {"a.txt": folder.text().replace("5", "dus")})
    assert (folder.commit_edits(), folder.commit_edits()) == (["a.txt"], [])
    branch = "duscode/tidy-up-abc123"
    assert folder.git("status", "-sb") == f"## {branch}\n M a.txt\nA  staged.txt\n"
    assert folder.git("show", "HEAD:a.txt").split() == TEXT.replace("5", "dus").split()
    assert leave_branch(folder.places, folder.session, "main") == ""
    assert folder.git("rev-parse", "main") == start

    folder.git("switch", "-qf", "main")
    assert take_branch(folder.terms(), folder.session) == f"{branch}-2"
    folder.git("switch", "-qc", "feature")
    assert take_branch(folder.terms(), folder.session) == "feature"


def test_an_edit_stays_duss_through_a_stash_a_commit_to_other_lines_and_staging(folder):
    folder.dus("one", {"a.txt": TEXT.replace("1", "dus"), "new.txt": "dus"})
    folder.git("stash", "-qu")
    assert folder.undo() == []
    pulled = TEXT.replace("9", "theirs")
    write(folder.root, {"a.txt": pulled})
    folder.git("commit", "-qam", "Pulled")
    folder.git("stash", "pop", "-q")
    assert list(folder.edits.changes().dus) == ["a.txt", "new.txt"]

    folder.git("add", "-A")
    assert folder.undo() == ["a.txt", "new.txt"]
    assert (folder.text(), folder.git("status", "-s")) == (pulled, "")


def test_an_edit_that_was_committed_with_the_owners_lines_is_history(folder):
    folder.dus("one", {"a.txt": TEXT.replace("1", "dus")})
    write(folder.root, {"a.txt": folder.text().replace("9", "mine")})
    folder.git("commit", "-qam", "Both")
    write(folder.root, {"a.txt": folder.text().replace("5", "more")})
    assert (folder.edits.changes().dus, folder.undo()) == ({}, [])


def test_an_edit_that_takes_back_a_committed_one_is_duss(folder):
    folder.dus("one", {"a.txt": TEXT.replace("1", "debug")})
    write(folder.root, {"a.txt": folder.text().replace("9", "mine")})
    folder.git("commit", "-qam", "Both")
    folder.dus("two", {"a.txt": folder.text().replace("debug", "1").replace("5", "dus")})
    assert folder.edits.changes().owners == []


@pytest.mark.parametrize("has_stash", [False, True])
def test_a_request_that_came_to_nothing_does_not_block_an_undo(folder, has_stash):
    if has_stash:
        write(folder.root, {"a.txt": "old"})
        folder.git("stash", "-q")
    folder.dus("zero", {"a.txt": (zero := TEXT.replace("8", "zero"))})
    for run, word in (("one", "one"), ("two", "two"), ("two", "one")):
        folder.dus(run, {"a.txt": zero.replace("1", word)})
    assert (folder.undo(), folder.undo(), folder.text()) == (["a.txt"], ["a.txt"], TEXT)


def test_a_worktrees_branch_takes_duss_edits_only_once_they_are_merged(folder):
    folder.git("switch", "-qc", "own")
    folder.session.branch, folder.session.own_worktree = "own", True
    folder.dus("one", {"b.txt": "dus"})
    commit, _ = prepare_commit(folder.terms(), folder.session, History(folder.places.journal), {})
    assert folder.git("status", "-sb") == "## own\n?? b.txt\n"
    folder.dus("two", {"b.txt": "later"})
    for _ in range(2):
        assert leave_branch(folder.places, folder.session, "main", commit) == ""
    changes = folder.edits.changes()
    assert (list(changes.dus), changes.owners, changes.runs) == (["b.txt"], [], ["two"])
    assert folder.undo() == ["b.txt"]
    assert (folder.git("status", "-sb"), folder.git("show", "HEAD:b.txt")) == ("## own\n", "dus")


def test_ignored_secrets_are_withheld_unless_the_owner_includes_them(folder):
    files = (".env", "keys/a.pem", "keys/b.pem", "keys/notes.txt", ".env.example", "dus.conf")
    write(folder.root, {**dict.fromkeys(files, "x"), ".worktreeinclude": "b.pem\n"})
    folder.git("init", "-q", "nested")
    found = withheld_in(folder.edits.copy, folder.terms(env_file="dus.conf"))
    assert found == (".env", "dus.conf", "keys/a.pem", "nested/.git")
