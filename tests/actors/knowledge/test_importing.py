from pathlib import Path

from duscode.actors.knowledge.importing import Importer
from tests.support.shells import write

SKILL = "---\nname: deploy\ndescription: Deploy: carefully\n---\nRun it.\n"
PROJECT = {
    ".claude/skills/deploy/SKILL.md": SKILL,
    ".claude/skills/deploy/scripts/go.sh": "go",
    ".claude/skills/broken/SKILL.md": "No front matter.",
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
    importer = Importer(library, root, home)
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
    assert ("no `description`" in broken, "out of the project" in link) == (True, True)
    assert library.instructions.all() == []
