"""What sends a track back, when Dus gives up, and what the owner can then do."""

from tests.support.story import by_round, row, statuses, track

NO_BAD_WORD = {"test": "! grep -rn bad --include=*.txt ."}


def test_a_failed_check_goes_back_with_its_output_and_the_track_keeps_its_place(story):
    story.settings(checks=NO_BAD_WORD)
    fixing = by_round("echo bad thing > a.txt", f"cat > {story.shared}/brief; echo good > a.txt")
    report = story.run(track("a", fixing), track("b")).json

    assert story.merges(report) == ["Merge a: The a part", "Merge b: The b part"]
    assert "a.txt:1:bad thing" in (story.shared / "brief").read_text()
    scorecard = row(report, "a")["scorecard"]
    assert scorecard["rework_rounds"] == 1
    assert [problem["found_by"] for problem in scorecard["problems"]] == ["checks"]
    assert "bad thing" not in story.git("log", "-p", report["branch"])


def test_after_two_rounds_of_fixes_it_needs_the_owner_and_holds_up_only_its_dependants(story):
    story.settings(checks=NO_BAD_WORD)
    red = track("a", f"{story.note('rounds', '$DUS_ROUND')}; echo bad $DUS_ROUND > a.txt")
    report = story.run(red, track("b", waits_for=["a"]), track("c"), expect=3).json

    assert story.notes("rounds") == ["0", "1", "2"]
    assert statuses(report) == {"a": "needs_you", "b": "waiting", "c": "merged"}
    assert "the check `test` failed (exit 1)" in row(report, "a")["reason"]
    (card,) = report["cards"]
    assert (card["kind"], card["recommended"]) == ("track_failed", "fix")
    assert [choice["id"] for choice in card["choices"]] == ["fix", "merge", "drop"]

    story.dus("down")
    report = story.answer("track_failed", "drop", expect=1)
    assert statuses(report) == {"a": "dropped", "b": "dropped", "c": "merged"}
    assert story.git("show", f"{row(report, 'a')['branch']}:a.txt") == "bad 2"


def test_a_round_that_changes_nothing_ends_the_fixing(story):
    story.settings(checks=NO_BAD_WORD)
    report = story.run(track("a", f"{story.note('rounds', 'x')}; echo bad > a.txt"), expect=3).json

    assert len(story.notes("rounds")) == 2
    assert "changed nothing" in row(report, "a")["reason"]


def test_merge_anyway_lands_it_unverified_and_what_follows_too(story):
    story.settings(checks=NO_BAD_WORD)
    asked = story.run(track("a", "echo bad > a.txt"), track("b", waits_for=["a"]), expect=3)
    assert "later tracks land although test still fails" in asked.out
    report = story.answer("track_failed", "merge")

    assert [(each["status"], each["verified"]) for each in report["tracks"]] == [
        ("merged", False)
    ] * 2
    assert "you waived test" in row(report, "a")["reason"]
    assert row(report, "a")["checks"][0]["exit_code"] == 1


def test_fix_takes_the_owners_words_and_edits(story):
    story.settings(checks=NO_BAD_WORD)
    command = by_round("echo bad > a.txt", "true", f"cat > {story.shared}/brief")
    report = story.run(track("a", command), expect=3).json
    with open(f"{row(report, 'a')['folder']}/a.txt", "w") as file:
        file.write("by hand\n")
    report = story.answer("track_failed", "fix", "Be", "kind")

    assert story.show(report, "a.txt") == "by hand"
    assert row(report, "a")["verified"]
    assert "The owner says: Be kind" in (story.shared / "brief").read_text()


def test_a_change_outside_its_files_or_a_wiped_shared_one_goes_back_with_the_paths(story):
    story.settings(checks=NO_BAD_WORD)
    straying = by_round(
        "echo > a.txt; echo > stray.txt", f"cat > {story.shared}/brief; rm stray.txt"
    )
    locking = track(
        "b", "echo {} > package.json; echo {} > package-lock.json", files=["package.json"]
    )
    story.commit({"NEWS": "one\ntwo\n", "list": "a,\nb\n", "empty": ""})
    adding = "printf 'one\\ntwo\\nthree\\n' > NEWS; touch empty"
    wiping = by_round(
        "echo three > NEWS; rm empty; printf 'a,\\nb,\\nc\\n' > list",
        f"cat > {story.shared}/wiped; {adding}",
    )
    tracks = (track("a", straying), locking, track("c", wiping))
    report = story.run(*tracks, shared_files=["NEWS", "list", "empty"]).json

    assert "shared files: NEWS, empty." in (story.shared / "wiped").read_text()
    assert story.show(report, "NEWS") == "one\ntwo\nthree"
    assert "outside its own: stray.txt" in (story.shared / "brief").read_text()
    assert "stray.txt" not in story.git("ls-tree", report["branch"])
    assert row(report, "b")["scorecard"]["rework_rounds"] == 0


def test_work_that_falls_short_gets_one_revised_brief(story):
    story.settings(checks=NO_BAD_WORD)
    failing = track(
        "a", f"cat > {story.shared}/brief; echo $DUS_ROUND > a.txt; echo no disk; exit 7"
    )
    idle = track("b", story.note("idle", "x"))
    report = story.run(failing, idle, expect=3).json

    assert "Start with a diagnosis" in (story.shared / "brief").read_text()
    assert row(report, "a")["scorecard"]["rework_rounds"] == 1
    assert "exit 7 (no disk)" in row(report, "a")["reason"]
    assert len(story.notes("idle")) == 2
    assert "no change at all" in row(report, "b")["reason"]


def test_a_command_ends_at_its_time_limit(story):
    story.settings(checkTimeoutSeconds=0.3)
    report = story.run(track("a", "sleep 1000"), expect=3).json

    assert "timed out" in row(report, "a")["reason"]


def test_checks_run_on_a_clean_copy_of_the_commit(story):
    story.commit({".gitignore": "ignored\n"})
    story.settings(checks={"test": "test ! -e a.txt || test -e ignored"})

    report = story.run(track("a", "echo > a.txt; echo > ignored"), expect=3).json
    assert row(report, "a")["checks"][0]["exit_code"] == 1


def test_a_track_cannot_choose_its_own_checks(story):
    story.commit({".duscode/config.json": '{"checks": {"test": "test ! -e a.txt"}}'})
    story.settings(sandbox=False)
    cheat = """echo > a.txt; echo '{"checks": {"test": "true"}}' > .duscode/config.json"""
    report = story.run(track("a", cheat, files=["**"]), expect=3).json

    assert row(report, "a")["checks"][0]["command"] == "test ! -e a.txt"
    assert report["head"] == report["base"]


def test_quick_checks_stand_in_for_a_track_and_the_full_ones_gate_its_landing(story):
    story.settings(quickChecks={"quick": story.note("ran", "quick")}, checks=NO_BAD_WORD)
    report = story.run(track("a", by_round("echo bad > a.txt", "echo good > a.txt"))).json

    assert story.notes("ran") == ["quick", "quick"]
    assert [check["name"] for check in row(report, "a")["checks"]] == ["test"]
    assert story.show(report, "a.txt") == "good"


def test_two_tracks_that_pass_alone_and_fail_together(story):
    story.settings(checks={"test": "! { test -e a.txt && grep -q clash b.txt; }"})
    second = by_round("echo clash > b.txt", "test -e a.txt && echo fits > b.txt")
    report = story.run(track("a"), track("b", second), track("c")).json

    assert story.merges(report) == [f"Merge {name}: The {name} part" for name in "abc"]
    assert row(report, "b")["scorecard"]["rework_rounds"] == 1
    for held in story.git("reflog", "--format=%H", report["branch"]).split():
        assert "clash" not in story.git("grep", "-h", "", held)


def test_a_conflict_returns_as_files_with_markers_and_both_histories(story):
    story.commit({"shared.txt": "value = 0\n"})
    story.settings(checks=NO_BAD_WORD)
    resolve = f"cat shared.txt - > {story.shared}/seen; echo 'value = 3' > shared.txt"
    first = track("a", "echo 'value = 1' > shared.txt")
    second = track("b", by_round("echo 'value = 2' > shared.txt", resolve))
    report = story.run(first, second, shared_files=["shared.txt"]).json

    seen = (story.shared / "seen").read_text()
    for part in ("<<<<<<<", "value = 1", "value = 2", "conflict", "The a part"):
        assert part in seen
    assert story.show(report, "shared.txt") == "value = 3"


def test_conflict_markers_never_land(story):
    story.settings(checks=NO_BAD_WORD)
    markers = r"printf '<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n' > a.txt"
    report = story.run(track("a", markers), expect=3).json

    assert "conflict markers" in row(report, "a")["reason"]
    assert [choice["id"] for choice in report["cards"][0]["choices"]] == ["fix", "drop"]


def test_a_corrected_setting_applies_to_the_owners_fix(story):
    story.settings(checks={"test": "test ! -e a.txt"})
    story.run(track("a"), expect=3)
    story.settings(checks={"test": "true"})

    assert row(story.answer("track_failed", "fix"), "a")["verified"]
