"""Telling Dus's edits from the owner's, in one folder."""

import pytest

from duscode.actors.drivers import edits as module
from duscode.actors.drivers.copies.withheld import withheld_in
from duscode.actors.drivers.edits import Edits
from duscode.actors.drivers.session_branch import commit_edits, leave_branch, take_branch
from duscode.protocol.errors import UsageError
from duscode.protocol.history import History
from duscode.protocol.sessions import Session
from tests.support.shells import Site, write

TEXT = "".join(f"{number}\r\n" for number in range(10))


class Folder(Site):
    def __init__(self, folder):
        super().__init__(folder, {"a.txt": TEXT, ".gitignore": ".env\nkeys/\n"})
        self.session = Session("session-abc123", str(self.root), self.places.git_dir, "auto", 0, 0)
        self.session.title = "Tidy up"
        self.edits = Edits(self.places, self.session)

    def dus(self, run, files):
        self.edits.begin(run, only=list(files))
        write(self.root, files)
        self.edits.end(run)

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


def test_a_long_command_claims_only_what_it_names_and_no_commit_that_arrives(folder, monkeypatch):
    folder.edits.begin("one", "true")
    folder.commit({"landed.txt": "a track's"})
    assert folder.edits.end("one") == ([], [])
    monkeypatch.setattr(module, "QUICK_SECONDS", 0)
    monkeypatch.setattr(module, "LARGEST_NEW_FILE", 10)
    folder.edits.begin("one", "generate -o out.txt")
    write(folder.root, {"out.txt": "made", "a.txt": "typed meanwhile", "data.bin": "x" * 11})
    assert folder.edits.end("one") == (["out.txt"], ["a.txt"])

    monkeypatch.setattr(module, "QUICK_SECONDS", -1)  # All that follows is long after its start.
    folder.edits.begin("one", only=["cut-off.txt"])
    write(folder.root, {"cut-off.txt": "the owner's, the next day"})
    folder.edits.recover()
    assert folder.undo() == ["out.txt"]


def test_only_duss_lines_are_committed_and_never_on_the_default_branch(folder):
    start = folder.git("rev-parse", "main")
    write(folder.root, {"a.txt": TEXT.replace("0", "mine"), "staged.txt": "mine"})
    folder.git("add", "staged.txt")
    folder.dus("one", {"a.txt": folder.text().replace("5", "dus")})
    assert (folder.commit_edits(), folder.commit_edits()) == (["a.txt"], [])
    branch = "duscode/tidy-up-abc123"
    assert folder.git("status", "-sb") == f"## {branch}\n M a.txt\nA  staged.txt\n"
    assert folder.git("show", "HEAD:a.txt").split() == TEXT.replace("5", "dus").split()
    assert (folder.git("rev-parse", "main"), leave_branch(folder.session, "main")) == (start, "")

    folder.git("switch", "-qf", "main")
    assert take_branch(folder.terms(), folder.session) == f"{branch}-2"
    folder.git("switch", "-qc", "feature")
    assert take_branch(folder.terms(), folder.session) == "feature"


def test_ignored_secrets_are_withheld_unless_the_owner_includes_them(folder):
    files = (".env", "keys/a.pem", "keys/b.pem", "keys/notes.txt", ".env.example", "dus.conf")
    write(folder.root, {**dict.fromkeys(files, "x"), ".worktreeinclude": "b.pem\n"})
    folder.git("init", "-q", "nested")
    found = withheld_in(folder.edits.copy, folder.terms(env_file="dus.conf"))
    assert found == (".env", "dus.conf", "keys/a.pem", "nested/.git")
