import re
import stat

import pytest

from duscode.cli.repl.drawing import rows
from duscode.cli.repl.drawing.markdown import render
from duscode.cli.repl.drawing.scrollback import Scrollback
from duscode.cli.repl.line import TypedHistory
from duscode.protocol.sessions import Entry

REPLY = """# Export

It takes a `List<Row>` and **writes** <b>a file</b>.

```python
def export():

    return 1
```

1. First

   More of the first.
2. Second

| a | b |
|---|---|
| 漢字 | 2 |

See [the manual](https://example.com/manual).
"""


def text_of(lines):
    return "\n".join(rows.plain(line).rstrip() for line in lines)


@pytest.mark.parametrize("size", [1, 7, 60])
def test_a_reply_reads_the_same_however_it_is_cut(size):
    whole, streamed = Scrollback(), Scrollback()
    expected = whole.add([Entry("dus", REPLY)], 60) + whole.end_reply(60)
    found = []
    for at in range(0, len(REPLY), size):
        found += streamed.add([Entry("dus", REPLY[at : at + size], continues=bool(at))], 60)
    assert "def export" in text_of(found)
    assert "the manual" in text_of(streamed.unsettled(60))
    assert text_of(found + streamed.end_reply(60)) == text_of(expected)
    assert text_of(expected).count("●") == 1


def test_markdown_hides_neither_tags_nor_where_a_link_leads():
    text = text_of(render(REPLY, 70))
    assert "It takes a List<Row> and writes <b>a file</b>." in text
    assert text_of(render("a\nb [c][1]\n\n[1]: http://d", 70)) == "a\nb [c][1]\n\n[1]: http://d"
    assert "the manual (https://example.com/manual)" in text


@pytest.mark.parametrize("kind", ["owner", "dus", "tool", "diff", "output", "notice"])
def test_no_entry_drives_the_terminal(kind):
    text = "[x](http://a\x1b]8;;b\x07) <http://c> &#27;[2J &#x202e; \x1b[31m\n```\n\x9b2J\x1bc\n```"
    scrollback = Scrollback()
    lines = scrollback.add([Entry(kind, text)], 200) + scrollback.end_reply(200)
    without_styles = re.sub(r"\x1b\[[0-9;]+m", "", rows.ansi(lines, colour=True))
    assert "2J" in without_styles
    assert without_styles.replace("\n", "").isprintable()


def test_a_diff_is_coloured_and_a_long_one_says_what_is_left_out():
    diff = "--- a\n+++ a\n@@ -1 +1,99 @@\n-old\n" + "+new\n" * 99
    lines = Scrollback().add([Entry("tool", "Edited a"), Entry("diff", diff)], 80)
    painted = rows.ansi(lines, colour=True)
    assert "\x1b[31m-old" in painted
    assert "\x1b[32m+new" in painted
    assert "61 more lines" in painted


@pytest.mark.parametrize(
    "text", ["漢字" * 50, "word " * 40, "    indented " * 12, "a\tb" * 40, "é" * 99]
)
def test_rows_are_no_wider_than_the_terminal_and_wrapping_loses_nothing(text):
    wrapped = rows.wrap([[(text, "bold")]], 31)
    assert max(map(rows.cells, [*wrapped, rows.fit([text], 31)])) <= 31
    assert "".join(text_of(wrapped).split()) == "".join(text.split())


def test_the_history_is_private_masked_and_survives_damage(tmp_path):
    path = tmp_path / "typed.jsonl"
    history = TypedHistory(path, lambda text: text.replace("hunter2", "***"))
    history.store_string("one\nhunter2")
    path.write_bytes(path.read_bytes() + b'{"version": 9, "text": "x"}\n\xff[\n3\n')
    history.store_string("two")
    assert list(history.load_history_strings()) == ["two", "one\n***"]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_a_huge_paste_is_not_stored_and_one_that_was_is_dropped(tmp_path):
    path, huge = tmp_path / "typed.jsonl", "x" * 100_000
    history = TypedHistory(path, str)
    history.store_string("one")
    kept = path.read_text()
    history.store_string(huge)
    assert path.read_text() == kept

    path.write_text(kept + kept.replace("one", huge))
    assert (list(history.load_history_strings()), path.read_text()) == (["one"], kept)


@pytest.mark.parametrize(
    "text", ["![shot](kept.png)", "".join(f"{'  ' * depth}- a\n" for depth in range(10)) + "\nkept"]
)
def test_markdown_loses_no_words(text):
    assert "kept" in "".join(map(rows.plain, render(text, 80)))


@pytest.mark.parametrize(
    "code", ["pkg/__init__.py", "__slots__", "src/**/*.py and tests/**/*.py", "w*h*d", "2**8+2**4"]
)
def test_code_without_backticks_keeps_its_marks_beside_real_emphasis(code):
    shown = text_of(render(f"**/undo** _it_ **API**s {code} **src/**.", 80))
    assert shown == f"/undo it APIs {code} src/."
