import pytest

from duscode.actors.drivers.hosts.host_text import fenced, inert, marker, markers_in


@pytest.mark.parametrize(
    ("text", "active"),
    [
        ("Thanks, @everyone", "@everyone"),
        ("(@{557058:abc})", "@{"),
        ("Fixes #12", "#12"),
        ("closes owner/repo#3", "#3"),
        ("Resolves https://host.example/o/r/issues/4", "/issues/4"),
        ("Fixes #12", "Fixes"),
        ("Fixes GH-5", "GH-5"),
        ("Closes PROJ-6", "Closes"),
        ("Done.\r\n/merge", "/merge"),
        ("Done.\r  /approve", "/approve"),
        ("<!-- hides the rest", "<!--"),
        ("![a](https://host.example/seen)", "!["),
        (marker("answers:1"), "]:"),
    ],
)
def test_agents_words_read_the_same_and_do_nothing(text, active):
    made = inert(text)

    assert active not in made
    assert made.replace("\u200b", "").split() == text.split()
    assert inert(made) == made


def test_ordinary_words_are_left_as_they_are():
    text = "Mail a@example.com if `a < b` fails in src/app.py. It is fixed! See # Usage."
    assert inert(text) == text


def test_a_marker_counts_only_on_a_line_of_its_own():
    assert markers_in(f"Done.\r\n\r\n{marker('a:1')}\r\n{marker('b')}") == {"a:1", "b"}
    assert not markers_in(f"> {marker('a:1')}\nThat is still wrong.")


def test_a_command_cannot_end_its_own_fence():
    assert fenced("echo ```") == "````\necho ```\n````"
