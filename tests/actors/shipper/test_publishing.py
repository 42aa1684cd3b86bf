"""From a checkout to a pull request: guards, hooks, signing, and a host that says no."""

import os

from duscode.actors.drivers.inspection import Inspector
from duscode.actors.shipper.clerk import hooks
from tests.support.made_up_secrets import github_token
from tests.support.shells import write

SECRET = github_token()


def hook(yard, name, script):
    write(yard.story.root, {f".git/hooks/{name}": f"#!/bin/sh\n{script}\n"})
    (yard.story.root / ".git/hooks" / name).chmod(0o755)


def test_the_proof_stands_above_the_template_and_leaves_others_words_alone(yard, monkeypatch):
    story, hub, loads = yard.story, yard.hub, []
    monkeypatch.setattr(Inspector, "_scan", lambda _, text: loads.append(text) or ())
    (story.root / ".github").mkdir()
    (story.root / ".github/PULL_REQUEST_TEMPLATE").write_text("## Checklist\r\n\r\n", "utf-16")
    story.commit({"pull_request_template.md": "GitHub prefers the other.\n"})
    head = yard.with_ci()
    write(story.root, {"mine.txt": "mine\n"})
    report = yard.ship("pr", draft=True)

    pull = hub.all_pulls[1]
    assert (report.exit_code, pull.draft, hub.tip("feature")) == (0, True, head)
    assert pull.body.startswith("## Proof of Work\n\n**Verified.**")
    assert f"git switch --detach {head}\ncheck\n" in pull.body
    assert pull.body.endswith("## Checklist")
    assert "mine.txt" in yard.journal
    assert not loads  # The scanner takes seconds to load, and a commit's id is no reason to.

    pull.body += "\n- [x] Read by hand"
    yard.ship("pr", others="ask", message="Add mine\n\nSo that it is there.")
    assert yard.answer("other_changes", "commit").exit_code == 0
    assert hub.git("log", "-1", "--format=%s", "--name-only", "feature") == "Add mine\n\nmine.txt"
    assert (story.git("status", "--porcelain"), hub.pulls()) == ("", {1: "open"})
    assert pull.body.count("Proof of Work") == 1
    assert hub.tip("feature") in pull.body
    assert pull.body.endswith("## Checklist\n- [x] Read by hand")


def test_a_secret_anywhere_in_the_history_markers_and_a_skipped_test_stop_the_push(yard):
    story, hub = yard.story, yard.hub
    story.commit({"test_a.py": "def test_a():\n    assert 1 == 1\n"})
    yard.with_ci({"config.py": f'TOKEN = "{SECRET}"\n'})
    head = story.commit({"config.py": "TOKEN = None\n"}, "Take it out, @everyone")
    yard.ship("pr")
    assert "stays in the history" in yard.card("secret").detail
    assert yard.answer("secret", "send_back").exit_code == 1

    write(story.root, {"a.txt": "<<<<<<< a\n1\n=======\n2\n>>>>>>> b\n"})
    yard.ship("pr", others="commit")
    assert [choice.id for choice in yard.card("conflict_marker").choices] == ["send_back"]
    assert (story.git("rev-parse", "HEAD"), "feature" in hub.tips) == (head, False)

    skipped = "import pytest\n\n\n@pytest.mark.skip\ndef test_a():\n    assert 1 == 1\n"
    story.commit({"a.txt": "1\n", "test_a.py": skipped})
    yard.ship("pr", message=f"Use {SECRET}")
    yard.answer("secret", "allow")
    assert "feature" not in hub.tips
    yard.answer("weakened_check", "allow")
    pull = hub.all_pulls[1]
    assert "**Not verified:** the owner allowed a weakened check in test_a.py" in pull.body
    assert SECRET not in pull.title + pull.body
    assert "@everyone" not in pull.body

    hub.merge(1)
    story.commit({"b.txt": "b\n"})
    yard.ship("pr")
    assert "**Verified.**" in hub.all_pulls[2].body


def test_a_slow_hook_has_its_last_line_shown_while_it_runs(yard, monkeypatch):
    os.mkfifo(lock := yard.story.shared / "lock")
    held = os.open(lock, os.O_RDWR)

    def announce(text):
        if text.startswith("Your pre-commit hook has run") and text.endswith("Waiting for a lock"):
            os.write(held, b"3\n")

    monkeypatch.setattr(hooks, "FIRST_NEWS_SECONDS", 0.01)
    yard.announce = announce
    yard.story.settings(checkTimeoutSeconds=60)
    yard.branch({"a.txt": "a\n"})
    hook(yard, "pre-commit", f"echo Waiting for a lock; read code < {lock}; exit $code")
    yard.ship("pr")
    os.close(held)
    assert "exit 3" in yard.card("hook_failed").question


def test_a_hook_that_fails_hangs_or_rewrites_is_shown_and_never_skipped(yard):
    story, hub = yard.story, yard.hub
    story.settings(checkTimeoutSeconds=60)
    yard.with_ci()
    story.commit({"b.txt": "b\n"})
    hook(yard, "pre-commit", 'git diff --cached --name-only; echo "[$FORGE_TOKEN]"; exit 3')
    yard.ship("pr")
    assert yard.card("hook_failed").detail.split() == ["a.txt", "b.txt", "[]"]

    story.settings(checkTimeoutSeconds=1)
    hook(yard, "pre-commit", "exec sleep 1000")
    yard.answer("hook_failed", "retry")
    assert "did not end" in yard.card("hook_failed").question

    story.settings(checkTimeoutSeconds=60)
    hook(yard, "pre-commit", "grep -q A a.txt || { echo A > a.txt; echo Reformatted; exit 1; }")
    hook(yard, "pre-push", f"cat > {story.shared}/sent; test -e {story.shared}/yes")
    yard.answer("hook_failed", "retry")
    assert "pre-push" in yard.card("hook_failed").question
    assert "feature" not in hub.tips

    (story.shared / "yes").touch()
    assert yard.answer("hook_failed", "retry").exit_code == 0
    assert (hub.git("show", "feature:a.txt"), "Reformatted" in yard.journal) == ("A", True)
    assert hub.tip("feature") in (story.shared / "sent").read_text()


def test_dus_commits_are_worded_and_signed_by_the_repositorys_rules_and_the_owners_stay(yard):
    story, hub = yard.story, yard.hub
    owners = yard.with_ci()
    signer = story.shared / "sign"
    signature = "-----BEGIN PGP SIGNATURE-----\\nmade up\\n-----END PGP SIGNATURE-----\\n"
    created = "printf '\\n[GNUPG:] SIG_CREATED \\n' >&2"
    signer.write_text(f"#!/bin/sh\ncat >/dev/null; {created}; printf -- '{signature}'")
    signer.chmod(0o755)
    story.git("config", "gpg.program", signer)
    story.git("config", "commit.gpgSign", "true")
    hook(yard, "commit-msg", 'grep -q "^APP-[0-9]" "$1" || { echo Name a ticket; exit 1; }')
    write(story.root, {"b.txt": "b\n"})
    yard.ship("pr", others="commit")
    assert "Name a ticket" in yard.card("hook_failed").detail

    assert yard.answer("hook_failed", "retry", "APP-7 Add b").exit_code == 0
    commit = hub.git("cat-file", "commit", "feature")
    assert all(part in commit for part in ("gpgsig", f"parent {owners}", "\n\nAPP-7 Add b"))
    assert story.git("rev-parse", "HEAD") == hub.tip("feature")
    assert story.git("status", "--porcelain") == ""

    pushed = hub.tip("feature")
    hook(yard, "commit-msg", 'grep -qE "^(feat|fix|chore): " "$1"')
    yard.model = lambda brief, folder: write(folder, {"a.txt": "mended\n"}) or "Mended."
    yard.ship()
    hub.job("feature", "test", "failed", "AssertionError\n")
    (fix,) = yard.wait(15).tracks
    made = hub.git("rev-list", f"{pushed}..feature").split()
    assert (len(made), made[0], yard.report.head) == (2, fix.commit, fix.commit)
    assert all("gpgsig" in hub.git("cat-file", "commit", commit) for commit in made)
    assert hub.git("log", "-1", "--format=%s", made[1]) == "fix: fix what fails in CI"


def test_a_lost_login_a_host_that_is_down_and_a_rejected_push_each_ask_and_lose_nothing(yard):
    story, hub = yard.story, yard.hub
    head = yard.with_ci()
    hub.expired = True
    assert yard.ship().exit_code == 3
    assert "FORGE_TOKEN" in yard.card("host_login").question

    hub.expired, hub.rejects_pushes = False, True
    yard.answer("host_login", "retry")
    assert "may not push" in yard.card("push_rejected").detail
    hub.rejects_pushes = False
    yard.answer("push_rejected", "retry")

    hub.down()
    yard.card("host_down")
    hub.up()
    hub.rate_limit(400)
    assert yard.wait(320).cards == []
    yard.wait(120)
    assert yard.report.shipping.doing == "waiting for CI"

    story.git("commit", "-q", "--amend", "-m", "Rewritten")
    yard.ship()
    assert "never forces" in yard.card("push_rejected").question
    assert (hub.tip("feature"), hub.pulls()) == (head, {1: "open"})


def test_neither_the_default_branch_nor_a_protected_one_is_pushed(yard):
    before = yard.hub.tip()
    yard.story.commit({"a.txt": "a\n"})

    assert "never pushes" in yard.ship().shipping.doing
    assert (yard.hub.tip(), yard.report.exit_code) == (before, 1)

    yard.story.git("push", "-q", "origin", f"{before}:refs/heads/develop")
    yard.hub.protect()  # The owner is an admin, whose push the host would take.
    yard.hub.ruled.add("develop")
    yard.branch({"b.txt": "b\n"}, "develop")
    yard.ship()
    assert "bypasses no rule" in yard.card("push_rejected").question
    assert yard.hub.tip("develop") == before


def test_a_service_that_the_checks_need_is_offered_before_their_failure_counts(yard):
    yard.story.settings(sandbox={})
    yard.with_ci({"a.txt": "needs 5432\n"})
    yard.ship("pr")
    assert "port 5432" in yard.card("service").question

    assert yard.answer("service", "allow").exit_code == 0
    assert "**Verified.**" in yard.hub.all_pulls[1].body


def test_odd_names_of_a_branch_and_of_files_stay_what_they_are(yard):
    story, hub, branch = yard.story, yard.hub, "fix/+ü#1%41'a"
    names = ["-n", "a b*", 'q"\n', os.fsdecode(b"caf\xe9")]
    story.commit({"pull_request_template.md": "Long. " * 20_000})
    story.git("push", "-q", "origin", "main")
    story.git("switch", "-qc", branch)
    (story.root / "pull_request_template.md").unlink()
    for name in names:
        (story.root / name).write_bytes(b"\0\xff")
    assert yard.ship("pr", others="commit").exit_code == 0

    pull = hub.all_pulls[1]
    assert (pull.branch, "**Verified.**" in pull.body) == (branch, True)
    assert pull.title == hub.git("log", "-1", "--format=%s", hub.tip(branch))
    assert pull.title == "Add 4 files; remove pull_request_template.md"
    assert {*names} <= yard.git.files(hub.tip(branch)).keys()
