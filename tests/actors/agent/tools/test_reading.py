import os
import random
import string
import threading

from duscode.actors.agent.tools import reading
from duscode.actors.drivers.git import shown
from duscode.actors.guards.masking import MASK
from tests.support.model_server import KEY, call
from tests.support.shells import write


def test_a_long_file_comes_in_pages(studio):
    write(studio.copy.path, {"long.txt": "".join(f"line {n}\n" for n in range(1, 1501))})

    first, second, past = studio.results(
        call("read_file", path="long.txt"),
        call("read_file", path="long.txt", offset="1001", limit=None),
        call("read_file", path="long.txt", offset=9999),
    )

    assert first.endswith("1000\tline 1000\n[Lines 1-1000 of 1500. Use offset=1001 to read on.]")
    assert second.startswith("1001\tline 1001")
    assert second.endswith("1500\tline 1500")
    assert past == "[The file has 1500 lines.]"


def test_marks_and_line_ends_do_not_show(studio):
    for name, encoding in {"a": "utf-8", "b": "utf-8-sig", "c": "utf-16", "d": "latin-1"}.items():
        studio.file(name).write_bytes("é\r\n\r\nb\fc\r\n".encode(encoding))

    results = studio.results(*(call("read_file", path=name) for name in "abcd"))

    assert results == ["1\té\n2\t\n3\tb\fc"] * 4
    assert studio.results(call("search", pattern="^é$")) == ["a:1: é\nb:1: é"]


def test_a_file_with_an_odd_name_is_found_read_and_edited_as_it_is_listed(studio):
    names = ["-rf", "a b'\"c", "#x", "!x", "[x]", "{x}", "new\nline", "caf\udce9", "as\\xe9is"]
    for name in names:
        studio.file(f"src/{name}").write_text("needle\n")
    paths = [shown(f"src/{name}") for name in names]

    found, hashed, banged, braced, *results = studio.results(
        call("search", pattern="needle"),
        *(call("list_files", glob=glob) for glob in ("#x", "!x", "{src,no}/{-,#}*")),
        *(call("edit_file", path=path, old="needle", new="pin") for path in paths),
        *(call("read_file", path=path) for path in paths),
    )

    assert all(f"{path}:1: needle" in found for path in paths)
    assert (hashed, banged, braced) == ("src/#x", "src/!x", "src/#x\nsrc/-rf")
    assert results[len(names) :] == ["1\tpin"] * len(names)
    assert {studio.file(f"src/{name}").read_text() for name in names} == {"pin\n"}


def test_what_cannot_be_read_is_explained(studio):
    studio.file("image").write_bytes(b"\x89PNG\0")
    os.mkfifo(studio.file("pipe"))
    with studio.file("huge").open("w") as file:
        file.truncate(17 * 2**20)
    expected = {
        "app.py": "Did you mean src/app.py?",
        "src": "is a folder",
        "pipe": "special file",
        "image": "binary",
        "huge": "over 16 MiB",
        "a\0b": "NUL",
        "x" * 5000: "too long",
    }

    results = studio.results(*(call("read_file", path=path) for path in expected))

    for words, result in zip(expected.values(), results, strict=True):
        assert words in result


def test_search_and_listing_see_new_files_but_not_ignored_or_deleted_ones(studio):
    files = {".gitignore": "dist\n", "dist/a.py": "def add", "app/[id]/new.ts": "x\nADD(1)\n"}
    write(studio.copy.path, files)
    studio.file("README.md").unlink()

    results = studio.results(
        call("search", pattern=r"add\(\w", ignore_case=True),
        call("search", pattern="(?i)add", glob="*.ts"),
        call("search", pattern="--help"),
        call("search", pattern="add("),
        call("list_files", glob="**/*"),
        call("list_files", glob="*.{ts,md}"),
        call("list_files", glob="app/[id]/*"),
        call("list_files", glob="./src"),
    )

    assert results[0] == "app/[id]/new.ts:2: ADD(1)\nsrc/app.py:1: def add(a, b):"
    assert results[1] == "app/[id]/new.ts:2: ADD(1)"
    assert results[2].startswith("No matches")
    assert "put a backslash" in results[3]
    assert results[4] == ".gitignore\napp/[id]/new.ts\nsrc/app.py"
    assert results[5:] == ["app/[id]/new.ts", "app/[id]/new.ts", "src/app.py"]


def test_long_results_say_what_is_left_out(studio):
    write(studio.copy.path, {f"deep/down/{n}.txt": "needle\n" for n in range(500)})

    found, listed = studio.results(call("search", pattern="needle"), call("list_files", glob="**"))

    assert found.count("needle") == reading.MOST_MATCHES
    assert "500 files match" in found
    assert "src/app.py" in listed
    assert "102 more files" in listed


def test_secrets_are_masked_even_when_only_one_line_is_shown(studio):
    studio.use("anthropic")
    row = "".join(random.Random(1).choices(string.ascii_letters, k=64))
    kind = "RSA PRIVATE KEY"
    text = f"{KEY}\n-----BEGIN {kind}-----\n{row}\n-----END {kind}-----\n"
    write(studio.copy.path, {"keys": text})

    results = studio.results(
        call("read_file", path="keys", limit=1),
        call("read_file", path="keys", offset=3, limit=1),
        call("search", pattern="^[a-zA-Z]{64}$"),
    )

    assert all(MASK in result and row not in result and KEY not in result for result in results)


def test_reads_in_one_reply_run_side_by_side(studio, monkeypatch):
    together = threading.Barrier(3, timeout=20)
    monkeypatch.setattr(
        reading, "_masked_lines", lambda *given: [together.wait(), str(given[2])][1:]
    )

    results = studio.results(*(call("read_file", path=name) for name in "abc"))

    assert results == ["1\ta", "1\tb", "1\tc"]
