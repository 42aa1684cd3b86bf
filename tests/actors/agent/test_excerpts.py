from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.actors.agent.excerpts import LONGEST_OUTPUT, around_failure

LINES = st.sampled_from(["", "passed", "x" * 900, "y" * 5000, "error: it broke"])


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(st.lists(st.tuples(LINES, st.integers(1, 60)), min_size=1, max_size=8))
def test_an_excerpt_is_bounded_honest_and_keeps_the_failure(runs):
    lines = [line for line, count in runs for _ in range(count)] + ["the end"]

    text, whole = around_failure(lines)

    assert len(text) < 2.2 * LONGEST_OUTPUT
    assert whole == (text == "\n".join(lines))
    assert ("error: it broke" in text) == ("error: it broke" in lines)
    assert text.endswith("the end")


def test_colours_take_no_room_and_hide_no_failure():
    dots = ["\x1b[32m.\x1b[0m" * 80] * 200
    text, _ = around_failure([*dots, "\x1b[1m\x1b[31mE   assert 1 == 2\x1b[0m", *dots])

    assert "\nE   assert 1 == 2\n" in text
    assert "\x1b" not in text
