from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from duscode.actors.guards import masking
from duscode.actors.guards.masking import LONGEST_HELD, MASK, Masker, has_mask
from tests.support.made_up_secrets import github_token, noise, private_key, private_key_rows

KEY = noise(24, 7)
SECRETS = [
    ("KEY={}", KEY),
    ("\x1b[31m{}\x1b[0m", github_token()),
    ('"a\\n{}"', github_token()),
    ("key: {}", "sk-ant-" + noise(60)),
    ("id {}", "AKIA" + noise(16, alphabet="ABCDEFGH234567")),
    ("AWS_SECRET_ACCESS_KEY={}", noise(40, 4)),
    ('"SecretAccessKey": "{}",', noise(40, 4)),
    ("{}", "GOCSPX-" + noise(28)),
    ("postgres://app:{}@db.internal/x", noise(14, 3)),
    ("postgres://app:{}@db.internal/x", "winter" + "77"),
    ("Authorization: Bearer {}", noise(40)),
]


def streamed(chunks):
    stream = Masker([KEY]).stream()
    return "".join(map(stream.feed, chunks)) + stream.close()


@pytest.mark.parametrize(("form", "secret"), SECRETS, ids=range(len(SECRETS)))
def test_only_the_secret_is_masked_wherever_a_chunk_ends(form, secret):
    text = form.format(secret)
    assert Masker([KEY]).mask(text) == form.format(MASK)
    assert {streamed([text[:cut], text[cut:]]) for cut in range(len(text))} == {form.format(MASK)}


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\\n", '"\n  + "', "\n12\t"])
def test_a_private_key_loses_its_rows_and_keeps_its_lines(line_end):
    text = private_key(line_end) + "afterwards\n"
    for masked in (Masker().mask(text), streamed(text)):
        assert not any(row in masked for row in private_key_rows())
        assert masked.count("\n") == text.count("\n")
        assert masked.endswith("afterwards\n")


@pytest.mark.parametrize(
    "text",
    [
        'headers = {"Authorization": f"Bearer {token}"}',
        "Bearer YOUR_ACCESS_TOKEN_GOES_HERE",
        "postgres://user:password@localhost/db",
        "https://user:${PASSWORD}@git.internal/x",
        "task-" + noise(40),
        "AKIAIOSFODNN7EXAMPLE",
        'if text.startswith("-----BEGIN PRIVATE KEY-----"):\n    return load(text)\n',
    ],
)
def test_ordinary_code_is_left_alone(text):
    assert Masker().mask(text) == text


def test_the_guards_own_source_is_left_alone():
    for path in Path(masking.__file__).parent.rglob("*.py"):
        assert Masker().mask(path.read_text()) == path.read_text()


def test_values_too_plain_to_be_keys_are_ignored():
    text = "x ollama not-needed 1111111111"
    assert Masker(["", *text.split()]).mask(text) == text


def test_whole_lines_are_passed_on_at_once():
    stream = Masker().stream()
    assert [stream.feed("one\ntw"), stream.feed("o\rthr"), stream.close()] == [
        "one\n",
        "two\r",
        "thr",
    ]


@pytest.mark.parametrize("secret", [KEY, github_token(), private_key("\\n")], ids=range(3))
def test_an_endless_line_is_not_held_and_is_still_masked(secret):
    for lead in range(LONGEST_HELD - 8192 - 500, LONGEST_HELD - 8192 + 60, 13):
        text = "." * lead + secret + "." * (LONGEST_HELD + 1 - lead - len(secret))
        stream = Masker([KEY]).stream()
        first = stream.feed(text)
        assert len(first) > LONGEST_HELD // 2
        assert first + stream.close() == Masker([KEY]).mask(text)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([KEY, github_token(), private_key(), "\n", " ", "é", "Bearer "])),
    st.integers(1, 90),
)
def test_a_stream_gives_what_the_whole_text_gives(pieces, size):
    text = "".join(pieces)
    masked = streamed(text[start : start + size] for start in range(0, len(text), size))
    assert masked == Masker([KEY]).mask(text)
    assert KEY not in masked


def test_a_mask_is_recognised():
    assert has_mask(Masker([KEY]).mask(KEY))
    assert not has_mask("masked")
