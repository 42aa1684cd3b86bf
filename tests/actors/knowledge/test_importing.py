from pathlib import Path

from duscode.actors.knowledge.importing import Importer
from tests.support.shells import write

SKILL = "---\nname: deploy\ndescription: Deploy: carefully\n---\nRun it.\n"
PROJECT = {
    ".claude/skills/deploy/SKILL.md": SKILL,
    ".claude/skills/deploy/scripts/go.sh": "go",
    ".claude/skills/broken/SKILL.md": "---\nname: broken",
    ".claude/commands/db/reset.md": "Reset the database.",
    ".claude/rules/api.md": "---\npaths:\n  - 'api/**'\n---\nValidate.",
    ".agents/skills/deploy/SKILL.md": SKILL.replace("Run", "Skip"),
    ".cursor/rules/web.mdc": "---\ndescription:\nglobs: *.{ts,tsx}, ui/**\n---\nNo any.",
    ".cursor/rules/all.mdc": "---\nglobs: *.py\nalwaysApply: true\n---\nBe brief.",
    ".cursor/rules/release.mdc": "---\ndescription: Releasing\nalwaysApply: false\n---\nTag.",
    ".github/copilot-instructions.md": "Use tabs.",
    ".github/instructions/go.instructions.md": "---\napplyTo: '**/*.go'\n---\nWrap errors.",
}
HOME = {".claude/CLAUDE.md": "@more.md\n", ".claude/more.md": "Be kind.", ".codex/AGENTS.md": "Hi."}


def test_each_tools_files_come_in_and_none_replaces_another(library, places, tmp_path):
    root, home = Path(places.root), tmp_path / "home"
    write(root, PROJECT)
    write(home, HOME)
    (root / ".cursorrules").symlink_to(home / ".claude/more.md")
    importer = Importer(library, root, {"HOME": str(home)})
    found = list(importer.find())
    assert not (root / ".duscode").exists()

    assert [each.tool for each in found if not importer.bring(each)] == ["Codex"]
    assert not any(map(importer.bring, found))
    assert (root / ".duscode/skills/deploy/SKILL.md").read_text() == SKILL
    assert (root / ".duscode/skills/deploy/scripts/go.sh").read_text() == "go"
    skills = {s.name for s in library.skills.all() if s.source == "project"}
    assert skills == {"deploy", "db-reset", "release"}
    assert {r.name: (r.source, r.paths, r.body) for r in library.rules.all()} == {
        "api": ("project", ("api/**",), "Validate."),
        "web": ("project", ("*.{ts,tsx}", "ui/**"), "No any."),
        "all": ("project", (), "Be brief."),
        "copilot-instructions": ("project", (), "Use tabs."),
        "go": ("project", ("**/*.go",), "Wrap errors."),
        "claude-code-instructions": ("user", (), "Be kind."),
        "codex-instructions": ("user", (), "Hi."),
    }
    broken, link = importer.problems
    assert ("never ends" in broken, "out of the project" in link) == (True, True)
    assert library.instructions.all() == []


def test_files_are_found_where_their_tools_look_and_as_those_read_them(library, places, tmp_path):
    root, moved = Path(places.root), tmp_path / "elsewhere"
    write(moved, {"AGENTS.md": "Old.", "AGENTS.override.md": "@a.md\n@a.md", "a.md": "New."})
    by_hand = "---\ndisable-model-invocation: true\n---\nRelease it."
    files = {".agents/skills/tidy/skill.md": "# Tidy up", ".claude/commands/release.md": by_hand}
    write(root, files | {".cursor/rules/a.mdc": "---\nglobs: **/*.js # Optional\n---\nNo var."})
    write(root, {".env": "private"})
    (root / ".cursorrules").symlink_to(".env")
    importer = Importer(library, root, {"HOME": str(tmp_path), "CODEX_HOME": str(moved)})
    for found in importer.find():
        importer.bring(found)

    assert library.skills.find("tidy").description == "Tidy up"
    assert library.skills.find("release").only_when_chosen
    assert {rule.body: rule.paths for rule in library.rules.all()} == {
        "No var.": ("**/*.js",),
        "New.\n@a.md": (),
    }
    assert ["not Markdown" in problem for problem in importer.problems] == [True]


def test_gemini_and_copilot_are_read_as_their_manuals_say(library, places, tmp_path):
    root = Path(places.root)
    project = {
        ".gemini/skills/deploy/SKILL.md": SKILL,
        ".gemini/commands/git/fix.toml": 'description = "Fixes"\nprompt = "Fix {{args}}."',
        ".gemini/commands/broken.toml": "prompt =",
        ".github/instructions/seldom.instructions.md": "Only when asked.",
    }
    write(root, project)
    own = {
        "copilot/copilot-instructions.md": "Be brief.",
        "copilot/instructions/go.instructions.md": "---\napplyTo: '*.go'\n---\nWrap.",
        "gemini/.gemini/GEMINI.md": "Be kind.",
    }
    write(tmp_path, own)
    moved = {"COPILOT_HOME": f"{tmp_path}/copilot", "GEMINI_CLI_HOME": f"{tmp_path}/gemini"}
    importer = Importer(library, root, {"HOME": str(tmp_path), **moved})
    found = {each.name: each for each in importer.find()}

    assert {name for name in found if found[name].kind == "skill"} == {
        "deploy",
        "git-fix",
        "seldom",
    }
    assert found["git-fix"].text.endswith("description: Fixes\n---\n\nFix $ARGUMENTS.\n")
    rules = {name for name in found if (found[name].kind, found[name].source) == ("rule", "user")}
    assert rules == {"copilot-instructions", "go", "gemini-instructions"}
    assert ["broken.toml: it cannot be parsed" in each for each in importer.problems] == [True]
