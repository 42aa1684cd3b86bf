"""Replays real merges in which both sides only added lines, and scores the joins.

    python tests/bench/joins.py CORPUS.tsv CLONES [REPO ...]

The corpus has the columns repo, merge_sha, path and union_matches, where `no` means that keeping
both sides differs from what was committed. CLONES holds a clone of each repository, named
`owner+name`. The merges write loose objects there.
"""

import argparse
import csv
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from duscode.actors.drivers.git import Git
from duscode.actors.merge_train.merging import merge


def lines(git, blob):
    """Counted without commas, since joining the end of a list has to add one."""
    rows = git.run("cat-file", "blob", blob, allow=(0, 128)).out.split(b"\n")
    return Counter(row.strip().removesuffix(b",") for row in rows if row.strip())


def lost_lines(git, sha, tree, path):
    """Lines of which the join has fewer than a side has, unless the other side removed them."""
    # Git's own stages follow a file that one side renamed.
    command = ("merge-tree", "--write-tree", "-z", "--no-messages", f"{sha}^1", f"{sha}^2")
    rows = git.run(*command, allow=(0, 1)).out.decode(errors="replace").split("\0")
    stages = dict(row.split()[2:0:-1] for row in rows if row.endswith(f"\t{path}"))
    base, ours, theirs = (lines(git, stages[n]) if n in stages else Counter() for n in "123")
    due = (ours - (base - theirs)) | (theirs - (base - ours))
    return (due - lines(git, f"{tree}:{path}")).total()


@cache
def replay(clone, sha):
    git = Git(clone / ".git" if (clone / ".git").exists() else clone)
    return git, merge(git, f"{sha}^1", f"{sha}^2")


def score(clones, case):
    sha, path = case["merge_sha"], case["path"]
    git, result = replay(clones / case["repo"].replace("/", "+"), sha)
    label = "wrong" if case["union_matches"] == "no" else "right"
    if path in result.lockfiles:
        return Counter(lockfiles=1)
    if any(conflict.path == path for conflict in result.conflicts):
        return Counter([label, f"{label} sent back"])
    as_committed = lines(git, f"{result.tree}:{path}") == lines(git, f"{sha}:{path}")
    return Counter(
        {
            label: 1,
            f"{label} joined": 1,
            f"{label} as committed": as_committed,
            "lost": lost_lines(git, sha, result.tree, path),
        }
    )


def share(part, whole):
    return f"{part}/{whole} ({part / max(whole, 1):.0%})"


def main():
    parser = argparse.ArgumentParser(description=__doc__.split("\n")[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("clones", type=Path)
    parser.add_argument("repos", nargs="*", help="only these, as owner/name")
    arguments = parser.parse_args()
    scores = defaultdict(Counter)
    with arguments.corpus.open(encoding="utf-8-sig", newline="") as corpus:
        for case in csv.DictReader(corpus, delimiter="\t"):
            if case["repo"] in (arguments.repos or [case["repo"]]):
                scores[case["repo"]] += score(arguments.clones, case)
    scores["all"] = sum(scores.values(), Counter())
    for repo, n in scores.items():
        print(
            f"{repo:30} right joined {share(n['right joined'], n['right']):15}"
            f"wrong sent back {share(n['wrong sent back'], n['wrong']):15}"
            f"(+{n['wrong as committed']} joined to the committed lines)  "
            f"lockfiles {n['lockfiles']}  lines lost {n['lost']}"
        )


if __name__ == "__main__":
    main()
