import pytest

from duscode.actors.knowledge.briefing import briefing_for
from duscode.actors.knowledge.judgement import Moment
from duscode.protocol.settings import Settings

PARTS = {"memory": "memories", "lessons": "lessons", "judgement": "habits"}


@pytest.mark.parametrize("off", PARTS)
def test_each_setting_turns_off_its_part_alone_and_only_the_index_is_given(library, off):
    library.memories.save("port", "It is 5433", "The long story")
    library.lessons.keep("Close files")
    library.instructions.save("Use tabs", "project")
    told = briefing_for(library, Settings(**{off: False}), "worker", Moment("Add refunds"))
    assert [key for key, part in PARTS.items() if not getattr(told, part)] == [off]
    assert (told.instructions, "long story" in str(told)) == (["Use tabs"], False)
