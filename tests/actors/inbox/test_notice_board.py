from types import SimpleNamespace

import msgspec
import pytest

from duscode.actors.inbox.notice_board import NoticeBoard
from duscode.protocol.inbox import notices as n
from duscode.protocol.inbox.cards import OPEN_CARDS, Answer, Choice, OpenCard
from duscode.protocol.turn import Turn

LESSON = n.Suggestion("k", "lesson", "Keep it?", (Choice("keep", "Keep"),), reply_to="lead")


@pytest.fixture
def turn():
    return Turn(SimpleNamespace(raw=lambda key: None, raw_under=lambda prefix: {}))


def test_a_notice_that_arrives_twice_is_posted_once_and_stays_seen(turn):
    notice = n.Notice("key", "reminder", "It could not be sent.")
    for message in (notice, n.Seen((n.id_of("key"), "gone")), notice):
        NoticeBoard(turn).handle(message)
    assert [posted.seen for posted in turn.scan(n.NOTICES, n.Posted)] == [True]
    assert [event.topic for event in turn.take().events] == ["notice.posted"]


def test_a_suggestion_is_no_card_and_its_first_valid_answer_reaches_its_actor_once(turn):
    answers = [Answer(LESSON.id, *given) for given in (["no"], ["keep", "1"], ["keep", "2"])]
    for message in (LESSON, *map(n.TakeUp, answers), LESSON):
        NoticeBoard(turn).handle(message)
    assert turn.scan(OPEN_CARDS, OpenCard) == []
    assert [offer.answer for offer in turn.scan(n.SUGGESTIONS, n.Offered)] == [answers[1]]
    commit = turn.take()
    assert commit.mail == [("lead", msgspec.json.encode(n.Taken(LESSON, answers[1])))]
    assert commit.timers == []


def test_past_the_limit_what_was_seen_goes_first_and_then_the_oldest(turn):
    for turn.now in range(n.MOST_KEPT + 2):
        NoticeBoard(turn).handle(n.Notice(str(turn.now), "kind", "text"))
        if turn.now == 7:
            NoticeBoard(turn).handle(n.Seen((n.id_of("7"),)))
    kept = {int(posted.notice.key) for posted in turn.scan(n.NOTICES, n.Posted)}
    assert set(range(n.MOST_KEPT + 2)) - kept == {0, 7}


@pytest.mark.parametrize("answers", [[], [Answer(LESSON.id, "keep")]])
def test_a_suggestion_that_lapses_goes_unless_it_was_answered(turn, answers):
    for message in (LESSON, *map(n.TakeUp, answers), n.Lapsed(LESSON.id)):
        NoticeBoard(turn).handle(message)
    assert [offer.answer for offer in turn.scan(n.SUGGESTIONS, n.Offered)] == answers
