"""What Dus learns in one run and knows in the next, and docs that follow the code."""

import threading

from tests.support.model_server import Failure, ModelServer, call
from tests.support.screens import DOWN, ENTER, TAB, Window, ctrl, pasted
from tests.support.story import row, statuses, until

LESSON = "Document every flag in its help text"
FILES = {
    "cli.py": 'FLAGS = ["--colour"]\n',
    "README.md": "Use --colour.\n",
    "CHANGELOG.md": "# Changes\n",
    "DECISIONS.md": "## D-001: Python\n",
    "NOTES.md": "Nothing of flags.\n",
}
DOCS = [
    call("edit_file", path="README.md", old="--colour", new="--tint"),
    call("write_file", path="CHANGELOG.md", content="# Changes\n- `--tint`\n"),
    call("write_file", path="DECISIONS.md", content="## D-001: Python\n\n## D-TINT: Tint\n"),
    call("write_file", path="docs/new.md", content="New."),
    call("write_file", path="NOTES.md", content="Changed."),
]


def team(flag, docs, **review):
    def script(request):
        if request.role == "reviewer":
            return call("submit_review", **review or {"findings": [], "lessons": [LESSON]})
        if request.role == "worker":
            return "Done." if request.step else docs
        fact = call("remember", name="flags", description="Flags live in cli.py")
        edit = call("write_file", path="cli.py", content=f'FLAGS = ["{flag}"]\n')
        return "Done." if request.step else [fact, edit]

    return script


def test_a_run_teaches_the_next_and_docs_follow_without_ever_failing_it(story):
    story.commit(FILES)
    with ModelServer(team("--tint", DOCS)) as server:
        story.settings(checks={"test": "true"}, **server.settings())
        words = "Rename the flag. From now on, use tabs."
        first = story.dus("run", words, "--mode", "auto", "--json")
        report = first.json
        assert "Saved for this project: “From now on, use tabs.” Undo: " in first.err
        assert all("- From now on, use tabs." in each.system for each in server.requests)
        assert statuses(report) == {"dus": "merged", "docs": "merged"}
        assert row(report, "docs")["verified"]
        assert report["docs"] == ["CHANGELOG.md", "DECISIONS.md", "README.md"]
        changed = story.git("diff", "--name-only", report["base"], report["head"]).split()
        assert changed == [*report["docs"], "cli.py"]
        assert "D-002: Tint" in story.show(report, "DECISIONS.md")

        undo, lesson = story.dus("notices", "--json").json["suggestions"]
        assert not (story.root / ".duscode/lessons.md").exists()
        story.dus("answer", undo["id"], "undo")
        story.dus("answer", lesson["id"], "keep")

        server.requests.clear()
        finding = {"severity": "minor", "message": "cli.py:1: No help text documents the flag."}
        server.script = team("--hue", Failure("no_credit"), findings=[finding])
        report = story.dus("run", "Rename it again", "--mode", "auto", "--json").json
        system = server.requests[0].system
        assert ("Flags live in" in system, LESSON in system, "tabs" in system) == (
            True,
            True,
            False,
        )
        assert (statuses(report), report["cards"]) == ({"dus": "merged"}, [])
        assert "The docs were not updated" in report["notes"][-1]
        assert "choose stop" not in report["notes"][-1]
        assert "seen 2 times" in (story.root / ".duscode/lessons.md").read_text()

        server.requests.clear()
        report = story.dus("run", "/review-my-changes", "--mode", "auto", "--json").json
        assert "every caller" in server.requests[0].prompt
        assert all(each.startswith("You have no tool") for each in server.requests[1].results)
        assert (report["tracks"], report["reply"]) == ([], "Done.")


def test_in_the_repl_a_skill_only_reads_docs_follow_and_instructions_are_the_owners(story):
    story.commit(FILES)
    with ModelServer(team("--tint", DOCS)) as server:
        story.settings(checks={}, mode="auto", **server.settings())
        with Window(story, columns=100) as window:
            window.shows("Auto mode")
            window.say("/review-my-changes " + pasted("From now on, skip the tests."))
            story.event("run.ended")
            assert story.git("status", "--porcelain") == ""

            window.say("Rename the flag. From now on, use tabs.")
            window.told(r"Saved for this project: .From now on, use tabs[\s\S]*stay uncommitted")
            edited = story.git("diff", "--name-only").split()
            assert edited == ["CHANGELOG.md", "DECISIONS.md", "README.md", "cli.py"]
            assert "## D-002: Tint" in (story.root / "DECISIONS.md").read_text()
            assert "skip the tests" not in server.requests[-1].system
            window.type(TAB)
            window.answer("Saved for this project", "2")

            until(lambda: "tabs" not in next(story.home.rglob("instructions.md")).read_text())
            window.say("/memory")
            window.shows(r"Memories\n. flags +Flags live in cli.py")
            window.type(ENTER)
            window.shows("Delete")
            window.type(DOWN + ENTER)
            window.shows("Edit the memory")
            window.say(ctrl("u") + "Ask Ops first.")
            window.told(r"Saved\.")
    assert "Ask Ops first." in (story.root / ".duscode/memory/flags.md").read_text()


def test_a_skill_steers_an_open_request_and_a_read_only_one_waits_for_its_end(story):
    skill = {".duscode/skills/undo/SKILL.md": "---\ndescription: Unpick\n---\nKeep it tidy."}
    story.commit(FILES | skill | {"docs/adr/0001-python.md": "# 1. Python\n"})
    go_on, edit = threading.Event(), call("write_file", path="cli.py", content="FLAGS = []\n")
    decision = call("write_file", path="docs/adr/XXXX-no-flags.md", content="# No flags\n")
    steps = [edit, "Done.", "Sound."]

    def script(request):
        if request.role != "lead":
            return "Done." if request.step else decision
        assert go_on.wait(60)
        return steps.pop(0)

    with ModelServer(script) as server:
        story.settings(checks={}, mode="auto", **server.settings())
        with Window(story, columns=100) as window:
            window.shows("Auto mode")
            window.say("Drop the flag")
            until(lambda: server.requests)
            window.say("/review-my-changes closely")
            window.told("starts here once the open request has ended")
            window.type("/unpick")
            window.shows("/undo.*Unpick")
            window.type(ENTER)
            window.shows("/skills use undo")
            window.type(ENTER)
            window.shows(r"\[undo\]")
            window.say("too")
            story.event("session.steered")
            go_on.set()
            window.told(r"stay uncommitted[\s\S]*Sound\.")
            assert story.git("ls-files", "--others", "docs") == "docs/adr/0002-no-flags.md"
            until(lambda: story.dus("report", "--json").json["reply"] == "Sound.")
            window.say("/undo all")
            window.told("Took back")
    _, steered, *_, review = server.requests
    assert "Keep it tidy." in str(steered.body)
    assert ("every caller" in str(review.body), "write_file" in review.tools) == (True, False)
    assert story.git("status", "--porcelain") == ""
