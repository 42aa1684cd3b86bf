"""Workers' and checks' copies: what they hold, what they never carry over, and what is kept."""

import json
import shutil
from pathlib import Path

import pytest

from duscode.actors.drivers.copies.pool import clean_copy
from tests.support.shells import Site, needs_sandbox, write
from tests.support.story import Story, by_round, row, statuses, track

PASSES = {"test": "true"}


def test_tests_find_a_submodule_packages_and_an_included_file_that_is_never_committed(story):
    library = story.folder / "library"
    write(library, {"library.txt": "shelved\n"})
    for words in (("init", "-q"), ("add", "."), ("commit", "-qm", "Start")):
        story.git(*words, cwd=library)
    story.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", library, "vendor/lib")
    ignored = {".env": "COLOUR=blue\n", "node_modules/pad/index.js": "", "notes.private": ""}
    lists = {".gitignore": ".env\nnode_modules/\n*.private\n", ".worktreeinclude": ".env\n"}
    story.commit(ignored | lists)
    needs = (
        "grep -q shelved vendor/lib/library.txt && grep -q blue .env"
        " && test -e node_modules/pad/index.js && test ! -e notes.private"
    )
    story.settings(checks={"test": needs})
    config = (story.root / ".git/config").read_bytes()

    unignoring = track("b", f"{needs} && echo '*.log' > .gitignore", files=["**"], waits_for=["a"])
    after = track("c", f"{needs} && echo > c.txt", waits_for=["b"])
    report = story.run(track("a", f"{needs} && echo > a.txt"), unignoring, after).json

    assert [each["verified"] for each in report["tracks"]] == [True] * 3
    assert story.git("diff", "--name-only", "main", report["branch"]).split() == [
        ".gitignore",
        "a.txt",
        "c.txt",
    ]
    assert story.git("log", "--all", "--format=%h", "--", ".env", "node_modules") == ""
    assert (story.root / ".git/config").read_bytes() == config


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="git-lfs is not installed")
def test_large_files_are_whole_in_copies_and_pointers_in_commits(story):
    story.git("lfs", "install", "--skip-repo")
    story.git("lfs", "track", "*.bin")
    story.commit({"old.bin": "old content\n"})
    shutil.rmtree(story.root / ".git/hooks")
    write(story.root, {".git/hooks/pre-commit": "The owner's own\n"})
    story.settings(checks={"test": "! grep -L 'old content' *.bin | grep ."})

    def settings():
        files = (story.root / ".git/config", *(story.root / ".git/hooks").iterdir())
        return {path.name: path.read_bytes() for path in files}

    before = settings()
    making = track("a", "{ cat old.bin; echo more; } > new.bin", files=["new.bin"])
    report = story.run(making, track("b")).json

    assert settings() == before
    assert story.show(report, "new.bin").startswith("version https://git-lfs")
    assert Path(report["folder"], "new.bin").read_text() == "old content\nmore\n"


LEFT_BY_A_CHECK = (
    "new",
    "ignored",
    ".duscode/tmp/kept",
    "node_modules/kept",
    "folder/.git/kept",
    "$TMPDIR/kept",
    "$XDG_CACHE_HOME/kept",
    "$XDG_STATE_HOME/kept",
)


def test_a_pooled_copy_has_the_line_ends_that_its_own_trees_attributes_give(story):
    plain = story.commit({"data/run.sh": "true\n"})
    crlf = story.commit({"data/.gitattributes": "*.sh text eol=crlf\n"})
    for commit, content in ((plain, b"true\n"), (crlf, b"true\r\n"), (plain, b"true\n")):
        with clean_copy(story.places, commit) as copy:
            assert (copy.path / "data/run.sh").read_bytes() == content
            assert (copy.path / "data/.gitattributes").exists() == (commit == crlf)


@needs_sandbox
def test_a_pooled_copy_carries_nothing_from_one_check_into_the_next(story):
    story.commit({".gitignore": "ignored\n", "folder/tracked": "as committed\n"})
    names = " ".join(LEFT_BY_A_CHECK)
    check = (
        f"for f in {names}; do test -e $f && {story.note('carried', '$f')};"
        " mkdir -p $(dirname $f); touch $f; done;"
        f" {story.note('seen', '$(cat folder/tracked) in $PWD')};"
        " cp -p folder/tracked was; echo as rewritten > folder/tracked; touch -r was folder/tracked"
    )
    story.git("config", "core.ignoreStat", "true")
    story.settings(checks={"test": check}, checkSlots=1)
    story.run(track("a"), track("b"))

    assert story.notes("carried") == []
    assert len(story.notes("seen")) == 4
    assert len(set(story.notes("seen"))) == 1


def test_a_failing_set_up_starts_no_worker_until_it_is_mended(story):
    story.settings(setup=f"cat {story.shared}/packages", checks=PASSES)
    tracks = (track(n, f"{story.note('started', n)}; echo > {n}.txt") for n in "ab")
    (card,) = story.run(*tracks, expect=3).json["cards"]

    assert "No worker can start: the set-up" in card["question"]
    assert "No such file" in card["detail"]
    assert story.notes("started") == []
    (story.shared / "packages").touch()
    report = story.answer("setup_failed", "retry")
    assert [each["verified"] for each in report["tracks"]] == [True, True]
    assert report["known_failures"] == []


def test_a_nested_repository_goes_back_and_never_lands_as_an_empty_link(story):
    story.settings(checks=PASSES)
    nesting = "git init -q part; echo work > part/file; cd part; git add .; git commit -qm Start"
    report = story.run(track("a", by_round(nesting, "rm -rf part/.git"), files=["part"])).json

    assert "nested repository: part/" in row(report, "a")["scorecard"]["problems"][0]["summary"]
    assert story.show(report, "part/file") == "work"


def test_a_lost_git_pointer_commits_nothing_in_the_owners_checkout(story):
    story.settings(checks=PASSES, sandbox=False, worktrees={"root": ".worktrees"})
    write(story.root, {"README.md": "The owner's edit\n"})
    report = story.run(track("a", "rm .git; git commit -am Stray; echo a > a.txt")).json

    assert story.git("diff", "--name-only", "main", report["branch"]) == "a.txt"
    assert story.git("rev-parse", "main") == report["base"]
    assert story.git("status", "--porcelain") == "M README.md"


def test_a_session_checked_out_elsewhere_lands_nothing_over_the_owners_file(story):
    story.settings(checks=PASSES)
    running = story.start(track("a", f"{story.gate('a')}; echo a > a.txt"))
    story.reached("a")
    story.event("base.passed")
    board = story.dus("status", "--json").json
    story.git("switch", "-q", "--detach", cwd=board["folder"])
    story.git("switch", "-q", board["branch"])
    write(story.root, {"a.txt": "mine\n"})
    story.open("a")

    report = running.result(expect=3).json
    assert row(report, "a")["commit"] is None
    assert story.git("rev-parse", report["branch"]) == report["base"]
    assert "a.txt" in report["cards"][0]["question"]
    (story.root / "a.txt").unlink()
    assert statuses(story.answer("in_the_way", "retry")) == {"a": "merged"}
    assert story.git("status", "--porcelain") == ""


def test_sixteen_copies_are_made_at_once_in_a_project_with_an_awkward_path(tmp_path):
    with Story(tmp_path / ("deep " * 24).strip(), "My Prój (v2)") as story:
        story.settings(checks={"test": "test -e README.md"}, workers={"maxConcurrent": 16})
        config = (story.root / ".git/config").read_bytes()
        names = [f"t{number}" for number in range(16)]
        tracks = (track(name, f"{story.gate(name)}; echo > {name}.txt") for name in names)
        running = story.start(*tracks, env={"GIT_DIR": str(story.root / ".git")})
        for step in (story.reached, story.open):
            for name in names:
                step(name)

        assert len(story.merges(running.result().json)) == 16
        assert not [event.text for event in story.events() if "restart" in event.topic]
        assert (story.root / ".git/config").read_bytes() == config


def test_a_copy_that_holds_work_outlives_its_track_and_a_restart(story):
    story.settings(checks={"test": "test ! -e c.txt"})
    running = story.start(track("a", f"{story.gate('a')}; echo > a.txt"), track("b"), track("c"))
    story.event("track.ready", "b")
    edited = Path(row(story.dus("status", "--json").json, "b")["folder"])
    write(edited, {"thought.txt": "The owner's\n"})
    story.open("a")
    dropped = Path(row(running.result(expect=3).json, "c")["folder"])
    write(dropped, {"README.md": "Edited\n", "untracked.txt": "New\n"})
    story.dus("down")
    story.answer("track_failed", "drop", expect=1)

    assert str(edited) in story.event("copy.kept").text
    assert (edited / "thought.txt").exists()
    assert story.git("show", "duscode/w-c:c.txt") == "c"
    assert story.git("status", "--porcelain", cwd=dropped) == "M README.md\n?? untracked.txt"


def test_scorecards_are_recorded_where_git_does_not_see_them(story):
    story.settings(checks={"test": "! grep -s bad b.txt"})
    report = story.run(track("a"), track("b", by_round("echo bad > b.txt", "echo > b.txt"))).json

    lines = (story.root / ".duscode/lead/scorecards.jsonl").read_text().splitlines()
    cards = [json.loads(line) for line in lines]
    assert [(c["run"], c["track"], c["rework_rounds"]) for c in cards] == [
        (report["run"], "a", 0),
        (report["run"], "b", 1),
    ]
    assert cards[1]["problems"][0]["found_by"] == "checks"
    assert story.git("status", "--porcelain", "--untracked-files=all") == ""


def test_a_submodule_that_is_no_longer_checked_out_leaves_no_files_in_a_copy(tmp_path):
    site = Site(tmp_path, {".gitmodules": ""})
    site.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    site.git("commit", "-qm", "Add a submodule")
    commit = site.git("rev-parse", "HEAD").strip()
    with clean_copy(site.places, commit) as copy:
        write(copy.path, {"lib/stale.txt": "from another commit"})
    with clean_copy(site.places, commit) as again:
        assert (again.path, list((again.path / "lib").iterdir())) == (copy.path, [])


def test_a_sparse_checkout_that_hides_the_projects_settings_is_refused(story):
    story.commit({".duscode/config.json": "{}", "src/a.txt": ""})
    story.git("sparse-checkout", "set", "src")
    writes = (["config", "set", "mode", "ask", "--project"], ["lessons", "add", "Test first"])
    for words in (["run", "--plan", story.plan(track("a"))], *writes):
        assert "git sparse-checkout add .duscode" in story.dus(*words, expect=2).err
    story.dus("status")
    story.dus("stop")


def test_doctor_explains_what_was_detected_and_what_copies_will_lack(story):
    files = {"Makefile": "test:\n\ttrue\n", ".gitignore": ".env\n", ".env": "COLOUR=blue\n"}
    story.commit(files | {".gitmodules": '[submodule "lib"]\npath = lib\nurl = ../lib\n'})
    story.git("update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},lib")
    story.git("commit", "-qm", "Add a submodule")
    story.git("branch", "develop")
    story.git("branch", "-m", "release")

    story.settings(engine=None)
    found = {each["name"]: each for each in story.dus("doctor", "--json").json}

    assert "test: make test" in found["checks"]["details"]
    assert any("Makefile" in detail for detail in found["checks"]["details"])
    assert found["default branch"]["status"] == found["copies"]["status"] == "warning"
    details = "\n".join(found["copies"]["details"])
    assert "git submodule update --init" in details
    assert ".env is not copied" in details

    story.commit({"requirements.txt": "pytest\n", "test_a.py": "def test_a(): pass\n"})
    assert "the detected set-up" in story.dus("config", "set", "checks.test", "pytest").err
    assert "dus config set setup" in story.dus("doctor").out
