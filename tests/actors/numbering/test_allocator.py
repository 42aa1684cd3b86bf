import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

from duscode.actors.numbering.allocator import Allocator
from duscode.protocol.errors import DuscodeError

RESERVE = """
import pathlib, sys
from duscode.actors.numbering.allocator import Allocator
allocator = Allocator(lambda: pathlib.Path(sys.argv[1]), sys.argv[2])
sys.stdin.read()
print(*(allocator.reserve("D-", str(n), above=10) for n in range(15)))
"""


@pytest.fixture
def file(tmp_path):
    return tmp_path / "state" / "numbers.sqlite"


def test_processes_never_get_the_same_number(file):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    running = [subprocess.Popen([sys.executable, "-c", RESERVE, file, o], **pipes) for o in "abc"]
    for process in running:
        process.stdin.close()
    numbers = []
    for process in running:
        with process:
            numbers += map(int, process.stdout.read().split())
    assert sorted(numbers) == list(range(11, 56))


def test_the_same_floor_gives_the_same_number_again(file):
    allocator = Allocator(lambda: file, "a")
    assert [allocator.reserve("m", "x", above=floor) for floor in (1, 5, 1, 5)] == [2, 6, 2, 6]
    assert Allocator(lambda: file, "b").reserve("m", "x", above=1) == 7
    assert Allocator(lambda: file, "b").reserve("other", "x", above=1) == 2


def test_a_newer_file_is_refused(file):
    Allocator(lambda: file, "a").reserve("m", "x", above=0)
    with closing(sqlite3.connect(file)) as database:
        database.execute("PRAGMA user_version = 99")
    with pytest.raises(DuscodeError, match="newer Duscode"):
        Allocator(lambda: file, "a").reserve("m", "x", above=0)


def test_a_damaged_file_is_named(tmp_path):
    (tmp_path / "numbers").write_text("not a database " * 20)
    with pytest.raises(DuscodeError, match="damaged"):
        Allocator(lambda: tmp_path / "numbers", "a").reserve("m", "x", above=0)
