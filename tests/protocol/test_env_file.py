from pathlib import Path

import pytest

from duscode.protocol.env_file import MOST_CHARACTERS, read_env_file
from duscode.protocol.errors import UsageError


def read(folder, content):
    (folder / "env").write_bytes(content)
    return read_env_file(folder / "env")


def test_it_is_read_as_people_save_it_and_nothing_is_expanded(tmp_path):
    saved = "\ufeffA=1 \r\n\r\n# Keys\r\nexport B=\"x y\"\r\n  C = '${A}' # Mine\r\nD\r\nE=a#b="
    assert read(tmp_path, saved.encode()) == {"A": "1", "B": "x y", "C": "${A}", "E": "a#b="}
    assert read(tmp_path, b"A=".ljust(MOST_CHARACTERS, b"x"))


@pytest.mark.parametrize(
    ("content", "said"),
    [
        (b"A=1\n\n\nKEY: made-up\n", "Line 4 of envFile"),
        (b'KEY="made-up\n', "Line 1 of envFile"),
        (b'$env:KEY="made-up"', "Line 1 of envFile"),
        (b"KEY=made-up\0", "Line 1 of envFile"),
        ("KEY=made-up".encode("utf-16-le"), "Line 1 of envFile"),
        ("KEY=made-up".encode("utf-16"), "Save it as UTF-8"),
    ],
)
def test_a_fault_is_placed_and_not_quoted(tmp_path, content, said):
    with pytest.raises(UsageError, match=said) as refused:
        read(tmp_path, content)
    assert "made-up" not in str(refused.value)


def test_an_endless_file_is_refused():
    with pytest.raises(UsageError, match="larger than 1 MiB"):
        read_env_file(Path("/dev/zero"))
