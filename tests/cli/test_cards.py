from duscode.cli.pages.cards import card_page
from duscode.cli.terminal import painted
from duscode.protocol.inbox.cards import Card


def test_a_shortened_card_keeps_its_reason_and_its_end():
    detail = "\n".join(["a.py: both sides changed it", *["history"] * 98, "1 failed"])
    card = Card("c", "track_failed", "It needs you", "fix", (), detail)

    shown = painted(card_page(card, brief=True), colour=False)

    assert "a.py: both sides changed it" in shown
    assert "[76 more lines" in shown
    assert shown.count("history") == 22
    assert shown.endswith("1 failed")
