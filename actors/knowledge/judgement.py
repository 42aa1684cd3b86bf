"""Built-in lessons. Each is read only at the moments that it fits."""

import re
from typing import NamedTuple

MOST_AT_ONCE = 4
_LOOKED_AT = 4000


class Moment(NamedTuple):
    task: str = ""
    files: tuple[str, ...] = ()
    setback: str = ""
    """The kind of setback that this round is to mend."""


class Habit(NamedTuple):
    name: str
    text: str
    words: str = ""
    """A pattern for the task or its files."""
    setbacks: tuple[str, ...] = ()


HABITS = (
    Habit(
        "first-failure",
        "Start from the first failure, since later ones often follow from it. Checks run in a "
        "clean copy: if they pass for you, look for an ignored file or a step that only you ran.",
        setbacks=("checks",),
    ),
    Habit(
        "whole-kind",
        "A finding is one case of a kind. Look for the same mistake in the rest of your change, "
        "and add the test that would have caught it.",
        setbacks=("review",),
    ),
    Habit(
        "after-conflict",
        "A merge with no markers left can still be wrong. Search your change for names that the "
        "other side renamed or removed, and run both sides' tests.",
        setbacks=("conflict", "markers"),
    ),
    Habit(
        "flaky",
        "One pass proves nothing about a flaky test. Make it fail on demand first, wait on the "
        "event and not on time, and then run it many times.",
        r"flak[ye]\w*|intermittent\w*|sometimes fails?",
        ("flaky",),
    ),
    Habit(
        "history",
        "Before you call behaviour a bug, read its history with `git log -S` or `git blame`. It "
        "may be deliberate, and a test or a caller may rely on it.",
        r"bugs?|regress\w+|broken?|used to work",
    ),
    Habit(
        "migrations",
        "Never edit a migration that has landed; add one. It must work on a table that has rows, "
        "and while the old code still runs: add, fill, and only later tighten or drop.",
        r"migrations?|alembic|(add|drop|rename)\w* (\w+ ){0,3}column",
    ),
    Habit(
        "dependencies",
        "Check a library's calls against the installed version, not from memory. For an upgrade, "
        "read what it breaks, and move only the packages that were asked for.",
        r"upgrad\w+|bump|dependenc\w+",
    ),
    Habit(
        "renaming",
        "Before you rename or remove something, search for its name as plain text too. Settings, "
        "templates, scripts, stored data and docs use names that no compiler checks.",
        r"renam\w+|deprecat\w+|dead code|unused",
    ),
    Habit(
        "refactoring",
        "A refactoring changes no behaviour, so the tests that exist must pass unedited. Where "
        "none covers the code, pin what it does first. Report any bug, and leave it.",
        r"refactor\w*|restructur\w+",
    ),
    Habit(
        "speed",
        "Measure before you optimise, on input of a real size, and change what the profile shows. "
        "Report the figures from before and after, with the command.",
        r"slow\w*|faster|speed up|performance|optimi[sz]\w+",
    ),
    Habit(
        "access",
        "Check permission on the server, for the very object asked for, and deny by default. Test "
        "with another user's id and with no login. Keep secrets out of logs and errors.",
        r"auth|authenticat\w+|authori[sz]\w+|log-?in|permissions?|passwords?",
    ),
    Habit(
        "time",
        "Store instants in UTC and convert at the edges. Pass the clock in, and test midnight, a "
        "month's end and a change to daylight saving time.",
        r"time ?zones?|timestamps?|due.dates?|schedul\w+|expir\w+",
    ),
    Habit(
        "money",
        "Keep money in whole minor units or decimals with its currency, never floats, and round "
        "once. A charge or a refund that is retried must happen only once.",
        r"payments?|prices?|invoices?|refunds?|currenc\w+|billing",
    ),
    Habit(
        "ci",
        "CI must run the same commands as people do locally. You cannot run the host's workflow, "
        "so parse the file, check each path in it, and say that it has not run there.",
        r"github/workflows|gitlab-ci|github actions|ci",
    ),
)


def fitting(moment: Moment) -> list[Habit]:
    """Those for the setback come first."""
    about = f"{moment.task[:_LOOKED_AT]} {' '.join(moment.files)[:_LOOKED_AT]}".lower()
    found = [
        habit
        for habit in HABITS
        if moment.setback in habit.setbacks
        or (habit.words and re.search(rf"\b(?:{habit.words})\b", about))
    ]
    return sorted(found, key=lambda habit: moment.setback not in habit.setbacks)[:MOST_AT_ONCE]
