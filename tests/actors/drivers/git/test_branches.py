import subprocess

import pytest

from duscode.actors.drivers.git import Git, GitError
from duscode.actors.drivers.git.branches import default_branch, holds, net_change
from tests.support.shells import Site


@pytest.mark.parametrize(
    ("branches", "remotes", "chosen", "expected"),
    [
        (["stable", "duscode/w-a"], {}, None, "stable"),
        (["master", "feature"], {}, None, "master"),
        (["main", "master"], {}, None, None),
        (["develop", "release"], {}, None, None),
        (["main", "team/develop"], {"origin": "team/develop"}, None, "team/develop"),
        (["main"], {"origin": "develop"}, None, None),
        (["main", "next"], {"upstream": "next"}, None, "next"),
        (["main", "next"], {"origin": "main", "upstream": "next"}, None, "main"),
        (["main", "next"], {"one": "main", "other": "next"}, None, None),
        (["main", "next"], {"origin": "main"}, "next", "next"),
        (["main"], {}, "gone", None),
    ],
)
def test_the_default_branch_is_found_or_left_open(tmp_path, branches, remotes, chosen, expected):
    site = Site(tmp_path)
    site.git("branch", "-m", branches[0])
    for name in branches[1:]:
        site.git("branch", name)
    for remote, name in remotes.items():
        site.git("update-ref", f"refs/remotes/{remote}/{name}", "HEAD")
        site.git("symbolic-ref", f"refs/remotes/{remote}/HEAD", f"refs/remotes/{remote}/{name}")

    assert default_branch(Git(site.places.git_dir), chosen) == expected


def test_a_branch_that_takes_back_what_was_merged_is_not_held(tmp_path):
    site = Site(tmp_path, {"a.txt": "a"})
    git = Git(site.places.git_dir)
    site.git("switch", "-qc", "own")
    merged = site.commit({"a.txt": "b"})
    taken_back = site.commit({"a.txt": "a"})
    site.git("switch", "-q", "main")
    site.commit({"other.txt": "x"})
    site.git("merge", "-qm", "Merge", merged)
    assert (holds(git, "main", merged), holds(git, "main", taken_back)) == (True, False)


def test_the_net_change_of_some_commits_leaves_out_those_between(tmp_path):
    site = Site(tmp_path, {"a.txt": "a"})
    git = Git(site.places.git_dir)
    first = site.commit({"a.txt": "b", "gone.txt": "x"})
    site.commit({"other.txt": "x"})
    (site.root / "gone.txt").unlink()
    sides = net_change(git, git.tree_of(f"{first}^"), [first, site.commit({"a.txt": "c"})])
    assert git.changed_paths(*sides) == ["a.txt"]
    assert [git.read(side, "a.txt") for side in sides] == [b"a", b"c"]


def test_a_git_that_is_killed_says_so(tmp_path):
    subprocess.run(["git", "init", "-q", "--bare", tmp_path], check=True)
    with pytest.raises(GitError, match=r"was killed, by signal 9\. Try again"):
        Git(tmp_path).run("-c", "alias.die=!kill -9 $PPID", "die")
