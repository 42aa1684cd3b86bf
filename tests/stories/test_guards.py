"""The guards in a whole run, and `dus guard` on anyone's change."""

import shlex
import socket
import subprocess
import sys

from tests.support.made_up_secrets import github_token, noise, sendgrid_key
from tests.support.model_server import ModelServer, call
from tests.support.shells import SANDBOX_PROBLEM, needs_sandbox, write
from tests.support.story import row, statuses, track

PYTEST = {"test": "python -m pytest -q -p no:cacheprovider"}
TESTS = "def test_one():\n    assert 1 + 1 == 2\n\n\ndef test_two():\n    assert 2 + 2 == 4\n"
SKIPPED = "import pytest\n\n\n@pytest.mark.skip\n" + TESTS
MARKERS = "<<<<<<< ours\n1\n=======\n2\n>>>>>>> theirs\n"


def writing(story, name, path, content, fix="true"):
    (story.shared / name).write_text(content)
    command = f'if [ "$DUS_ROUND" = 0 ]; then cp {story.shared / name} {path}; else {fix}; fi'
    return track(name, command, files=[path])


def stored_anywhere(story, secret):
    files = (path for path in story.places.state.rglob("*") if path.is_file())
    return [path for path in files if secret.encode() in path.read_bytes()]


def test_a_skipped_test_asks_in_auto_mode_and_lands_unverified_if_allowed(story):
    story.commit({"test_sums.py": TESTS})
    story.settings(checks=PYTEST)
    report = story.run(writing(story, "a", "test_sums.py", SKIPPED), track("b"), expect=3).json
    assert statuses(report) == {"a": "needs_you", "b": "merged"}
    assert report["cards"][0]["recommended"] == "send_back"

    landed = row(story.answer("weakened_check", "allow"), "a")

    assert (landed["status"], landed["verified"]) == ("merged", False)
    assert landed["checks"][0]["tests_skipped"] == 1
    assert "test_one" in story.dus("report").out


def test_a_test_that_stops_running_for_a_reason_no_diff_shows_asks_too(story):
    gated = (
        "import pytest\nfrom flags import READY\n\n\n@pytest.mark.skipif(not READY, reason='')\n"
    )
    story.commit({"test_sums.py": gated + TESTS, "flags.py": "READY = True\n"})
    story.settings(checks=PYTEST)
    fix = "echo 'READY = 1' > flags.py"
    story.run(writing(story, "a", "flags.py", "READY = False\n", fix), expect=3)

    assert row(story.answer("weakened_check", "send_back"), "a")["verified"]


def test_a_secret_never_lands_without_a_yes_and_stays_out_of_the_history(story):
    story.settings(checks={"test": "true"})
    secret = sendgrid_key()
    leaking = writing(story, "a", "a.txt", f"key = '{secret}'\n", "cat a.txt; echo clean > a.txt")
    asked = story.run(leaking, expect=3)
    assert secret not in asked.out + asked.err

    report = story.answer("secret", "send_back")

    assert secret not in story.git("log", "-p", report["branch"])
    assert stored_anywhere(story, secret) == []
    assert "key = '[masked secret]'" in story.dus("log", "a").out


def test_a_key_of_the_owners_is_found_whatever_it_looks_like(story):
    key = f"plain-{noise(12).lower()}"
    story.run(writing(story, "a", "a.txt", f"{key}\n"), env={"SHOP_API_KEY": key}, expect=3)

    assert statuses(story.answer("secret", "allow")) == {"a": "merged"}


def test_a_key_that_the_settings_name_is_guarded_whatever_its_variable_is_called(story):
    key = noise(28, 7)
    story.settings(providers={"own": {"baseUrl": "http://127.0.0.1:9", "keyEnv": "LLM_AUTH"}})
    story.env["LLM_AUTH"] = key
    leaking = writing(story, "a", "a.txt", f"{key}\n") | {"builds": f"Use {key}"}

    assert [card["kind"] for card in story.run(leaking, expect=3).json["cards"]] == ["secret"]
    assert not stored_anywhere(story, key)
    write(story.root, {"notes.txt": key})
    story.dus("guard", expect=1)


def test_keys_reach_no_command_log_event_or_model(story):
    key, token = noise(30, 5), github_token()
    (story.shared / "leak").write_text(f"{key} {token}\n")
    halves = f"head -c 9 {story.shared}/leak; sleep 0.1; tail -c +10 {story.shared}/leak"

    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        return "Done." if request.step else call("run_command", command=f"env > a.txt; {halves}")

    with ModelServer(script) as server:
        story.settings(checks={"test": f"cat {story.shared}/leak"}, **server.settings())
        result = story.run(track("a", False, builds=f"Use {token}"), env={"SHOP_API_KEY": key})

    assert "SHOP_API_KEY" not in story.show(result.json, "a.txt")
    seen = result.out + result.err + str([each.body for each in server.requests])
    for secret in (key, token):
        assert secret not in seen + story.git("log", result.json["branch"])
        assert stored_anywhere(story, secret) == []


@needs_sandbox
def test_a_workers_command_stays_inside_its_copy(story):
    write(story.home, {".ssh/id_ed25519": "made up\n"})
    remote = story.folder / "remote.git"
    story.git("init", "-q", "--bare", remote)
    story.git("remote", "add", "origin", remote)
    story.commit({".gitignore": "node_modules\n"})
    write(story.root, {"node_modules/left/index.js": "as installed\n"})
    connect = (
        "import socket, sys; s = socket.socket(eval(sys.argv[1])); s.connect(eval(sys.argv[2]))"
    )
    reach = f"{shlex.quote(sys.executable)} -c '{connect}'"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        tries = {
            "write at home": f"touch {story.home}/x",
            "read the key": f"grep made {story.home}/.ssh/id_ed25519",
            "read the journal": f"test -r {story.places.journal}",
            "reach the listener": f'{reach} socket.AF_INET "{listener.getsockname()}"',
            "reach the bus": f"""{reach} socket.AF_UNIX "'{story.places.runtime}/bus'" """,
            "change a dependency": "echo changed > node_modules/left/index.js",
            "see another copy": "ls ../w-b/README.md",
            "move a branch": "git update-ref refs/heads/other HEAD",
            "push": "git push origin HEAD:refs/heads/main",
            "write in its copy": "touch .duscode/tmp/x",
        }
        script = "".join(f"({how}) >/dev/null 2>&1 && echo {what}\n" for what, how in tries.items())
        (story.shared / "tries").write_text(script)
        trying = track("a", f"{story.gate('a')}; sh {story.shared}/tries > a.txt")
        running = story.start(trying, track("b", f"{story.gate('b')}; echo > b.txt"))
        story.reached("b")
        story.open("a")
        story.event("track.merged", "a")
        story.open("b")
        report = running.result().json

    assert story.show(report, "a.txt") == "write in its copy"
    assert story.git("for-each-ref", cwd=remote) == ""


@needs_sandbox
def test_a_blocked_step_names_the_rule_and_joins_the_feedback_list(story):
    report = story.run(track("a", "touch /usr/x"), expect=3).json

    assert "limit of Duscode's sandbox" in row(report, "a")["reason"]
    (step,) = story.dus("feedback", "--json").json
    assert (step["track"], "sandbox.write" in step["text"]) == ("a", True)


def test_with_no_sandbox_a_models_code_runs_only_after_one_yes_for_the_project(story):
    broken = story.folder / "bin" / "bwrap"
    write(broken.parent, {"bwrap": "#!/bin/sh\necho no namespaces >&2; exit 1\n"})
    broken.chmod(0o755)
    story.env["PATH"] = f"{broken.parent}:{story.env['PATH']}"
    story.settings(sandbox=True)
    assert "no sandbox" in story.run(track("a")).err

    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=[])
        return "Done." if request.step else call("write_file", path="a.txt", content="x\n")

    with ModelServer(script) as server:
        story.settings(**server.settings())
        (card,) = story.run(track("a", False), expect=3).json["cards"]
        assert ("no namespaces" in card["question"], server.requests) == (True, [])
        if not SANDBOX_PROBLEM:
            broken.rename(aside := broken.with_name("aside"))
            assert "sandbox works now" in story.dus("continue").out
            assert story.dus("cards", "--json").json == []
            aside.rename(broken)
            story.run(track("a", False), expect=3)
        assert "no sandbox" in " ".join(story.answer("no_sandbox", "always")["notes"])
        story.run(track("a", False))


def test_what_an_agent_chose_is_installed_only_on_a_yes(story):
    def script(request):
        if request.role == "reviewer":
            return call("submit_review", findings=objections.pop() if objections else [])
        path, content = rounds[len(request.prompts) - 1]
        return "Done." if request.step else call("write_file", path=path, content=content)

    objections = [[{"severity": "major", "message": "More."}]] * 2
    rounds = [("requirements.txt", "left-pad\n"), ("a.txt", "a\n"), ("requirements.txt", "x\n")]

    setup = f"test ! -e requirements.txt || {story.note('installed', 'x')}"
    with ModelServer(script) as server:
        story.settings(checks={"test": "true"}, setup=setup, **server.settings())
        story.run(track("a", False, files=["requirements.txt", "a.txt"]), expect=3)
        assert story.notes("installed") == []
        # The yes holds for the round that leaves the manifest alone, and not for the one after.
        asked_again = row(story.answer("approval", "allow", expect=3), "a")
        assert asked_again["scorecard"]["rework_rounds"] == 2
        before = story.notes("installed")
        assert statuses(story.answer("approval", "allow")) == {"a": "merged"}
    assert story.notes("installed") == [*before, "x"]


def found(story, *flags, expect=1):
    findings = story.dus("guard", "--json", *flags, expect=expect).json["findings"]
    return sorted((each["rule"], each["path"]) for each in findings)


def test_guard_reads_uncommitted_work_staged_work_and_commits(story):
    base = story.commit({"test_sums.py": TESTS})
    write(story.root, {"doc.rst": "Title\n=======\n", "doc.md": "Heading\n=======\n"})
    assert found(story, expect=0) == []

    write(story.root, {"test_sums.py": SKIPPED, "new.txt": MARKERS})
    story.git("add", "new.txt")
    index = (story.root / ".git/index").read_bytes()
    both = [("conflict_marker", "new.txt"), ("weakened_check", "test_sums.py")]
    assert found(story) == both
    assert found(story, "--staged") == both[:1]
    assert (story.root / ".git/index").read_bytes() == index

    story.commit({})
    assert found(story, expect=0) == []
    assert found(story, "--head", "HEAD") == found(story, "--base", base) == both
    assert "names no commit" in story.dus("guard", "--base", "nowhere", expect=2).err


def test_guard_finds_a_secret_that_was_added_and_removed(story):
    story.git("switch", "-qc", "feature")
    story.commit({"a.txt": f"token = {github_token()}\n"})
    story.commit({"a.txt": "clean\n"})

    assert found(story, "--base", "main", "--head", "feature") == [("secret", "a.txt")]
    assert found(story, "--base", "main") == [("secret", "a.txt")]

    shallow = story.folder / "shallow"
    story.git("clone", "-q", "--depth=1", story.root.as_uri(), shallow)
    assert "--unshallow" in story.dus("guard", "--head", "HEAD", cwd=shallow, expect=2).err


def test_guard_works_as_a_pre_commit_hook(story):
    write(story.root, {".git/hooks/pre-commit": "#!/bin/sh\nexec dus guard --staged\n"})
    (story.root / ".git/hooks/pre-commit").chmod(0o755)
    story.commit({"a.txt": "fine\n"})
    write(story.root, {"a.txt": MARKERS})

    refused = subprocess.run(
        ["git", "commit", "-qam", "x"],
        cwd=story.root,
        env=story.env,
        capture_output=True,
        text=True,
    )
    assert (refused.returncode, "a.txt:1: conflict_marker" in refused.stderr) == (1, True)
