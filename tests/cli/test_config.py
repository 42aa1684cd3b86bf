import json

from tests.support.shells import write


def test_the_projects_file_lies_over_the_users_and_private_settings_over_both(story):
    story.settings(checks={"old": "true"}, workers={"maxConcurrent": 5, "maxMinutes": 7})
    shared = '\ufeff{\r\n"checks": {"test": "true"}, "workers": {"maxConcurrent": 4}}\r\n'
    write(story.root, {".duscode/config.json": shared})
    values = story.dus("config", "--json").json
    assert values["checks"] == {"test": "true"}
    assert (values["workers"]["maxConcurrent"], values["workers"]["maxMinutes"]) == (4, 7)

    story.dus("config", "set", "workers.maxConcurrent", "2")
    assert story.dus("config", "get", "workers.maxConcurrent").out == "2\n"
    story.dus("config", "unset", "workers.maxConcurrent")
    assert story.dus("config", "get", "workers.maxConcurrent").out == "4\n"


def test_a_value_is_written_only_if_it_is_valid_there(story):
    assert ">= 1" in story.dus("config", "set", "checkSlots", "0", expect=2).err
    assert "Did you mean `mode`" in story.dus("config", "set", "Mode", "auto", expect=2).err
    assert (
        "cannot set `mode`" in story.dus("config", "set", "mode", "auto", "--project", expect=2).err
    )

    story.dus("config", "set", "checks.test", "true", "--project")
    written = json.loads((story.root / ".duscode/config.json").read_text())
    assert written == {"version": 1, "checks": {"test": "true"}}
    assert story.git("status", "--porcelain", "-uall") == "?? .duscode/config.json"


def test_detected_checks_are_shown_and_notification_addresses_are_not(story):
    story.commit({"Makefile": "test:\n\ttrue\n"})
    story.settings(notify={"urls": ["slack://made/up/token"]})
    shown = story.dus("config").out

    assert [line.split(None, 2)[1:] for line in shown.splitlines() if "checks.test" in line] == [
        ["detected", '"make test"']
    ]
    assert "made/up" not in shown
