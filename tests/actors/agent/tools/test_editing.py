import os

import pytest

from duscode.actors.guards.masking import MASK
from tests.support.model_server import call
from tests.support.shells import write


def edit(old, new, path="src/app.py", **more):
    return call("edit_file", path=path, old=old, new=new, **more)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_encoding_and_line_ends_are_kept(studio, encoding, end):
    for name in ("src/a", "src/b"):
        studio.file(name).write_bytes(f"é{end}one{end}two{end}".encode(encoding))

    studio.results(
        edit("one\ntwo", "ü\n\\1\nz", "src/a"),
        call("write_file", path="src/b", content="é\nü\n\\1\nz\n"),
    )

    expected = "é\nü\n\\1\nz\n".replace("\n", end).encode(encoding)
    assert studio.file("src/a").read_bytes() == studio.file("src/b").read_bytes() == expected


def test_lines_that_are_not_edited_keep_their_own_ends(studio):
    studio.file("src/a").write_bytes(b"a\r\nb\nc\nd")
    studio.file("src/b").write_bytes(b"a\nb\r\nc\r\na\r\nb\nd\r\ne\n\r\n")

    studio.results(edit("c", "C", "src/a"), edit("a\nb", "x\ny", "src/b", replace_all=True))

    assert studio.file("src/a").read_bytes() == b"a\r\nb\nC\nd"
    assert studio.file("src/b").read_bytes() == b"x\r\ny\r\nc\r\nx\r\ny\nd\r\ne\n\r\n"


def test_the_mode_is_kept_and_a_hard_links_other_name_is_not_changed(studio, tmp_path):
    studio.file("src/app.py").chmod(0o755)
    os.link(studio.file("src/app.py"), tmp_path / "other")

    studio.results(edit("-", "+"))

    assert studio.file("src/app.py").stat().st_mode & 0o777 == 0o755
    assert "a - b" in (tmp_path / "other").read_text()


def test_a_miss_is_explained_and_changes_nothing(studio):
    before = studio.file("src/app.py").read_text()
    expected = {
        "def add(a, b):\n\treturn a - b": "only in white space:\n1\tdef add(a, b):\n2\t    return",
        "return a - c": "nearest lines are:\n2\t    return a - b",
        "2\t    return a - b": "Leave out the line numbers",
        "class Unheard(Of):": "nor anything like it",
        "b": "occurs 2 times, at lines 1, 2",
        "   ": "occurs 2 times",
        "": "must be some text",
        MASK: "hidden secret",
    }

    results = studio.results(*(edit(old, "new") for old in expected))

    for words, result in zip(expected.values(), results, strict=True):
        assert words in result
    assert studio.file("src/app.py").read_text() == before


def test_every_occurrence_can_be_replaced(studio):
    assert studio.results(edit("b", "c", replace_all=True)) == ["Edited src/app.py in 2 places."]
    assert "b" not in studio.file("src/app.py").read_text()


def test_a_mask_is_never_written_over_a_secret(studio):
    (result,) = studio.results(call("write_file", path="src/app.py", content=f"key = '{MASK}'"))

    assert "Duscode's limit" in result
    assert MASK not in studio.file("src/app.py").read_text()


def test_a_change_outside_the_scope_is_made_with_a_warning(studio):
    paths = ("README.md", "CHANGELOG.md", "src/new/one.py", ".duscode/tmp/scratch.py")

    results = studio.results(*(call("write_file", path=path, content="x") for path in paths))

    assert ["will be sent back" in result for result in results] == [True, False, False, False]
    assert all(studio.file(path).read_text() == "x" for path in paths)
    assert ".duscode" not in studio.copy.git.text("status", "--porcelain")


def test_file_tools_stay_inside_the_copy(studio, tmp_path):
    write(tmp_path, {"outside/file": "private"})
    studio.file("src/folder").symlink_to(tmp_path / "outside")
    studio.file("src/dangling").symlink_to(tmp_path / "outside/new")
    studio.file("src/pointer").symlink_to("../.git")
    pointer = studio.file(".git").read_text()
    beyond = [str(tmp_path / "outside/file"), "../x", "src/folder/file", "src/dangling"]
    beyond += [".git", "src/pointer", "src/.GIT/config"]
    own = [".duscode/config.json", ".duscode/tmp/../config.json", ".duscode"]

    results = studio.results(
        *(call("read_file", path=path) for path in beyond),
        *(call("write_file", path=path, content="x") for path in beyond + own),
    )

    assert all(result.startswith("Blocked by Duscode's limit") for result in results)
    assert [topic for topic, _ in studio.desk.notices] == ["blocked"] * len(results)
    assert studio.results(call("search", pattern="private"))[0].startswith("No matches")
    assert os.listdir(tmp_path / "outside") == ["file"]
    assert (tmp_path / "outside/file").read_text() == "private"
    assert studio.file(".git").read_text() == pointer


def test_a_link_swapped_in_after_the_check_is_not_followed(studio, tmp_path):
    (tmp_path / "outside").mkdir()

    def swap():
        studio.file("src/new").symlink_to(tmp_path / "outside")
        return "allow"

    studio.desk.answers = [swap]
    (result,) = studio.results(call("write_file", path="src/new/file", content="x"), mode="ask")

    assert "failed" in result
    assert not os.listdir(tmp_path / "outside")


def test_a_link_inside_the_copy_is_written_through(studio):
    studio.file("src/link").symlink_to("app.py")

    studio.results(edit("-", "+", "src/link"))

    assert studio.file("src/link").is_symlink()
    assert "a + b" in studio.file("src/app.py").read_text()
