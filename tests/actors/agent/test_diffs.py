import difflib

from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.actors.agent import diffs

LINES = st.lists(st.sampled_from("abcd@"), max_size=30)


def applied(old, diff):
    new, at = [], 0
    for row in diff.split("\n")[2:]:
        if row.startswith("@@ "):
            first, _, count = row.split()[1][1:].partition(",")
            start = int(first) - (count != "0")
            new, at = new + old[at:start], start
        elif row[0] == "+":
            new.append(row[1:])
        else:
            assert old[at] == row[1:]
            new, at = new + [row[1:]] * (row[0] == " "), at + 1
    return new + old[at:]


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(LINES, LINES, LINES, LINES)
def test_a_diff_made_in_blocks_turns_the_old_text_into_the_new(head, before, after, tail):
    old, new = head + before + tail, head + after + tail
    usual, diffs._BLOCK_LINES = diffs._BLOCK_LINES, 8
    try:
        assert applied(old, diffs.diff_of("f", "\n".join(old), "\n".join(new))) == new
    finally:
        diffs._BLOCK_LINES = usual


def test_only_what_changed_in_a_long_file_is_compared(monkeypatch):
    sizes, compare = [], difflib.unified_diff
    monkeypatch.setattr(
        difflib, "unified_diff", lambda a, b, **how: sizes.append(len(a)) or compare(a, b, **how)
    )
    half = "same\r\n" * 50_000

    diff = diffs.diff_of("f", f"{half}old\r\n{half}", f"{half}new\r\n{half}")

    assert "@@ -49998,7 +49998,7 @@\n same\n same\n same\n-old\n+new\n" in diff
    assert sizes == [7]


def test_a_huge_file_crowds_no_other_out_of_a_shortened_diff():
    lock, code = "diff --git a/a.lock b/a.lock\n" + "+pin\n" * 999, "diff --git a/z b/z\n+code\n"

    short = diffs.shortened(lock + code, 500)

    assert (len(short), short.startswith(lock[:400]), short.endswith(code)) == (500, True, True)
    assert "left out" in short
    assert diffs.shortened(lock + code, len(lock + code)) == lock + code
