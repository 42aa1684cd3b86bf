"""Dus's words on their way to the owner."""

import pytest

from duscode.actors.agent.sitting import Sitting
from duscode.actors.guards.masking import Masker
from duscode.protocol.conversation import Conversation
from duscode.protocol.places import Places
from duscode.protocol.sessions import Entry

KEYS = ("made up 4 tests, with spaces", "Zq81-made-up-Xk20")
TOKEN = "ghp" + "_" + "Qw7Er5Ty3U" * 4
ROW = "Zm9vYmFyQmF6UXV4" * 4
BLOCK = "PRIVATE" + " KEY-----"
TEXTS = [
    f"First {KEYS[0]}, then\t{KEYS[1]} and\r\n{TOKEN} made up 4 nothing",
    f"Send Bearer {TOKEN[4:]} to https://me:h7Gq2密码Lp9x@db.acme.io now\n\n密钥是{TOKEN}。",
    f"A key: -----BEGIN RSA {BLOCK} {ROW} {ROW}\n{ROW} \n-----END RSA {BLOCK} ends",
]


@pytest.fixture
def conversation(tmp_path):
    return Conversation(Places(*[str(tmp_path)] * 6), "session")


def sitting_at(conversation):
    return Sitting("run", conversation, None, Masker(KEYS))


@pytest.mark.parametrize("text", TEXTS, ids=["held", "shaped", "block"])
@pytest.mark.parametrize("size", [1, 2, 7, 50])
def test_a_reply_in_any_chunks_reads_as_if_it_were_masked_whole(conversation, text, size):
    sitting = sitting_at(conversation)
    for start in range(0, len(text), size):
        sitting.hear(text[start : start + size])
    sitting.end_reply()
    (entry,) = conversation.after(0).entries
    assert entry.text == Masker(KEYS).mask(text) != text


def test_words_arrive_before_their_line_ends_and_half_a_secret_never_does(conversation):
    sitting = sitting_at(conversation)
    sitting.hear("\nOne two thr")
    first = conversation.after(0)
    sitting.hear(f"ee 你好{KEYS[1][:9]}")
    sitting.end_reply(cut_off=True)
    said = [(e.text, e.continues) for e in (*first.entries, *conversation.after(first.end).entries)]
    assert said == [("One two ", False), ("three 你好", True), ("That reply was cut off.", False)]


def test_pages_cover_a_long_conversation_once_and_pass_over_a_torn_line(conversation):
    for number in range(300):
        conversation.add(Entry("dus", f"{number} " + "x" * 500))
        conversation.add(Entry("dus", ".", continues=True))
        if number == 150:
            with conversation.path.open("ab") as file:
                file.write(b'{"kind":"dus","te')
            assert conversation.after(0).end == conversation.size() - 17
    pages = [conversation.before(None, 140)]
    while pages[0].start:
        pages.insert(0, conversation.before(pages[0].start, 140))
    assert [len(page.entries) for page in pages] == [20, 140, 140]
    assert [entry for page in pages for entry in page.entries] == conversation.after(0).entries
