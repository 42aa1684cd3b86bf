"""The `/` commands that work inside the REPL, in the real `dus` on a terminal."""

from duscode.protocol.conversation import Conversation
from duscode.protocol.sessions import Entry
from tests.support.model_server import ModelServer, call
from tests.support.screens import DOWN, Window, ctrl
from tests.support.shells import write


def talk(window, *turns):
    for typed, then in turns:
        window.say(typed)
        window.told(then)


def test_the_queue_is_steered_and_a_long_session_is_read_back(story):
    def script(request):
        is_first = request.tools and len(request.messages) == 1
        waiting = call("wait_for", what="time", why="the deploy", seconds=3600)
        return waiting if is_first else "It is out."

    story.settings(checks={"test": "true"}, mode="auto")
    with ModelServer(script) as server, Window(story, rows=40) as window:
        story.settings(**server.settings())
        window.shows("Auto mode")
        talk(
            window,
            ("/status", "Nothing has run"),
            ("/queue Ship a.txt", r"Waiting .* waits for the deploy; until"),
            ("/queue remove 9", "`9` names no queued request"),
            ("/queue pause", "`/queue resume` starts the rest"),
            ("/queue resume", "The queue goes on"),
            ("/queue", r"› Resume now: q1\S+ .*until[\s\S]*Stop waiting: q1"),
            ("", "needed no change: It is out"),
            ("/earlier", "All of this conversation has been shown"),
        )
        story.event("run.ended")
        window.say("/new")
        session = window.told(r"`dus --resume (\S+)`[\s\S]*Say what you want built")[1]
        for number in range(70):
            Conversation(story.places, session).add(Entry("notice", f"Note {number}."))
        talk(
            window,
            (f"/resume {session}", r"/earlier shows[^◆]*◆ Note 10\.[\s\S]*Note 69"),
            ("/earlier", r"Earlier[\s\S]*Queued: Ship a.txt[\s\S]*Note 9\.\s+End of earlier"),
        )
        window.say("/quit")
        assert window.end() == 0


def test_skills_memories_and_lessons_are_managed_and_imported(story):
    own = story.root / ".duscode"
    write(own, {"lessons.md": "- Close files\n", "memory/port.md": "It is 5433"})
    write(story.root, {".claude/rules/api.md": "Validate."})
    with Window(story, rows=40) as window:
        window.shows("Ask mode")
        talk(
            window,
            ("/skills", "› Create a skill"),
            ("", "Its name"),
            ("tidy", "What it does"),
            ("Tidy up", "Its steps"),
            ("Sweep.", "Its kind"),
            ("docs", "What may it do"),
            (DOWN, "Where is it for"),
            ("", "/tidy uses it"),
        )
        window.type("/")
        window.shows(r"Your skills\n› /tidy +¶ read-only · Tidy up[\s\S]*For you")
        talk(
            window,
            ("", r"› \[tidy\]"),
            (ctrl("c") + "/skills", "Create a skill"),
            ("tidy", "Tidy: Tidy up"),
            ("Delete", "Keep it"),
            (DOWN, "Deleted tidy"),
            ("/lessons", "Close files"),
            ("", "› Show"),
            ("Edit", "Edit the lesson"),
            (" early", r"Saved\."),
            ("/memory", "It is 5433"),
            ("", "› Show"),
            ("Delete", "Deleted the memory"),
            ("/import", r"› /import\n[\s\S]*Validate[\s\S]*Import api\?"),
            ("y", r"imported[\s\S]*Ask mode"),
            ("/mode", "Dus reads and plans"),
            ("plan", "Plan mode"),
            ("/local-ci", r"Local CI is off[\s\S]*Run now"),
            ("History", r"Local CI is off[\s\S]*Plan mode"),
        )
    assert "- Close files early" in (own / "lessons.md").read_text()
    assert {path.name for path in own.rglob("*.md")} == {"lessons.md", "MEMORY.md", "api.md"}
