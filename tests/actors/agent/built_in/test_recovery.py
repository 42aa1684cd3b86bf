"""Models that go wrong, and providers that fail."""

import socket
import time
from datetime import datetime
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from duscode.actors.agent.assignment import Halted, Replied
from duscode.actors.agent.built_in import caller
from duscode.actors.agent.limits import turn_end
from duscode.actors.drivers.models import resets
from duscode.protocol.plan import TrackPlan
from tests.support.agents import Crash, RecordingDesk
from tests.support.model_server import Call, Failure, Reply, call

READ = call("read_file", path="src/app.py")


class Watching(RecordingDesk):
    def waiting(self, wait):
        if wait.what == "rate_limit":
            raise Crash(wait.next_look)
        return super().waiting(wait)


def test_malformed_calls_are_explained(studio):
    expected = [
        (Call("read_file", '{"path": "a'), "not one JSON object"),
        (Call("read_file", "[1]"), "not one JSON object"),
        (Call("read_file", '{"path": "\\ud800"}'), "not one JSON object"),
        (call("read_files", path="a"), "Did you mean `read_file`?"),
        (call("read_file", file="a"), "read_file takes: path, offset (optional)"),
        (call("write_file", path="a", content={}), "Expected `str`"),
        (call("run_command", command="echo \0"), "could not be run"),
    ]

    results = studio.results(*(made for made, _ in expected))

    for (_, words), result in zip(expected, results, strict=True):
        assert words in result


def test_a_call_written_as_text_is_never_taken_for_a_report(studio):
    as_text = 'I will write it.\n<tool_call>{"name": "write_file"}</tool_call>'
    studio.server.script = lambda request: as_text

    assert "tool call as plain text" in studio.run().reason
    assert studio.run('{"name": "app"}', turn="1") == Replied('{"name": "app"}')


def test_the_words_before_a_call_that_gemini_dropped_are_no_report(studio):
    studio.use("google")

    assert studio.run(Reply("Now I will edit it.", dropped_call=True), "Done.") == Replied("Done.")
    assert "malformed tool call" in studio.server.requests[1].prompt


@pytest.mark.parametrize("provider", ["anthropic", "openai", "google"])
def test_empty_and_broken_text_does_not_end_the_work(studio, provider):
    studio.use(provider)
    odd = Reply("half \ud800 a pair", [call("search", pattern="\ud800")])

    assert studio.run("", odd, "Done \ud800") == Replied("Done \ufffd")


def test_the_same_failing_call_is_warned_of_and_then_gives_a_card(studio):
    studio.desk.answers = ["stop"]
    studio.server.script = lambda request: [READ, call("run_command", command="false")]

    ending = studio.run()

    assert isinstance(ending, Halted)
    assert "same failing call 5 times" in ending.reason
    assert "keeps failing" in studio.server.requests[-1].results[1]


def test_a_test_that_fails_between_edits_is_not_a_circle(studio):
    def script(request):
        edit = call("write_file", path="src/a", content=str(request.step))
        return [edit, call("run_command", command="false")] if request.step < 7 else "Done."

    studio.server.script = script

    assert studio.run() == Replied("Done.")


def test_steps_and_minutes_are_bounded(studio, monkeypatch):
    monkeypatch.setitem(turn_end.MOST_STEPS, "worker", 3)
    studio.server.script = lambda request: READ

    assert "after 3 steps" in studio.run().reason
    assert "in 1 more steps. Finish now" in studio.server.requests[-1].results[0]
    assert "`workers.maxMinutes`" in studio.run(turn="1", workers={"maxMinutes": 1e-9}).reason


def test_a_long_conversation_is_compacted_before_it_overflows(studio):
    ending = studio.run(Reply(calls=[READ], usage=(150_000, 10)), "Notes.", READ, "Done.")

    assert ending == Replied("Done.")
    roles = [request.role for request in studio.server.requests]
    assert roles == ["worker", "summariser", "worker", "worker"]
    assert studio.desk.cost == pytest.approx(studio.server.cost())


def test_the_lead_still_knows_its_workers_after_compaction(studio):
    workers = {"dus-side": TrackPlan("dus-side", "Mend the flaky test", ("**",))}
    team = SimpleNamespace(notes_after=lambda _: [], workers=lambda: workers)
    studio.run(Reply(calls=[READ], usage=(150_000, 10)), "Notes.", "Done.", role="lead", team=team)

    assert "- dus-side: Mend the flaky test" in studio.server.requests[-1].prompts[0]


def test_a_prompt_that_can_never_fit_ends_the_turn(studio):
    small = Failure("rejected", message="the request exceeds the available context size")
    studio.server.script = lambda request: small if studio.server.requests[1:] else READ

    assert "too long for local:scripted" in studio.run().reason
    assert "too long for local:scripted" in studio.run(name="other").reason


def test_a_request_over_a_whole_minutes_limit_is_shortened_and_not_waited_on(studio):
    words = "Request too large for scripted on tokens per min (TPM): Limit 30000, Requested 30601."

    studio.run(READ, Failure("rate_limit", message=words), "Notes.", "Done.")

    assert studio.server.requests[2].role == "summariser"


@pytest.mark.parametrize(
    "limit",
    [
        Failure("rate_limit", 3600),
        Failure("rate_limit", 10**30),
        Failure("rate_limit", message="Rate limit reached. Please try again in 59m59.5s."),
    ],
)
def test_a_rate_limit_holds_every_agent_on_that_provider(studio, limit):
    for name in ("first", "second"):
        with pytest.raises(Crash) as waited:
            studio.run(limit, name=name, run=name, desk=Watching())
        assert 3000 < waited.value.args[0] - time.time() < 8 * 86400

    assert len(studio.server.requests) == 1


@pytest.mark.parametrize("failure", [Failure("overloaded", 3600), Failure("no_credit")])
def test_the_fallback_stands_in_and_is_left_again(studio, monkeypatch, failure):
    studio.settings["providers"]["local"]["prices"]["spare"] = {"input": 1, "output": 1}
    studio.settings["models"]["fallback"] = "local:spare"
    replies, now = [failure, READ, READ, "Done."], time.time

    def script(request):
        if len(replies) == 2:
            monkeypatch.setattr(time, "time", lambda: now() + 4000)
        return replies.pop(0)

    studio.server.script = script

    assert studio.run() == Replied("Done.")
    models = [request.model for request in studio.server.requests]
    assert models == ["scripted", "spare", "spare", "scripted"]
    assert studio.desk.notices == [
        ("fallback", "local:scripted cannot be used for now, so local:spare stands in."),
        ("fallback_left", "local:scripted is back."),
    ]


def test_an_outage_that_lasts_gives_a_card(studio, monkeypatch):
    monkeypatch.setitem(caller.PATIENCE, caller.Trouble.OUTAGE, 3)
    studio.desk.answers = ["retry"]

    assert studio.run(*[Failure("overloaded")] * 4, "Done.") == Replied("Done.")
    assert len(studio.desk.cards) == 1


def test_a_server_that_is_not_there_gives_a_card_that_names_it(studio):
    studio.desk.answers = ["stop"]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        studio.settings["providers"]["local"]["baseUrl"] = f"http://{host}/v1"

        ending = studio.run()

    assert isinstance(ending, Halted)
    assert f"cannot be reached. Check that {host} is up" in ending.reason
    assert studio.desk.cost == 0


def test_geminis_daily_quota_is_waited_out_and_holds_no_other_model(studio):
    studio.use("google")
    with pytest.raises(Crash) as waited:
        studio.run(Failure("daily_quota"), desk=Watching())
    until = waited.value.args[0]
    assert f"{datetime.fromtimestamp(until, ZoneInfo('America/Los_Angeles')):%H:%M}" == "00:05"
    assert until - time.time() < 25 * 3600

    studio.settings["models"] = {"fallback": "google:gemini-2.5-flash-lite"}
    assert studio.run("Done.", name="next", run="next") == Replied("Done.")
    assert studio.server.requests[-1].model == "gemini-2.5-flash-lite"


def test_earlier_failures_use_up_no_patience_with_a_daily_quota(studio, monkeypatch):
    monkeypatch.setattr(caller, "FIRST_PAUSE_SECONDS", 0)
    studio.use("google")
    with pytest.raises(Crash) as waited:
        studio.run(*map(Failure, ("overloaded", "overloaded", "daily_quota")), desk=Watching())
    assert time.gmtime(waited.value.args[0]).tm_min == 5


def test_a_daily_quota_ends_on_a_machine_with_no_time_zones(monkeypatch):
    monkeypatch.setattr(resets, "ZoneInfo", lambda _: ZoneInfo("Not/Installed"))
    assert resets.daily_reset(0) == 8 * 3600 + 300
