"""What the clients show: pure functions from stored facts to lines."""

from duscode.cli.pages.cards import card_page
from duscode.cli.pages.figures import ago, dollars, duration
from duscode.cli.pages.progress import STATES, board, busiest, doing, event_line, totals, track_rows
from duscode.cli.pages.report import (
    SCORES,
    next_step,
    plan_page,
    report_page,
    scores,
    sections,
    track_page,
)

__all__ = [
    "SCORES",
    "STATES",
    "ago",
    "board",
    "busiest",
    "card_page",
    "doing",
    "dollars",
    "duration",
    "event_line",
    "next_step",
    "plan_page",
    "report_page",
    "scores",
    "sections",
    "totals",
    "track_page",
    "track_rows",
]
