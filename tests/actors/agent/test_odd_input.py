"""Whatever a model, a provider or a damaged file gives, only the documented error comes out."""

import contextlib
import time

import msgspec
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from duscode.actors.agent.tools.catalogue import TOOLS
from duscode.actors.agent.tools.globs import matcher
from duscode.actors.agent.tools.misses import explain_miss
from duscode.actors.agent.tools.sleeps import long_sleep
from duscode.actors.agent.tools.text_file import TextFile
from duscode.actors.agent.tools.tool import ToolError
from duscode.actors.agent.transcript import lines
from duscode.actors.agent.transcript.state import Transcript
from duscode.actors.drivers.models.resets import reset_time
from duscode.protocol.errors import DuscodeError

quick = settings(derandomize=True, max_examples=30, deadline=None, database=None)
ALL_TOOLS = [*{tool.name: tool for offered in TOOLS.values() for tool in offered}.values()]
VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.sampled_from(["", "[", "[1]", "9"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("name"), inner),
    max_leaves=4,
)
PAID = lines.Paid(1, 0, 0)
ASKED = b'[{"kind": "request", "parts": []}]'
RECORDS = (
    *(lines.Opened(1), lines.Began("0", "Go."), lines.Started(), lines.Returned("Done.")),
    *(lines.Requested("search", "{"), lines.Dozed(""), lines.Compacted("Notes.")),
    *(lines.Answered(msgspec.Raw(raw), PAID) for raw in (b"[]", b"{}", ASKED)),
)
LINES = [*map(msgspec.json.encode, RECORDS), b"", b"\r", b"\xff", b"{}", b"[" * 5000]


def made_of(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=12).map(pieces[0][:0].join)


@quick
@given(st.sampled_from(ALL_TOOLS), st.data())
def test_arguments_are_taken_or_explained(tool, data):
    arguments = data.draw(st.dictionaries(st.sampled_from([*tool.schema["properties"]]), VALUES))
    with contextlib.suppress(ToolError):
        tool.action.format(**msgspec.structs.asdict(tool.parse(arguments)))


@quick
@given(made_of(b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff", b"\0", b"a", b"\r", b"\n", b"\xd8"))
def test_a_file_that_is_read_is_written_back_to_the_byte(content):
    with contextlib.suppress(ToolError):
        file = TextFile.of(content)
        assert file.encode(file.text) == content


@pytest.mark.filterwarnings("ignore:Possible")  # Of `re`, about a set such as `[[a]`.
@quick
@given(made_of(*"*?/[]{},!#\\-^ \n\0az", "**"), made_of("a", "b", " ", "\n", "1\t"))
def test_a_glob_and_a_miss_are_answered(glob, old):
    with contextlib.suppress(ToolError):
        matcher(glob)("a/z")
    assert explain_miss(glob, old or "x")


@quick
@given(made_of("sleep ", "99", ".5", "h", "&&", ";", "\n", "until x", " do ", "done", "'", "cd a"))
def test_a_sleep_that_is_found_is_a_long_one(command):
    assert not (sleep := long_sleep(command)) or sleep.seconds >= 10


@quick
@given(made_of("again in ", "resets ", "9" * 20, "1", "d", "pm", " (UTC)", " (/)", "|", ":", "Z"))
def test_a_reset_is_a_time_that_can_be_shown(said):
    time.localtime(reset_time(said, 1.8e9))


@quick
@given(rows=st.lists(st.sampled_from(LINES), max_size=6))
@example(rows=[LINES[len(RECORDS) - 1]])
def test_a_damaged_transcript_is_loaded_or_refused(tmp_path_factory, rows):
    path = tmp_path_factory.getbasetemp() / "damaged.jsonl"
    path.write_bytes(b"".join(row + b"\n" for row in rows))
    with contextlib.suppress(DuscodeError):
        Transcript(path)
