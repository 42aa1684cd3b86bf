import pytest

from duscode.actors.agent.tools.shipping import asks_for_shipping


@pytest.mark.parametrize(
    ("words", "asks"),
    [
        ("Ship it", True),
        ("Do not touch the docs. Then open a PR.", True),
        ("Add a shipping address", False),
        ("Fix the typo, but don't push it", False),
        ("Fix it.\nDo not open a PR", False),
        ("Fix it, and I'll merge it", False),
    ],
)
def test_only_words_that_call_for_shipping_spare_the_card(words, asks):
    assert asks_for_shipping(words) is asks
