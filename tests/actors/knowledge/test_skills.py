from pathlib import Path

import pytest

from duscode.actors.knowledge import picker
from duscode.actors.knowledge.briefing import briefing_for
from duscode.actors.knowledge.judgement import Moment
from duscode.actors.knowledge.picker import Situation
from duscode.actors.knowledge.skill_files import files_of, read_file_of
from duscode.actors.knowledge.skills import LONGEST_FIELD, Draft, with_skill
from duscode.protocol.errors import UsageError
from duscode.protocol.settings import Settings
from tests.support.shells import write

PLAIN = "---\ndescription: Use when: it is late\nread_only: true\n---\nSteps.\n"


def put(places, **skills):
    files = {f".duscode/skills/{name}/SKILL.md": text for name, text in skills.items()}
    write(Path(places.root), files)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        "\n\n" + PLAIN.replace("\n", " \n\n"),
        "---\ndescription: >\n  Use when:\n  it is late\nread-only: Yes\nhint: [a] [b]\n---\n",
        "---\ndescription: Use when: it\n  is late\nmetadata:\n  a: b\nreadOnly: true\n---\n",
        "<!-- Licence -->\n---\n  description:\tUse when: it is late\n  read only: 1\n...\n",
        "---\n# Ours\nDescription:\n\tUse when: it is late\nread_only: true # no edits\n---",
    ],
)
def test_a_skill_loads_however_it_was_saved(library, places, text):
    put(places, Late_Work=text)
    skill = library.skills.find("late-work")
    assert (skill.description, skill.read_only) == ("Use when: it is late", True)
    assert (skill.title, skill.category) == ("Late work", "custom")


def test_each_broken_skill_is_named_with_its_cause_and_the_rest_load(library, places, tmp_path):
    causes = {
        "bare": ("Steps.", "no `description`"),
        "open": ("---\ndescription: A\n", "never ends"),
        "list": ("---\ndescription: [a, b\n---\n", "never closes"),
        "flag": ("---\ndescription: A\nread_only: maybe\n---\n", "true or false"),
        "prose": ("---\nJust words\n---\n", "`key: value`"),
        "twin": ("---\nname: good\ndescription: A\n---\n", "another skill"),
    }
    put(places, good=PLAIN, **{name: text for name, (text, _) in causes.items()})
    write(tmp_path, {"outside/SKILL.md": PLAIN})
    Path(places.root, ".duscode/skills/link").symlink_to(tmp_path / "outside")

    assert [skill.name for skill in library.skills.all() if skill.source == "project"] == ["good"]
    for name, (_, cause) in (causes | {"link": ("", "out of the project")}).items():
        with pytest.raises(UsageError, match=f"{name}/SKILL.md: .*{cause}"):
            library.skills.find(name)


def test_project_overrides_user_overrides_built_in_and_nothing_is_replaced(library):
    skills, draft = library.skills, Draft("ship-it", "Ours: quick", "Go.")
    for reach in ("user", "project"):
        skills.create(draft, reach)
        assert skills.find("ship-it").source == reach
    with pytest.raises(UsageError, match="exists"):
        skills.create(draft)
    for source in ("user", "built-in"):
        skills.delete(skills.find("ship-it"))
        assert skills.find("ship-it").source == source
    with pytest.raises(UsageError, match="built in"):
        skills.delete(skills.find("ship-it"))


@pytest.mark.parametrize(
    "draft", [Draft("../x", "A", "Go"), Draft("x", "A" * 301, "Go"), Draft("x", "A", " ")]
)
def test_a_bad_draft_is_refused(library, places, draft):
    with pytest.raises(UsageError):
        library.skills.create(draft)
    assert not list(Path(places.root).iterdir())


def test_the_built_in_skills_load_and_the_reviews_only_read(library):
    skills = library.skills.all()
    assert (len(skills), library.skills.problems()) == (9, [])
    assert {s.name for s in skills if s.read_only} == {
        "accessibility-audit",
        "explain-this-codebase",
        "review-my-changes",
        "security-review",
    }
    assert all(s.specialist and len(s.description) <= LONGEST_FIELD for s in skills)


def test_only_a_skills_own_files_are_read(library, places):
    put(places, a=PLAIN)
    folder = library.skills.find("a").folder
    write(folder, {"more/b.md": "B", ".env": "C", "../../d.md": "D"})
    (folder / "link.md").symlink_to(folder / "../../d.md")
    assert (files_of(folder), read_file_of(folder, "./more/b.md")) == (["more/b.md"], "B")
    for name in ("../../d.md", "link.md", ".env"):
        with pytest.raises(UsageError, match="has no file"):
            read_file_of(folder, name)


def test_a_chosen_skill_rides_on_the_message(library):
    skill = library.skills.find("write-tests")
    assert library.skills.chosen_in(with_skill(skill, "for a.py")) == (skill, "for a.py")
    assert library.skills.chosen_in("/write-tests/a is gone") == (None, "/write-tests/a is gone")


@pytest.mark.parametrize(
    ("now", "first"),
    [
        (Situation(), "explain-this-codebase"),
        (Situation(True, True, True, True, True), "fix-failing-tests"),
        (Situation(uncommitted_changes=True), "review-my-changes"),
        (Situation(no_tests=True), "write-tests"),
        (Situation(web_app=True), "accessibility-audit"),
    ],
)
def test_three_to_five_skills_are_for_you(library, now, first):
    offers = picker.for_you(library.skills.all(), now)
    assert (offers[0].skill.name, 3 <= len(offers) <= 5) == (first, True)


def test_a_skill_file_loads_in_any_letter_case_and_can_be_read_on(library, places):
    write(Path(places.root), {".duscode/skills/late/skill.md": PLAIN, ".duscode/skills/a.md": ""})
    folder = library.skills.find("late").folder
    assert (files_of(folder), read_file_of(folder, "SKILL.md")) == ([], PLAIN)
    assert library.skills.chosen_in("/Late now")[1] == "now"
    assert "Make it NAME/SKILL.md" in library.skills.problems()[0]


@pytest.mark.parametrize("inside", [True, False])
def test_a_shelf_may_be_a_link_within_the_project(library, places, inside):
    root = Path(places.root)
    shared = (root if inside else root.parent) / ".claude/skills"
    write(shared, {"late/SKILL.md": PLAIN})
    (root / ".duscode").mkdir()
    (root / ".duscode/skills").symlink_to(shared)
    assert ("late" in [skill.name for skill in library.skills.all()]) is inside
    assert ("out of the project" in "".join(library.skills.problems())) is not inside


def test_dus_is_told_of_descriptions_only_and_not_of_a_skill_kept_for_the_owner(library, places):
    put(places, late=PLAIN, deploy=PLAIN.replace("read_only", "disable-model-invocation"))
    told = "\n".join(briefing_for(library, Settings(), "lead", Moment()).skills)
    assert ("it is late" in told, "Steps." in told, "deploy" in told) == (True, False, False)
    assert library.skills.chosen_in("/deploy")[0]


@pytest.mark.parametrize(("size", "loads"), [(1024 * 1024, True), (1024 * 1024 + 1, False)])
def test_a_skill_may_take_one_mebibyte(library, places, size, loads):
    put(places, big=PLAIN.ljust(size, "x"))
    assert ["1 MiB" in problem for problem in library.skills.problems()] == [True] * (not loads)
