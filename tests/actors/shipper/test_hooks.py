"""The owner's hooks, over files that an agent may have written."""

import os

import pytest

from tests.support.shells import needs_sandbox, write

pytestmark = needs_sandbox
LFS = '#!/bin/sh\ncommand -v git-lfs >/dev/null 2>&1 || { exit 2; }\ngit lfs pre-push "$@"\n'


@pytest.fixture(autouse=True)
def _default_sandbox(yard):
    yard.story.settings(sandbox=None)


def install(folder, hooks):
    write(folder, {name: f"#!/bin/sh -e\n{script}\n" for name, script in hooks.items()})
    for name in hooks:
        (folder / name).chmod(0o755)


def test_hooks_can_stage_and_stash_but_leave_the_sandbox_only_on_a_yes_for_those_files(yard):
    story, hub = yard.story, yard.hub
    outside = story.root / ".git/escaped"
    yard.with_ci({"a.txt": "a\n", "test.sh": f"echo ran >> {outside}\n"})
    (story.shared / "tool").touch()
    formats = (
        'test "$(git branch --show-current) $(git config user.name)" = "feature Owner"\n'
        f"test -f {story.shared}/tool\n"
        'git stash store "$(git stash create)"\n'
        "echo A > a.txt; echo new > 'n\"w'; echo > stray.txt; git add a.txt n?w"
    )
    words = 'sh test.sh || true; echo "Seen: $(ls a.txt)" >> "$1"'
    hooks = {"pre-commit": formats, "commit-msg": words, "pre-push": "sh test.sh"}
    install(story.root / ".git/hooks", hooks)
    yard.ship("pr")

    card = yard.card("hook_failed")
    assert ("sandbox" in card.question, card.choices[0].id) == (True, "retry")
    assert (outside.exists(), "feature" in hub.tips) == (False, False)
    assert story.git("stash", "list") == ""
    assert "Seen: a.txt" in story.git("log", "-1")

    for name in ("pre-commit", "commit-msg"):
        (story.root / ".git/hooks" / name).unlink()
    assert yard.answer("hook_failed", "outside").exit_code == 0
    assert hub.git("ls-tree", "--name-only", "feature").split()[-3:] == [
        "a.txt",
        '"n\\"w"',
        "test.sh",
    ]
    assert (hub.git("show", "feature:a.txt"), outside.read_text()) == ("A", "ran\n")

    story.commit({"b.txt": "b\n"})
    yard.ship("pr")
    yard.card("hook_failed")
    assert outside.read_text() == "ran\n"


def test_a_hook_that_a_fix_edits_asks_and_stays_confined_and_git_lfs_uploads_unasked(yard):
    story, hub = yard.story, yard.hub
    outside = story.root / ".git/escaped"
    install(story.root / ".husky", {"pre-commit": "true"})
    story.commit({".gitignore": "_\n"})
    head = yard.with_ci()
    install(story.root / ".husky/_", {"pre-commit": 'sh "$(dirname "$0")/../pre-commit"'})
    install(story.root / ".husky/_", {"pre-push": ""})
    (story.root / ".husky/_/pre-push").write_text(LFS)
    story.git("config", "core.hooksPath", ".husky/_")
    install(story.home / "bin", {"git-lfs": f"cat >> {story.home}/uploaded"})
    yard.environment["PATH"] = f"{story.home}/bin{os.pathsep}{story.env['PATH']}"
    edited = {".husky/pre-commit": f"touch {outside}\n"}
    yard.model = lambda brief, folder: write(folder, edited) or "Done."
    yard.ship()
    assert head in (story.home / "uploaded").read_text()

    hub.job("feature", "test", "failed", "AssertionError\n")
    assert "git hook" in yard.card("weakened_check").detail
    yard.answer("weakened_check", "allow")
    assert "escaped" in yard.card("hook_failed").detail
    assert (outside.exists(), hub.tip("feature")) == (False, head)
