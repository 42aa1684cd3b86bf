import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from duscode.actors.knowledge.library import Library
from duscode.protocol.errors import UsageError
from tests.support.shells import write


def described(library):
    return {memory.name: memory.description for memory in library.memories.all()}


def edit(path, text):
    """As by hand, and later than every other file there."""
    later = max(each.stat().st_mtime_ns for each in path.parent.iterdir()) + 10**9
    path.write_text(text)
    os.utime(path, ns=(later, later))


@pytest.mark.parametrize("name", ["../x", "/x", "..\\x", "x.md", " X\n", "../../x/."])
def test_a_name_stays_inside_the_folder(library, places, name):
    saved = library.memories.save(name, "A fact", "")
    assert saved.path == f"{places.root}/.duscode/memory/x.md"


def test_no_name_replaces_the_index_and_an_empty_one_is_refused(library):
    assert library.memories.save("MEMORY", "A fact", "").name == "memory-note"
    with pytest.raises(UsageError, match="needs a letter"):
        library.memories.save("..", "A fact", "")


@pytest.mark.parametrize(
    "text",
    [
        "The password is hunter2",
        "db password: swordfish",
        "The admin password for the staging site is `tulip`, ask Ops",
        "log in with password hunter2 first",
        "API_KEY=ab12cd34",
        "Use postgres://app:pass@localhost/app",
        "-----BEGIN OPENSSH PRIVATE KEY-----",
        "Send open-sesame-please-now",
        "It was [masked secret]",
    ],
)
def test_a_secret_is_refused_in_memories_lessons_and_instructions(library, places, text):
    for save in (
        lambda: library.memories.save("a", "A fact", text),
        lambda: library.lessons.keep(text),
        lambda: library.instructions.save(text, "user"),
    ):
        with pytest.raises(UsageError, match="looks like a secret"):
            save()
    assert not list(Path(places.root).parent.rglob("*.md"))


@pytest.mark.parametrize(
    "text",
    [
        "The password is in the vault",
        "The password is required.",
        "Passwords are hashed, and the token is refreshed hourly",
        "API_KEY=$STRIPE_KEY",
        "The API key is STRIPE_KEY",
        "Use postgres://app:${PASSWORD}@localhost:5432/app",
        "The password reset page has a token limit of 4096",
        "The tokenizer is in src/token.py",
    ],
)
def test_talk_about_secrets_is_kept(library, text):
    assert library.memories.save("a", text, "").description == text


def test_hand_edits_count_in_a_file_and_in_the_index(library):
    folder = Path(library.memories.save("a", "One", "").path).parent
    for name in "bc":
        library.memories.save(name, "One", "")
    index = folder / "MEMORY.md"
    edit(index, index.read_text().replace("(b.md): One", "(b.md) — Two") + "Ask Ops first.\n")
    edit(folder / "a.md", "\ufeff---\r\ndescription: Ports: 5433\r\n---\r\n")
    edit(folder / "d.md", "# Written by hand\n")
    (folder / "c.md").unlink()
    (folder / "e.md").write_bytes(b"\xff")

    expected = {"a": "Ports: 5433", "b": "Two", "d": "Written by hand"}
    assert described(library) == expected
    assert "e.md: it is not UTF-8" in "".join(library.memories.problems.values())
    library.memories.save("f", "New", "")
    assert described(library) == expected | {"f": "New"}
    assert library.memories.remarks("project") == ["Ask Ops first."]
    assert "(c.md)" not in index.read_text()


def test_a_line_that_is_deleted_from_the_index_stays_out_and_its_file_is_kept(library):
    index = Path(library.memories.save("a", "One", "").path).with_name("MEMORY.md")
    edit(index, "# Memory\n")
    assert ([*library.memories.newest_first("project")], [*described(library)]) == ([], ["a"])
    library.memories.save("b", "Saved while the index is dated ahead", "")
    assert [memory.name for memory in library.memories.newest_first("project")] == ["b"]


def test_sessions_that_write_at_once_lose_nothing(places):
    def write(number):
        library = Library(places, {})
        library.memories.save(f"m{number}", "A fact", "")
        library.lessons.keep("Close files on the failing path")

    with ThreadPoolExecutor(6) as threads:
        list(threads.map(write, range(18)))
    assert Path(places.root, ".duscode/memory/MEMORY.md").read_text().count("- [") == 18
    assert [lesson.seen for lesson in Library(places, {}).lessons.all()] == [18]


def test_a_cloned_projects_links_lead_nowhere(library, places, tmp_path):
    (private := tmp_path / "private").mkdir()
    (private / "diary.md").write_text("Private.")
    folder = Path(library.memories.save("a", "One", "").path).parent
    (folder / "diary.md").symlink_to(private / "diary.md")
    (folder / "env.md").symlink_to("../../.env")
    (folder / "notes.md").symlink_to("../../NOTES.md")
    for name in (".env", "NOTES.md"):
        Path(places.root, name).write_text("Words.")
    assert (sorted(described(library)), len(library.memories.problems)) == (["a", "notes"], 2)

    folder.rename(tmp_path / "moved")
    folder.symlink_to(private)
    assert not described(library)
    with pytest.raises(UsageError, match="through a link"):
        library.memories.save("diary", "Overwritten", "")
    assert [(path.name, path.read_text()) for path in private.iterdir()] == [
        ("diary.md", "Private.")
    ]


def test_files_that_the_owner_named_stay_listed_and_the_index_keeps_its_form(library, places):
    folder = Path(places.root, ".duscode/memory")
    odd = ("Test DB (old).md", "-x 100%.MD", "[a]*.md")
    write(folder, dict.fromkeys((*odd, "port.md"), "One"))
    own = "# Notes\n<!--\nDraft\n-->\n1. [The port](./port.md) \u2014 It is 5433\n"
    write(folder, {"memory.md": own})
    for name in odd:
        edit(folder / name, "One")
    for name in ("new", "test-db-old"):
        library.memories.save(name, "Two", "")

    assert (folder / "memory.md").read_text().startswith(own[:-10])
    assert {path.name for path in folder.iterdir()} == {*odd, "port.md", "memory.md", "new.md"}
    edit(folder / "memory.md", (folder / "memory.md").read_text())
    told = {memory.name: memory.description for memory in library.memories.newest_first("project")}
    assert (len(told), told["Test DB (old)"], library.memories.remarks("project")) == (5, "Two", [])


def test_a_long_name_in_any_script_fits_the_disk(library):
    assert Path(library.memories.save("\U00020000" * 64, "A fact", "").path).exists()


def test_a_memory_is_also_found_by_the_name_in_its_front_matter(library, places):
    write(Path(places.root), {".duscode/memory/a.md": "---\nname: Deploy day\n---\nTuesday"})
    assert library.memories.find("deploy-day").description == "Tuesday"
