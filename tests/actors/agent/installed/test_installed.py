"""An installed agent in each role, played by a scripted one in a real process."""

import json
import time
from types import SimpleNamespace

import pytest

from duscode.actors.agent.assignment import GaveUp, Halted, Planned, Replied, Reviewed
from duscode.actors.agent.installed import setbacks, visit
from tests.support.agents import Crash
from tests.support.fake_agent import FakeAgent
from tests.support.shells import either_way, needs_sandbox, write

DONE = [["say", "Done."]]
TRACK = {"name": "a", "builds": "A", "files": ["a.txt"]}


@pytest.fixture
def agent(studio, monkeypatch):
    monkeypatch.setattr(setbacks, "PAUSE_SECONDS", 0)
    agent = FakeAgent(studio.site.home)
    studio.settings = {"engine": "fake", **agent.settings}
    return agent


def crash():
    raise Crash


@either_way
def test_a_worker_edits_runs_and_reports_and_keeps_its_session(studio, agent, confinement):
    steps = [["say", "Looking."], ["write", "src/b.py", "b"], ["run", "cat src/b.py"]]
    agent.script([*steps, ["say", "All "], ["say", "done."], ["cost", 0.25]], [*DONE, ["cost", 1]])

    assert studio.run(confinement=confinement) == Replied("All done.")
    assert studio.run(confinement=confinement) == Replied("All done.")
    assert (agent.heard("output"), agent.heard("permission")) == (["b"], ["allow_once"] * 2)
    assert (agent.heard("tools"), studio.desk.cost) == ([["give_up", "wait_for"]], 0.25)
    assert "> execute: cat src/b.py" in studio.desk.logs
    assert "running cat src/b.py" in [wait.why for wait in studio.desk.waits]

    assert studio.run(confinement=confinement, turn="1", prompt="Mend it.") == Replied("Done.")
    first, second = agent.heard("prompt")
    assert first.startswith("You are a worker")
    assert first.endswith("Fix add.")
    assert (second, agent.heard("loaded")) == ("Mend it.", agent.heard("opened"))
    assert studio.desk.cost == 1


def test_the_lead_mends_a_bad_plan_and_nothing_follows_a_good_one(studio, agent):
    def plan(*tracks):
        return ["call", "propose_plan", {"title": "T", "tracks": tracks}]

    agent.script([plan(TRACK, TRACK), plan(TRACK), ["write", "late.txt", "x"], ["cost", 0.5]])
    ending = studio.run(role="lead", mode="ask")

    assert isinstance(ending, Planned)
    assert "The plan cannot run" in agent.heard("result")[0]
    assert not studio.file("late.txt").exists()
    assert studio.desk.cost == 0.5


def test_the_lead_can_delegate_to_a_session_that_only_reads(studio, agent):
    helper = [["call", "read_file", {"path": "README.md"}], ["say", "It is an app."]]
    agent.script([["call", "delegate", {"question": "What is it?"}], *DONE], helper)

    assert studio.run(role="lead") == Replied("Done.")
    assert agent.heard("tools")[1] == ["read_file", "search", "list_files"]
    assert agent.heard("result")[1].endswith("It is an app.")


@needs_sandbox
@pytest.mark.parametrize(("role", "mode"), [("reviewer", "auto"), ("lead", "plan")])
def test_one_who_only_reads_changes_nothing_asked_or_unasked(studio, agent, role, mode):
    review = [["call", "submit_review", {"findings": []}]] * (role == "reviewer")
    agent.script([["run_unasked", "touch x"], ["write", "y", ""], ["run", "true"]], review + DONE)

    ending = studio.run(role=role, mode=mode, confinement="sandbox")

    assert ending == (Reviewed(()) if review else Replied("Done."))
    assert "Read-only" in agent.heard("output")[0]
    assert agent.heard("permission")[:2] == ["reject_once"] * 2


def test_a_reviewer_that_only_talks_is_reminded_and_then_given_up(studio, agent):
    agent.script(DONE, DONE, DONE)
    assert isinstance(studio.run(role="reviewer"), GaveUp)
    assert "submit_review" in agent.heard("prompt")[2]


@needs_sandbox
def test_it_has_its_own_login_and_the_network_but_no_key_and_no_other_login(studio, agent):
    files = (".claude/.credentials.json", ".claude/settings.json", ".codex/auth.json")
    write(studio.site.home, {name: f"in {name}\n" for name in files})
    studio.settings = {"engine": "claude", "agents": {"claude": agent.settings["agents"]["fake"]}}
    studio.environment |= {"ANTHROPIC_API_KEY": "made-up", "CLAUDE_CODE_OAUTH_TOKEN": "its-login"}
    port = studio.server.url.rpartition(":")[2]
    commands = [
        "cd; cat .claude/.credentials.json .codex/auth.json 2>/dev/null",
        "cd ~/.claude; echo new > draft && mv draft .credentials.json; echo x > settings.json",
        "echo $ANTHROPIC_API_KEY,$CLAUDE_CODE_OAUTH_TOKEN",
        f"python3 -c \"import socket; socket.create_connection(('127.0.0.1', {port}))\"",
        f"find {studio.site.places.user_runtime} {studio.site.places.user_state} -type s,f",
    ]
    agent.script([*(["run", command] for command in commands), *DONE])

    sandbox = {"passEnv": ["ANTHROPIC_API_KEY"], "read": [str(studio.site.home)]}
    studio.run(confinement="sandbox", sandbox=sandbox)

    logins, _, variables, connecting, own = agent.heard("output")
    assert (logins, variables, connecting) == (f"in {files[0]}\n", ",its-login\n", "")
    now = [(studio.site.home / name).read_text() for name in files[:2]]
    assert now == ["new\n", f"in {files[1]}\n"]
    assert {line.rpartition("/")[2] for line in own.splitlines()} == {"tools", "bridge.py"}


@needs_sandbox
def test_a_link_in_its_login_folder_opens_nothing(studio, agent):
    home = studio.site.home
    write(home, {".ssh/id": "hidden", ".aws/id": "hidden", ".local/share/opencode/log": ""})
    (home / ".local/share/opencode/auth.json").symlink_to(home / ".ssh")
    (home / ".local/share/opencode/bin").symlink_to(home / ".aws")
    studio.settings = {
        "engine": "opencode",
        "agents": {"opencode": agent.settings["agents"]["fake"]},
    }
    agent.script([["run", "cd; cat .ssh/id .aws/id; touch .ssh/new"], *DONE])

    studio.run(confinement="sandbox")

    assert "hidden" not in agent.heard("output")[0]
    assert not (home / ".ssh/new").exists()


def test_ask_mode_gives_the_same_cards_and_passes_on_the_owners_words(studio, agent):
    asked = [["write", "src/b.py", "new\n"], ["run", "echo checked"], ["run", "ls", "dus_give_up"]]
    agent.script(asked, [["write", "other.txt", ""]], [["write", "../x", ""]], DONE)
    studio.desk.answers = ["allow", "deny Use find", "allow Keep it short"]

    assert studio.run(mode="ask") == Replied("Done.")
    edit, command, outside = studio.desk.cards
    assert (edit.rule, outside.rule) == ("edit-in-scope", "edit:other.txt")
    assert ("+new" in edit.detail, command.rule) == (True, "unsandboxed-command:ls")
    assert agent.heard("output") == ["checked\n"]
    _, denied, remark, blocked = agent.heard("prompt")
    assert ("Use find" in denied, "Keep it short" in remark) == (True, True)
    assert "Blocked by Duscode's limit" in blocked
    assert [topic for topic, _ in studio.desk.notices] == ["blocked"]


SELECT = {"name": "A choice", "type": "select", "currentValue": "free", "options": []}


@pytest.mark.parametrize(
    "session",
    [
        {"modes": {"currentModeId": "free", "availableModes": []}},
        {"configOptions": [{"id": each, "category": each, **SELECT} for each in ("model", "mode")]},
    ],
)
def test_a_known_agent_is_put_in_the_mode_in_which_it_asks(studio, agent, session):
    studio.settings = {"engine": "claude", "agents": {"claude": agent.settings["agents"]["fake"]}}
    agent.script(DONE, **session)

    studio.run(mode="ask")

    assert (agent.heard("mode"), agent.heard("model")) == (["default"], [])


def test_a_card_is_the_same_after_a_restart_and_one_yes_is_one_yes(studio, agent):
    agent.script([["run", "ls"]], [["run", "ls"], ["run", "ls"], *DONE])
    studio.desk.answers = [crash, "allow", "allow"]
    with pytest.raises(Crash):
        studio.run(mode="ask")

    assert studio.run(mode="ask") == Replied("Done.")
    before, after, again = (card.key for card in studio.desk.cards)
    assert before == after != again


@pytest.mark.parametrize("loads", [True, False])
def test_an_agent_that_dies_carries_on_and_its_cost_is_kept(studio, agent, loads):
    agent.script([["run", "true"], ["cost", 0.5], ["die"]], [*DONE, ["cost", 0.25]], loads=loads)

    assert studio.run() == Replied("Done.")
    assert (len(agent.heard("loaded")), studio.desk.cost) == (loads, 0.75)
    again = agent.heard("prompt")[1]
    assert ("interrupted" in again, "Fix add." in again) == (True, True)
    assert ("You are a worker" in again) is not loads


@pytest.mark.parametrize(
    ("command", "problem", "detail"),
    [
        (
            "sh -c 'echo no such flag >&2; exit 1'",
            "ended unexpectedly",
            "no such flag\nExit code 1",
        ),
        ("sh -c 'echo not ACP; exec sleep 600'", "does not answer", ""),
    ],
)
def test_an_agent_that_exits_or_hangs_ends_in_a_card(
    studio, agent, monkeypatch, command, problem, detail
):
    if not detail:
        monkeypatch.setattr(visit, "START_SECONDS", 0.1)
    studio.desk.answers = ["retry", "stop"]

    assert isinstance(studio.run(agents={"fake": command}), Halted)
    assert all(problem in card.question and detail in card.detail for card in studio.desk.cards)
    assert len(studio.desk.cards) == 2


def test_a_restart_gives_an_agent_that_keeps_exiting_no_new_tries(studio, agent, monkeypatch):
    agents = {"fake": "sh -c 'echo x >> starts; exit 1'"}
    with monkeypatch.context() as patch:
        patch.setattr(setbacks, "time", SimpleNamespace(sleep=lambda _: crash()))
        with pytest.raises(Crash):
            studio.run(agents=agents)
    studio.desk.answers = ["stop"]

    assert isinstance(studio.run(agents=agents), Halted)
    assert studio.file("starts").read_text() == "x\n" * 3


def test_an_agent_that_is_signed_out_asks_at_once(studio, agent):
    agent.script([["fail", -32000, "Authentication required"]], DONE)
    studio.desk.answers = ["retry"]
    assert studio.run() == Replied("Done.")
    assert "is not signed in" in studio.desk.cards[0].question


def test_a_usage_limit_parks_the_work_until_its_reset(studio, agent):
    agent.script([["fail", -32603, "Usage limit reached. Try again in 1.5 seconds."]], DONE)

    assert studio.run() == Replied("Done.")
    (parked,) = (wait for wait in studio.desk.waits if wait.what == "rate_limit")
    restart = studio.desk.waits[studio.desk.waits.index(parked) + 1]
    assert restart.deadline - visit.START_SECONDS - 10 >= parked.next_look < time.time()
    assert [topic for topic, _ in studio.desk.notices] == ["parked"]


def test_the_budget_is_checked_between_turns(studio, agent):
    agent.script([*DONE, ["cost", 6]])
    assert studio.run() == Replied("Done.")

    studio.desk.answers = ["stop"]
    assert isinstance(studio.run(turn="1"), Halted)
    assert (studio.desk.cards[0].kind, agent.heard("loaded")) == ("budget", [])


def test_a_message_reaches_it_between_two_steps(studio, agent):
    team = SimpleNamespace(notes_after=lambda read: ["Use tabs."][read:])
    agent.script([["run", "true"], ["hang"]], DONE)

    assert studio.run(team=team) == Replied("Done.")
    assert (agent.heard("prompt")[1].startswith("Use tabs."), team.notes_read) == (True, 1)


def test_a_turn_ends_at_its_time_limit(studio, agent):
    agent.script([["hang"]])
    assert "workers.maxMinutes" in studio.run(workers={"maxMinutes": 0.001}).reason


def test_no_key_reaches_the_transcript(studio, agent):
    studio.environment["SOME_TOKEN"] = key = "made-up-value-of-a-token"
    agent.script([["say", key], ["call", "give_up", {"reason": f"It needs {key}"}]])

    assert isinstance(studio.run(), GaveUp)
    kept = [path.read_text() for path in studio.site.places.state.rglob("adder-*")]
    assert "It needs" in json.dumps(kept)
    assert key not in json.dumps([kept, studio.desk.logs])
