"""Whatever a file holds, its parser gives a result or the documented error."""

import contextlib
import os

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from duscode.actors.knowledge import front_matter, memory_index
from duscode.actors.knowledge.hearing.phrasing import instructions_in
from duscode.actors.knowledge.listing import Item, Listing
from duscode.protocol.errors import UsageError

PIECES = (
    *"\n\n\n \t:#\"'[]{}|>-*\\`,.a\0\x85\u2028\ufeff",
    *("---\n", "description: ", "- ", "  > ", "<!--", "-->", "```", "===", "- [a](a.md)"),
    *("from now on ", "never ", "use tabs"),
)
texts = st.lists(st.sampled_from(PIECES), max_size=30).map("".join)
fuzzed = settings(
    derandomize=True,
    deadline=None,
    max_examples=int(os.environ.get("DUS_EXAMPLES", "60")),
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)


@pytest.mark.parametrize(
    ("head", "text", "items"),
    [
        ("a: Fix issue #12 # Ours", "Fix issue #12", None),
        ('a: "One" or "two"', '"One" or "two"', None),
        ("a: 'It's fine'", "It's fine", None),
        ('a: "C:\\Users"', "C:\\Users", None),
        ('a: "One\nExample: two"\nb: @', "One Example: two", None),
        ("a: !important {thing}", "!important {thing}", None),
        ("a: [WIP] Pages", "[WIP] Pages", None),
        ("a:\n\t- Read\n\t- '**/*.ts'\n\t- *.js", None, ("Read", "**/*.ts", "*.js")),
        ("a: [**/*.ts, *.js]", None, ("**/*.ts", "*.js")),
        ("a: Bash(git add:*) Read", None, ("Bash(git add:*)", "Read")),
    ],
)
def test_a_value_is_what_its_author_meant_even_where_yaml_differs(head, text, items):
    page = front_matter.parse(f"---\n{head}\n---\n")
    assert (page.text("a"), page.items("a"))[bool(items)] == (items or text)


@fuzzed
@given(texts)
def test_any_text_parses_or_is_refused_with_a_cause(text):
    with contextlib.suppress(UsageError):
        page = front_matter.parse(f"---\n{text}\n---\n")
        page.summary(80), page.items("description"), page.flag("description")
    for heard in instructions_in(text):
        assert heard.text


@fuzzed
@given(texts)
def test_a_value_that_was_written_here_is_read_back_and_is_valid_yaml(text):
    written = front_matter.render({"description": text, "b": "x"}, "Body")
    assert front_matter.parse(written).text("description") == " ".join(text.split())
    assert next(yaml.safe_load_all(written)).get("description", "") == text


@fuzzed
@given(texts)
def test_adding_to_a_list_or_an_index_changes_nothing_else(library, tmp_path, text):
    listing = Listing(library.shelves, tmp_path / "list.md", "List")
    listing.path.write_text(text)
    before = listing.read()
    listing.change({}, [Item("New", "note")])
    assert listing.read() == [*before, Item("New", "note")]

    index = memory_index.updated(text, {"b (1).md": "New"}, ["a.md"])
    assert memory_index.descriptions(index)["b (1).md"] == "New"
