import pytest

from duscode.actors.knowledge import judgement, offers
from duscode.actors.knowledge.habits import MOST_REMEMBERED, habits_in
from duscode.actors.knowledge.judgement import Moment
from duscode.actors.knowledge.lessons import Lesson
from duscode.actors.knowledge.words import say_the_same
from duscode.protocol.errors import UsageError
from duscode.protocol.inbox.cards import Answer
from duscode.protocol.inbox.notices import Offered

CLOSE = "Close files on the failing path."


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("Always close the file on failing paths too", True),
        ("Don't close files on the failing path", False),
        ("Log errors on the failing path", False),
    ],
)
def test_lessons_that_say_the_same_are_one(other, same):
    assert say_the_same(CLOSE, other) is same


def test_thirty_are_kept_and_the_least_seen_goes(library):
    for text in (CLOSE, CLOSE.lower(), *(f"Lesson {number}" for number in range(30))):
        library.lessons.keep(text)
    kept = library.lessons.all()
    assert (len(kept), kept[0]) == (30, Lesson(CLOSE, 2))
    assert (kept[1].text, kept[-1].text) == ("Lesson 29", "Lesson 1")


def test_a_file_written_by_hand_is_read_and_a_newer_one_is_left_alone(library):
    path = library.lessons.listing.path
    path.parent.mkdir()
    path.write_text("\ufeff# Ours\r\n\r\n* One\r\n  line\r\nTwo\r\n\r\n  > seen 3 times\r\n")
    library.lessons.keep("Three")
    assert library.lessons.all() == [Lesson("Two", 3), Lesson("Three"), Lesson("One line")]
    assert path.read_text().startswith("# Ours")
    path.write_text("<!-- version 2 -->")
    with pytest.raises(UsageError, match="newer Duscode"):
        library.lessons.keep("Four")


@pytest.mark.parametrize(("choice", "kept"), [("keep", [CLOSE]), ("edit", ["Mine"]), ("dont", [])])
def test_a_proposal_is_made_once_and_kept_only_on_a_yes(library, choice, kept):
    offer = offers.lesson_offer(library, CLOSE, [], "run", "a")
    assert not library.lessons.all()
    assert not offers.lesson_offer(library, CLOSE.upper(), [Offered("1", 0, offer)], "run", "b")
    for _ in range(2):
        offers.carry_out(library, offer, Answer(offer.id, choice, "Mine"))
    assert library.lessons.all() == [Lesson(text) for text in kept]


def test_a_finding_is_a_habit_once_another_track_has_it_or_it_says_so(library):
    first = "`src/a.py:12`: The result of the write is not checked. Raise if it is short."
    again = "The write's result is never checked in lib/b.go line 7."
    lesson = "Watch for: The result of the write is not checked."
    assert habits_in(library, [first, "Typo"], "run/a") == []
    assert habits_in(library, [first], "run/a") == []
    assert habits_in(library, ["The header is not escaped.", again], "run/b") == [lesson]
    told = "Errors are swallowed throughout"
    assert habits_in(library, [told], "run/c") == [f"Watch for: {told}"]


def test_a_finding_counts_for_the_lesson_that_it_breaks_and_few_are_remembered(library, places):
    library.lessons.keep(CLOSE)
    assert habits_in(library, ["a.py:3: The file is not closed on the failing path."], "a") == [
        CLOSE
    ]
    for track in range(12):
        habits_in(library, [f"Fault {number}" for number in range(30)], str(track))
    assert (places.state / "findings.md").read_text().count("\n- ") == MOST_REMEMBERED


MOMENTS = {
    "first-failure": Moment(setback="checks"),
    "whole-kind": Moment(setback="review"),
    "after-conflict": Moment(setback="conflict"),
    "flaky": Moment("The sync test sometimes fails"),
    "history": Moment("Sorting used to work"),
    "migrations": Moment("Add notes", ("app/migrations/**",)),
    "dependencies": Moment("Upgrade React"),
    "renaming": Moment("Rename the flag"),
    "refactoring": Moment("Refactor the parser"),
    "speed": Moment("Search is slow"),
    "access": Moment("Add a login page"),
    "time": Moment("Remind of due dates"),
    "money": Moment("Add refunds"),
    "ci": Moment("Add a step", (".github/workflows/main.yml",)),
}


@pytest.mark.parametrize("name", [habit.name for habit in judgement.HABITS])
def test_each_built_in_lesson_is_read_at_its_moment_and_no_other(name):
    assert [habit.name for habit in judgement.fitting(MOMENTS[name])] == [name]


def test_plain_work_gets_no_built_in_lesson():
    assert judgement.fitting(Moment("List the author of each circuit", ("src/**",))) == []
