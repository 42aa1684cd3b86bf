"""A plan of command tracks, from start to report."""

from tests.support.story import row, statuses, track

PASSES = {"test": "true"}


def test_tracks_land_in_plan_order_whichever_ends_first(story):
    story.settings(checks=PASSES)
    slow = track("a", f"{story.gate('a')}; echo a > a.txt")
    running = story.start(slow, track("b"), track("c"))
    story.event("track.ready", "b")
    story.event("track.ready", "c")

    board = story.dus("status", "--json").json
    assert statuses(board) == {"a": "working", "b": "ready", "c": "ready"}
    assert row(board, "b")["reason"] == "lands after a"
    assert row(board, "a")["last_activity"]
    story.open("a")

    report = running.result().json
    assert story.merges(report) == [f"Merge {name}: The {name} part" for name in "abc"]
    assert report["head"] == story.git("rev-parse", report["branch"])


def test_each_merge_commit_holds_the_very_tree_that_passed(story):
    story.settings(checks={"test": story.note("trees", "$(git rev-parse HEAD^{tree})")})
    report = story.run(track("a"), track("b"), track("c")).json

    for each in report["tracks"]:
        tree = story.git("rev-parse", f"{each['commit']}^{{tree}}")
        assert [(c["name"], c["exit_code"], c["tree"]) for c in each["checks"]] == [
            ("test", 0, tree)
        ]
        assert each["verified"]
        assert story.notes("trees").count(tree) == 1
        assert len(story.git("log", "-1", "--format=%P", each["commit"]).split()) == 2


def test_a_track_starts_from_what_it_waits_for(story):
    story.settings(checks=PASSES)
    report = story.run(track("b", "cp a.txt b.txt", waits_for=["a"]), track("a")).json

    assert story.show(report, "b.txt") == "a"
    assert story.merges(report) == ["Merge a: The a part", "Merge b: The b part"]


def test_a_commit_that_the_owner_removes_meanwhile_does_not_come_back(story):
    late = track("b", f"{story.gate('b')}; echo b > b.txt", waits_for=["a"])
    running = story.start(track("a"), late)
    story.reached("b")
    report = story.dus("status", "--json").json
    story.git("reset", "-q", "--hard", "HEAD^", cwd=report["folder"])
    story.open("b")
    running.result(0)
    touched = story.git("log", "-m", "--format=", "--name-only", f"main..{report['branch']}")
    assert touched == "b.txt"

    story.dus("down")
    former, story.root = story.root, story.root.rename(story.root.with_name("moved"))
    said = story.dus("status").err
    story.root = story.root.rename(former)
    assert f"This project was at {former}" in said


def test_one_at_a_time_tracks_each_start_from_the_one_before(story):
    story.settings(checks=PASSES)
    command = "n=$(cat count.txt 2>/dev/null || echo 0); echo $((n + 1)) > count.txt"
    tracks = [track(name, command, files=["count.txt"], one_at_a_time=True) for name in "abc"]
    report = story.run(*tracks).json

    assert story.show(report, "count.txt") == "3"
    assert [each["scorecard"]["rework_rounds"] for each in report["tracks"]] == [0, 0, 0]


def test_no_more_workers_run_than_the_settings_allow(story):
    story.settings(checks=PASSES, workers={"maxConcurrent": 2})
    running = story.start(*(track(n, f"{story.gate(n)}; echo > {n}.txt") for n in "abc"))
    story.reached("a")
    story.reached("b")

    assert statuses(story.dus("status", "--json").json)["c"] == "waiting"
    story.open("b")
    story.reached("c")
    story.open("a")
    story.open("c")
    running.result()


def test_a_worker_has_its_own_worktree_branch_and_whole_brief(story):
    story.settings(checks=PASSES)
    story.git("branch", "duscode/w-a")
    command = (
        "{ pwd; git branch --show-current; echo $DUS_TRACK $DUS_ROUND $DUS_ATTEMPT; cat; } > a.txt"
    )
    report = story.run(track("a", command, done="It holds a letter"), track("b")).json

    folder, branch, variables, brief = story.show(report, "a.txt").split("\n", 3)
    assert folder.endswith("/_workers/w-a-2")
    assert not folder.startswith(str(story.root))
    assert (branch, variables) == ("duscode/w-a-2", "a 0 0")
    goal = (
        "The a part",
        "Read first",
        "- a.txt",
        "Out of scope",
        "b: The b part",
        "It holds a letter",
    )
    rules = ("tests with each change", "No network in tests", ".duscode/tmp", "DUS_PORT_BASE")
    for part in (*goal, *rules, "Placeholder numbers", "Never commit, merge or push", "## Report"):
        assert part in brief


def test_landed_workers_leave_no_worktree_or_branch(story):
    story.settings(checks=PASSES)
    report = story.run(track("a"), track("b")).json

    assert story.git("branch", "--format=%(refname:short)").split() == [report["branch"], "main"]
    listed = story.git("worktree", "list", "--porcelain").splitlines()
    assert [line[9:] for line in listed if line[:9] == "worktree "] == [
        str(story.root),
        report["folder"],
    ]


def test_with_no_checks_tracks_land_but_are_not_verified(story):
    result = story.run(track("a"))

    landed = row(result.json, "a")
    assert (landed["status"], landed["verified"], landed["checks"]) == ("merged", False, [])
    page = story.dus("report").out
    assert "Not verified: the project has no checks" in page
    assert "not reviewed" in page


def test_the_owners_checkout_index_stash_and_config_are_untouched(story):
    story.settings(checks=PASSES)
    story.commit({"stashed.txt": "1\n", "staged.txt": "1\n", "a.txt": "old\n"})
    (story.root / "stashed.txt").write_text("2\n")
    story.git("stash", "-q")
    (story.root / "staged.txt").write_text("2\n")
    story.git("add", "staged.txt")
    (story.root / "a.txt").write_text("the owner's edit\n")
    (story.root / "untracked.txt").write_text("mine\n")
    (story.root / ".git/hooks/post-checkout").write_text(f"#!/bin/sh\n{story.note('hooks', 'ran')}")
    (story.root / ".git/hooks/post-checkout").chmod(0o755)

    def owners():
        files = {path.name: path.read_bytes() for path in story.root.glob("*.txt")}
        own = [(story.root / ".git" / name).read_bytes() for name in ("config", "index", "HEAD")]
        status = story.git("--no-optional-locks", "status", "--porcelain")
        return files, own, status, story.git("stash", "list"), story.git("rev-parse", "main")

    before = owners()
    leaked = {"GIT_DIR": str(story.root / ".git"), "GIT_INDEX_FILE": str(story.root / ".git/index")}
    result = story.run(track("a", "echo new >> a.txt"), env=leaked)
    story.dus("down")

    assert owners() == before
    assert story.show(result.json, "a.txt") == "old\nnew"
    assert "uncommitted changes are not included" in result.err
    assert story.notes("hooks") == []
    assert story.processes() == []
    assert story.dus("ps", "--json").json == []


def test_diff_and_log_show_a_track_while_it_works_and_after(story):
    story.settings(checks=PASSES)
    running = story.start(
        track("a", f"printf 'said \\033]0;title\\007so\\n'; echo one > a.txt; {story.gate('a')}")
    )
    story.reached("a")
    assert "+one" in story.dus("diff", "a").out
    assert "Nothing has landed" in story.dus("diff").err
    story.open("a")
    running.result()

    assert "+one" in story.dus("diff", "a").out
    assert "+one" in story.dus("diff").out
    log = story.dus("log", "a").out
    assert "said so" in log
    assert "landed as" in log
    assert "no track named `z`" in story.dus("log", "z", expect=2).err


def test_plan_mode_prints_the_plan_and_starts_nothing(story):
    shown = story.dus("run", "--plan", story.plan(track("a")), "--mode", "plan").out

    assert "a: The a part" in shown
    assert story.git("for-each-ref", "--format=%(refname)") == "refs/heads/main"
    assert not story.places.journal.exists()
