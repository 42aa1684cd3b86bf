from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.actors.drivers.toolchains.excerpts import failure_excerpt

NOISE = "".join(f"step {number} went well\n" for number in range(3000))


def excerpt(folder, text, **options):
    (folder / "log").write_bytes(text.encode())
    return failure_excerpt(folder / "log", **options)


def test_a_short_log_is_kept_whole_without_colours(tmp_path):
    assert excerpt(tmp_path, "\x1b[31mred\x1b[0m\r\n\r\nend\r\n") == "red\n\nend"


def test_a_failure_deep_in_the_log_is_kept_with_its_context_and_the_end(tmp_path):
    text = excerpt(tmp_path, f"{NOISE}    total = 3\nE   assert 3 == 4\n{NOISE}1 failed\n")
    assert "    total = 3\nE   assert 3 == 4\n" in text
    assert text.count("[...]") == 2
    assert text.endswith("1 failed")


def test_the_first_of_many_failures_and_the_end_both_fit(tmp_path):
    failures = "".join(f"a.ts({number},1): error TS2322\n" for number in range(3000))
    text = excerpt(tmp_path, f"{NOISE}{failures}Found 3000 errors.\n", limit=1000)
    assert "a.ts(0,1)" in text
    assert text.endswith("Found 3000 errors.")


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.lists(st.sampled_from(["", "ok", "FAIL a", "--- PASS", "x" * 900])), st.integers(0, 1500))
def test_the_limit_always_holds(tmp_path_factory, lines, limit):
    assert len(excerpt(tmp_path_factory.getbasetemp(), "\n".join(lines * 5), limit=limit)) <= limit
