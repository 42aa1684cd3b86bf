import tracemalloc

import pytest

from duscode.actors.drivers.hosts.trimming import trim
from duscode.actors.guards.masking import Masker

STAMP = "2027-01-02T10:00:00.1234567Z "
KEY = "made-up-key-0123456789"
FAILURE = ["____ test_total ____", "E   assert 4 == 5", "FAILED tests/test_sum.py::test_total"]


def stamped(*lines):
    return "".join(f"{STAMP}{line}\n" for line in lines).encode()


def trimmed(*chunks):
    return trim(chunks, Masker([KEY]).mask)


def test_only_the_failed_step_is_kept():
    log = stamped(
        "##[group]Run pip install .",
        "ERROR: pip's resolver is unhappy, but goes on",
        "##[group]Run pytest",
        "##[endgroup]",
        *FAILURE,
        "##[error]Process completed with exit code 1.",
        "Post job cleanup.",
    )
    assert trimmed(log).split("\n") == ["$ pytest", *FAILURE, "Process completed with exit code 1."]


@pytest.mark.parametrize("size", [1, 7, 1000])
def test_a_key_split_between_chunks_is_masked(size):
    log = stamped(f"Error: café refused {KEY}")
    chunks = [log[start : start + size] for start in range(0, len(log), size)]
    assert trimmed(*chunks) == "Error: café refused [masked secret]"


def test_a_key_at_the_cut_of_a_long_line_leaves_no_part():
    log = stamped(*["filler"] * 5000, "Error: " + "x " * 190 + KEY + " and more" * 50)
    assert "made-up" not in trimmed(log)


def test_colours_folds_progress_bars_and_line_endings_go():
    log = (
        b"\xef\xbb\xbfsection_start:1798:step_script\r\x1b[0K\x1b[32m$ npm test\x1b[0m\r\n"
        b"10%\r50%\r100%\r\nERROR: Job failed: exit code 1\r\n"
    )
    assert trimmed(log) == "$ npm test\n100%\nERROR: Job failed: exit code 1"


@pytest.mark.parametrize("filler", ["tests/test_a.py::test_x PASSED", "x" * 200_000])
def test_a_failure_deep_in_a_huge_log_is_found_with_little_memory(filler):
    megabyte = stamped(*[filler] * (1_000_000 // len(filler)))
    chunks = [*[megabyte] * 15, stamped(*FAILURE), *[megabyte] * 15, stamped("1 failed")]
    tracemalloc.start()
    text = trimmed(*chunks)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert all(line in text for line in [*FAILURE, "1 failed"])
    assert len(text) <= 8000
    assert peak < 10_000_000
