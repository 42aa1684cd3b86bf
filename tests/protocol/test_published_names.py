"""The keys and values that scripts outside the project rely on. More may be added."""

import msgspec
import pytest

from duscode.actors.agent.tools.catalogue import TOOLS
from duscode.protocol.bus.children import Process
from duscode.protocol.bus.events import Event
from duscode.protocol.checks import CheckOutcome
from duscode.protocol.findings import GuardFinding
from duscode.protocol.inbox.cards import Card, Choice
from duscode.protocol.report import Report
from duscode.protocol.shipping.report import PullRequestReport
from duscode.protocol.track_report import TrackReport

KEYS = {
    Report: "run branch base head cost_usd tracks cards pull_request",
    TrackReport: "name status commit verified reason checks review scorecard",
    CheckOutcome: "name command exit_code tree",
    Card: "id kind question recommended choices",
    Choice: "id label",
    PullRequestReport: "number url state decision",
    GuardFinding: "rule path line message",
    Process: "name kind pid restarts state",
    Event: "seq time topic source",
}
VALUES = {
    (TrackReport, "status"): (
        "waiting working quiet checking reviewing fixing ready merging merged needs_you dropped"
    ),
    (
        PullRequestReport,
        "decision",
    ): "pending hosted_passed local_passed checks_failed unable_to_run",
    (PullRequestReport, "state"): "open merged merged_unverified closed",
    (GuardFinding, "rule"): "secret conflict_marker weakened_check",
}
READING = {"read_file": "path", "search": "pattern", "list_files": "glob"}
WORKING = {"write_file": "path content", "edit_file": "path old new", "run_command": "command"}
ARGUMENTS = {
    "lead": READING | WORKING | {"propose_plan": "title tracks shared_files"},
    "worker": READING | WORKING,
    "reviewer": READING | {"submit_review": "findings"},
}


@pytest.mark.parametrize("kind", KEYS, ids=lambda kind: kind.__name__)
def test_these_keys_are_always_written(kind):
    fields = msgspec.structs.fields(kind)
    plainest = kind(**{field.name: None for field in fields if field.required})
    assert set(KEYS[kind].split()) <= set(msgspec.to_builtins(plainest))


@pytest.mark.parametrize(("kind", "key"), VALUES)
def test_a_script_meets_no_value_but_these(kind, key):
    schema = msgspec.json.schema(kind)["$defs"][kind.__name__]
    assert set(schema["properties"][key]["enum"]) == set(VALUES[kind, key].split())


@pytest.mark.parametrize("role", ARGUMENTS)
def test_a_tool_takes_these_arguments_and_needs_no_other(role):
    schemas = {tool.name: tool.schema for tool in TOOLS[role]}
    for name, arguments in ARGUMENTS[role].items():
        needed, taken = schemas[name].get("required", ()), schemas[name]["properties"]
        assert set(needed) <= set(arguments.split()) <= set(taken), name
