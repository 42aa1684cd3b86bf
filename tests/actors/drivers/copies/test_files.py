import subprocess

import pytest

from duscode.actors.drivers.copies import files
from duscode.actors.drivers.copies.copy import CopyError
from duscode.actors.drivers.copies.salvage import save_on_branch
from duscode.actors.drivers.copies.worktrees import Worktrees
from duscode.actors.drivers.git import Git
from duscode.actors.drivers.git.branches import InTheWay, follow
from tests.support.shells import Site, write

LONG = "n" * 200


@pytest.fixture
def site(tmp_path):
    """Its `old.bat` was committed with CRLF before the attributes called it text."""
    site = Site(tmp_path, {"a": "one\n", "old.bat": "echo\r\n"})
    write(site.root, {".gitattributes": "*.bat text\n"})
    site.git("add", ".gitattributes")
    site.git("commit", "-qm", "Add attributes")
    return site


def after(site, command):
    copy, _ = Worktrees(site.places).for_worker("run", "a", site.git("rev-parse", "HEAD").strip())
    subprocess.run(command, shell=True, cwd=copy.path, check=True)
    return copy


@pytest.mark.parametrize(
    ("command", "changed", "unsaved"),
    [
        ("touch -t 200001010000 old.bat", [], []),
        ("chmod +x old.bat", ["old.bat"], []),
        ("printf 'ECHO\\r\\n' > old.bat", ["old.bat"], []),
        ("rm a; mkfifo a; echo > b", ["b"], ["a"]),
        ("echo > git~1; echo > b", ["b"], ["git~1"]),
        (f"for n in $(seq 22); do mkdir {LONG}; cd -P {LONG}; done; echo > b", [], [LONG]),
    ],
    ids=["touched", "mode", "edited", "pipe", "refused name", "folder too deep"],
)
def test_a_change_is_what_was_edited_and_nothing_is_dropped_in_silence(
    site, command, changed, unsaved
):
    copy = after(site, command)
    found = files.read_files(site.places, copy)
    assert (copy.git.changed_paths("HEAD", found.tree), found.unsaved) == (changed, unsaved)


def test_a_copy_is_not_called_saved_while_a_file_is_in_no_commit(site):
    with pytest.raises(CopyError, match="git~1"):
        save_on_branch(site.places, after(site, "echo > git~1"), "duscode/w-a", site.terms().author)


def test_a_file_that_only_looks_edited_is_not_in_the_way_and_outlives_a_refusal(site):
    old = site.git("rev-parse", "HEAD").strip()
    copy = after(site, "echo new > old.bat")
    tree = files.read_files(site.places, copy).tree
    new = Git(site.places.git_dir).commit(tree, [old], "Change", site.terms().author)
    subprocess.run(["touch", "-t", "200001010000", site.root / "old.bat"], check=True)
    (site.root / ".git/ORIG_HEAD.lock").touch()

    assert isinstance(follow(site.places, "main", old, new), InTheWay)
    assert (site.root / "old.bat").read_bytes() == b"echo\r\n"

    (site.root / ".git/ORIG_HEAD.lock").unlink()
    subprocess.run(["touch", "-t", "200101010000", site.root / "old.bat"], check=True)
    assert follow(site.places, "main", old, new) is None
    assert (site.root / "old.bat").read_bytes() == b"new\n"


@pytest.mark.parametrize("listing", [".env\n", "\ufeff.env\r\n", "\n# Keys\n\n.env  "])
def test_included_files_are_brought_however_their_list_was_saved(site, listing):
    write(site.root, {".git/info/exclude": ".env\n", ".env": "A=1\n", ".worktreeinclude": listing})
    assert (after(site, "true").path / ".env").read_text() == "A=1\n"
