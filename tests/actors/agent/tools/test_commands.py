import re

import psutil

from tests.support.model_server import call
from tests.support.shells import needs_sandbox


def run(command, **more):
    return call("run_command", command=command, **more)


def test_a_command_gives_its_exit_code_and_output_under_a_wait(studio):
    results = studio.results(run("echo out; echo err >&2; exit 3"), run("true"))

    assert results == ["Exit code 3.\nout\nerr", "Exit code 0.\n(no output)"]
    wait = next(wait for wait in studio.desk.waits if wait.what == "job")
    assert wait.why == "running echo out; echo err >&2; exit 3"
    assert wait.deadline


def test_long_output_is_cut_around_the_failure_and_can_be_read_whole(studio):
    def script(request):
        if request.step == 0:
            return run("seq 30000; echo 'ValueError: the cause'; seq 30002 60000; exit 1")
        if request.step == 1:
            log = re.search(r"all of it in (.*)\]", request.results[0])[1]
            return call("read_file", path=log, offset=15000, limit=1)
        return "Done."

    studio.server.script = script
    studio.run()

    (trimmed,), (page,) = (request.results for request in studio.server.requests[1:])
    assert len(trimmed) < 18_000
    assert "30000\nValueError: the cause\n30002" in trimmed
    assert "\n60000\n" in trimmed
    assert page.startswith("15000\t15000")


def test_a_command_ends_at_its_time_limit(studio):
    (result,) = studio.results(run("sleep 600", timeout_seconds=0.05))

    assert "time limit" in result


def test_a_background_job_can_be_followed_and_ends_with_the_turn(studio):
    results = studio.results(
        run("echo $$ > pid; mkfifo go; echo > ready; cat go; exec sleep 600", background=True),
        run("until test -e ready; do :; done; echo on > go; echo finished", background=True),
        call("check_job", job=1),
        call("check_job", job=0, wait_seconds=0),
        call("check_job", job=7),
    )

    assert results[0].startswith("Started as job 0.")
    assert results[2] == "Exit code 0.\nfinished"
    assert "still running" in results[3]
    assert "no job 7" in results[4]
    assert not psutil.pid_exists(int(studio.file("pid").read_text()))


@needs_sandbox
def test_what_the_sandbox_refuses_is_named_as_duscodes_limit(studio):
    (result,) = studio.results(run("git branch other"), confinement="sandbox")

    assert "Duscode's limit" in result
    assert studio.desk.notices[0][0] == "blocked"


def test_copying_the_repository_into_itself_is_refused_and_listed(studio):
    (result,) = studio.results(run("mkdir x && cp -r * x"))

    assert ("Duscode's limit" in result, "$TMPDIR" in result) == (True, True)
    assert (studio.file("x").exists(), studio.desk.notices[0][0]) == (False, "blocked")


def test_a_long_sleep_that_cannot_be_parked_is_noted_for_the_self_review(studio, monkeypatch):
    monkeypatch.setattr("duscode.actors.agent.tools.sleeps.LONG_SECONDS", 0.05)
    studio.results(run("true; sleep 0.06"), run("true; sleep 0.03; sleep 0.03"), run("true"))

    assert [topic for topic, _ in studio.desk.notices] == ["slept"]
