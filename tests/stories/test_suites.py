"""Suites as they are in life: already red, flaky, slow, or in need of a service."""

import socket

from tests.support.shells import needs_sandbox, write
from tests.support.story import by_round, problems, row, statuses, track, until, writing

UNITTEST = {"test": "python -m unittest -v"}
RED_WITH_NO_IDS = {"test": "test ! -e broken"}


def case(**tests):
    methods = "".join(f"    def {name}(self):\n        {body}\n" for name, body in tests.items())
    return f"import os, unittest\nclass Case(unittest.TestCase):\n{methods}"


def fails_once(story):
    """A test's body that fails the first time that it meets `a.txt`."""
    mark = repr(str(story.shared / "met"))
    return f"if os.path.exists('a.txt') and not os.path.exists({mark}): os.mkdir({mark}); 1 / 0"


def test_a_known_failure_is_named_and_hides_no_new_one(story):
    green = "assert not os.path.exists('b.txt') or 'good' in open('b.txt').read()"
    story.commit({"test_it.py": case(test_red="1 / 0", test_green=green)})
    story.settings(checks=UNITTEST)
    report = story.run(track("a"), track("b", by_round("echo > b.txt", "echo good > b.txt"))).json

    assert report["known_failures"] == row(report, "a")["known_failures"]
    assert report["known_failures"] == ["test_it.Case.test_red"]
    assert problems(report, "a") == []
    assert problems(report, "b") == [
        "the check `test` failed (exit 1) in 1 test: test_it.Case.test_green"
    ]
    assert "2 tests run, 0 skipped" in story.dus("report").out
    story.settings(engine=None)
    assert "test_it.Case.test_red" in story.dus("doctor").out


def test_a_known_failure_does_not_excuse_a_suite_that_breaks_off(story):
    crash = "os.path.exists('a.txt') and os._exit(1)"
    story.commit({"test_it.py": case(test_1_red="1 / 0", test_2_crash=crash)})
    story.settings(checks=UNITTEST)
    report = story.run(track("a"), expect=3).json

    assert [card["kind"] for card in report["cards"]] == ["track_failed"]


def test_a_failure_that_one_track_mended_is_new_when_the_next_brings_it_back(story):
    body = "assert os.path.exists('a.txt') and not os.path.exists('b.txt')"
    story.commit({"test_it.py": case(test_red=body)})
    story.settings(checks=UNITTEST)
    report = story.run(track("a"), track("b"), expect=3).json

    assert statuses(report) == {"a": "merged", "b": "needs_you"}


def test_a_red_base_with_no_ids_gives_one_card_to_stop_or_to_proceed(story):
    story.commit({"broken": ""})
    story.settings(checks=RED_WITH_NO_IDS)
    (card,) = story.run(track("a"), track("b"), expect=3).json["cards"]
    assert [choice["id"] for choice in card["choices"]] == ["fix", "proceed", "stop"]

    story.dus("answer", card["id"], "stop")
    story.event("run.stopped")
    report = story.dus("continue", "--json", expect=3).json
    assert report["head"] == report["base"]

    report = story.answer("base_failing", "proceed")
    for each in report["tracks"]:
        assert (each["status"], each["verified"], each["waived"]) == ("merged", False, ["test"])
        assert each["scorecard"]["problems"] == []


def test_a_base_that_the_owner_has_mended_is_checked_again(story):
    story.settings(checks={"test": f"test -e {story.shared}/mended"})
    story.run(track("a"), track("b"), expect=3)
    story.answer("base_failing", "fix", expect=3)
    (story.shared / "mended").touch()

    report = story.answer("base_failing", "fix")
    assert [each["verified"] for each in report["tracks"]] == [True, True]


def test_a_flaky_test_is_named_and_not_blamed_on_the_track(story):
    story.commit({"test_it.py": case(test_flaky=fails_once(story))})
    story.settings(checks=UNITTEST)
    report = story.run(track("a")).json

    assert row(report, "a")["verified"]
    assert problems(report, "a") == []
    assert "flaky, passed on a second run: test_it.Case.test_flaky" in story.dus("report").out


def test_a_flaky_test_is_still_named_when_the_merged_tree_passes_at_once(story):
    story.commit({"test_it.py": case(test_flaky=fails_once(story))})
    story.settings(checks=UNITTEST)
    story.run(track("first"), track("a"))

    assert "test_it.Case.test_flaky" in story.dus("report").out


def test_a_flaky_test_that_the_track_added_goes_back_to_it(story):
    story.commit({"test_it.py": case(test_old="pass")})
    story.settings(checks=UNITTEST)
    bodies = fails_once(story), "pass"
    rounds = (writing({"a.txt": "", "test_a.py": case(test_new=body)}) for body in bodies)
    report = story.run(track("a", by_round(*rounds), files=["a.txt", "test_a.py"])).json

    assert problems(report, "a") == ["it added a flaky test: test_a.Case.test_new"]


def test_a_check_whose_program_is_missing_is_no_verdict(story):
    story.env["PATH"] += f":{story.shared}"
    story.settings(checks={"test": "the-checker"})
    report = story.run(track("a"), expect=3).json

    assert "could not start" in report["cards"][0]["question"]
    assert "the-checker" in report["cards"][0]["question"]
    write(story.shared, {"the-checker": "#!/bin/sh\n"})
    (story.shared / "the-checker").chmod(0o755)
    report = story.answer("check_blocked", "retry")
    assert row(report, "a")["verified"]
    assert problems(report, "a") == []


def test_a_track_that_removes_the_checks_script_is_to_blame(story):
    write(story.root, {"check": "#!/bin/sh\n"})
    (story.root / "check").chmod(0o755)
    story.commit({})
    story.settings(checks={"test": "./check"})
    report = story.run(track("a", "rm -f check", files=["check"]), expect=3).json

    assert "the check `test` failed (exit 127)" in problems(report, "a")[0]


def connecting(port):
    code = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
    return f'python -c "{code}"'


@needs_sandbox
def test_one_card_opens_a_service_and_checks_then_take_turns(story):
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        steps = story.note("turns", "in"), connecting(port), "sleep 0.2", story.note("turns", "out")
        story.settings(checks={"test": " && ".join(steps)}, checkSlots=4)
        (card,) = story.run(track("a"), track("b"), track("c"), expect=3).json["cards"]
        assert f"port {port}, which Duscode's sandbox keeps closed" in card["question"]
        (story.shared / "turns").unlink()

        report = story.answer("service", "allow")
        turns = story.notes("turns")
        assert turns == ["in", "out"] * (len(turns) // 2)
        assert [each["scorecard"]["problems"] for each in report["tracks"]] == [[], [], []]
        assert report["known_failures"] == []
        assert row(story.run(track("d")).json, "d")["verified"]


@needs_sandbox
def test_tests_that_a_closed_service_fails_are_not_taken_for_known_failures(story):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"('127.0.0.1', {server.getsockname()[1]})"
        body = "import socket, config; socket.create_connection(config.DATABASE).close()"
        story.commit({"test_it.py": case(test_database=body), "config.py": f"DATABASE = {address}"})
        story.settings(checks=UNITTEST)
        story.run(track("a"), expect=3)
        landed = row(story.answer("service", "allow"), "a")

    assert (landed["checks"][0]["exit_code"], landed["known_failures"]) == (0, [])


@needs_sandbox
def test_a_variable_that_is_kept_from_checks_is_named(story):
    story.settings(checks={"test": """python -c 'import os; os.environ["SHOP_SECRET_KEY"]'"""})
    (card,) = story.run(track("a"), env={"SHOP_SECRET_KEY": "made-up"}, expect=3).json["cards"]

    assert "SHOP_SECRET_KEY is named like a key" in card["question"]
    assert "sandbox.passEnv" in card["question"]


@needs_sandbox
def test_a_service_that_stays_closed_is_named_as_the_sandboxs_doing(story):
    with socket.create_server(("127.0.0.1", 0)) as server:
        story.settings(checks={"test": connecting(server.getsockname()[1])})
        story.run(track("a"), expect=3)
        report = story.answer("service", "deny", expect=3)

    (card,) = report["cards"]
    assert "a limit of Duscode's sandbox, not a fault of the project" in card["question"]
    assert "fail on the base. This looks like a limit of Duscode" in " ".join(report["notes"])


@needs_sandbox
def test_isolated_checks_run_at_once_each_with_its_own_slot_and_ports(story):
    with socket.create_server(("127.0.0.1", 0)) as server:
        sandbox = {"write": [str(story.shared)], "ports": [server.getsockname()[1]]}
        check = f"{story.note('slots', '$DUS_SLOT $DUS_PORT_BASE')}; {story.gate('check')}"
        story.settings(checks={"test": check}, sandbox=sandbox, isolatedChecks=True, checkSlots=3)
        running = story.start(track("a"), track("b"))
        until(lambda: len(story.notes("slots")) == 3, "three checks at once")
        slots, ports = zip(*map(str.split, story.notes("slots")), strict=True)
        story.open("check")
        running.result()

    assert len(set(slots)) == len(set(ports)) == 3


def test_a_silent_set_up_or_check_is_a_wait_and_no_stall(story):
    stall = {"quietSeconds": 1, "restartSeconds": 5}
    setup = f"{story.note('set-ups', 'x')}; sleep 6"
    story.settings(setup=setup, checks={"test": story.gate("check")}, stall=stall, checkSlots=2)
    running = story.start(track("a"))

    def action():
        return [each["action"] for each in story.dus("status", "--json").json["tracks"]]

    story.reached("check")
    until(lambda: action() == ["running test"], "the board to name the check")
    story.event("track.worked")
    until(lambda: len(story.notes("set-ups")) == 3, "the track's check to be set up")
    story.open("check")
    running.result()

    assert len(story.notes("set-ups")) == 3
    assert not [event.text for event in story.events() if "stall" in event.topic]


def test_a_check_that_passes_only_on_its_own_leftovers_is_not_flaky(story):
    leftovers = "test -e mark || test -e $TMPDIR/mark || ! touch mark $TMPDIR/mark"
    story.settings(checks={"test": f"test ! -e a.txt || {leftovers}"})

    assert statuses(story.run(track("a"), expect=3).json) == {"a": "needs_you"}
