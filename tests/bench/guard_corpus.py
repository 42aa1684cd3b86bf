"""Measures the guards on labelled commits, and on a project's ordinary history.

    guard_corpus.py labelled CORPUS.tsv CLONES [--only OWNER/NAME ...] [--verbose]
    guard_corpus.py ordinary OWNER/NAME CLONES [--commits 300] [--skip 0] [--verbose]

CORPUS.tsv has the columns repo, sha, label ("weakens" or "near-miss") and kind. CLONES holds a
clone of each repository, in a folder named OWNER+NAME.
"""

import argparse
import csv
import statistics
import tempfile
import time
from collections import Counter
from pathlib import Path

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.inspection import Inspector


def clone(clones, repo):
    folder = clones / repo.replace("/", "+")
    return Git(next(head.parent for head in (*folder.glob("HEAD"), *folder.glob("*/HEAD"))))


def show(title, findings):
    print(title)
    for finding in findings[:4]:
        print(f"    {finding.path}:{finding.line} {finding.message}")


def labelled(inspector, options):
    with options.corpus.open(newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    total, alarms = Counter(), Counter()
    for row in rows:
        if options.only and row["repo"] not in options.only:
            continue
        git = clone(options.clones, row["repo"])
        found = inspector.inspect(git, row["sha"] + "^", row["sha"])
        found = [finding for finding in found if finding.rule == "weakened_check"]
        for repo in (row["repo"], "all"):
            total[repo, row["label"]] += 1
            alarms[repo, row["label"]] += bool(found)
        if options.verbose and bool(found) != (row["label"] == "weakens"):
            show(f"wrong: {row['repo']} {row['sha'][:10]} {row['label']} {row['kind']}", found)
    for repo in sorted({repo for repo, _ in total}):
        weakens, near = ((alarms[repo, x], total[repo, x]) for x in ("weakens", "near-miss"))
        print("{}: found {} of {}; false alarms {} of {}".format(repo, *weakens, *near))


def ordinary(inspector, options):
    git = clone(options.clones, options.repo)
    limits = (f"--max-count={options.commits}", f"--skip={options.skip}")
    commits = git.text("rev-list", "--no-merges", "--min-parents=1", *limits, "HEAD").split()
    asked, times = Counter(), []
    for commit in commits:
        start = time.perf_counter()
        found = inspector.inspect(git, commit + "^", commit)
        times.append(time.perf_counter() - start)
        asked.update({"any", *(finding.rule for finding in found)} if found else ())
        if found and options.verbose:
            show(git.text("log", "-1", "--format=%h %s", commit), found)
    print(f"{options.repo}: {asked.pop('any', 0)} of {len(commits)} would ask {dict(asked)}")
    print(f"median {statistics.median(times) * 1000:.0f} ms, slowest {max(times) * 1000:.0f} ms")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    modes = parser.add_subparsers(required=True)
    first, second = modes.add_parser("labelled"), modes.add_parser("ordinary")
    first.add_argument("corpus", type=Path)
    first.add_argument("--only", nargs="+")
    second.add_argument("repo")
    second.add_argument("--commits", type=int, default=300)
    second.add_argument("--skip", type=int, default=0)
    for mode, measure in ((first, labelled), (second, ordinary)):
        mode.add_argument("clones", type=Path)
        mode.add_argument("--verbose", action="store_true")
        mode.set_defaults(measure=measure)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as cache:
        inspector = Inspector(Path(cache))
        inspector.warm_up()
        options.measure(inspector, options)


if __name__ == "__main__":
    main()
