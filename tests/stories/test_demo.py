"""`dus demo`, from the checkout and installed outside it."""

import os
import subprocess
import sys
import sysconfig
from pathlib import Path

import pytest

from tests.support.model_server import ModelServer
from tests.support.story import row, until

CHECKOUT = Path(__file__).parents[2]


def play(story, **keys):
    result = story.dus("demo", story.folder / "sample", "--json", cwd=story.home, **keys)
    assert [each["verified"] for each in result.json["tracks"]] == [True] * 3
    until(lambda: not story.processes())
    return result


def test_it_needs_no_key_or_identity_uses_none_and_shows_a_failed_check_going_back(story):
    (story.home / ".gitconfig").unlink()
    with ModelServer(lambda _: "No call should come.") as server:
        story.settings(**server.settings())
        result = play(story, env=server.environment("anthropic"))

    assert server.requests == []
    assert "plain commands, not models" in result.err
    assert "overdue goes back to its worker: the check `test` failed" in result.err
    assert row(result.json, "overdue")["scorecard"]["rework_rounds"] == 1


def test_it_leaves_a_folder_with_files_alone(story):
    assert "is not empty" in story.dus("demo", story.root, expect=2).err


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_installed_outside_the_checkout(story, source):
    def run(*command):
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr

    venv, wanted = story.folder / "venv", f"git+{CHECKOUT.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    if source == "wheel":  # By way of the sdist, which must therefore be whole too.
        run(sys.executable, "-m", "build", "--no-isolation", "-o", story.folder / "dist", CHECKOUT)
        (wanted,) = (story.folder / "dist").glob("*.whl")
    # The libraries are borrowed from this environment, but not its link to the checkout.
    (packages,) = venv.glob("lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib") + os.linesep)
    flags = ["--no-deps", "--no-build-isolation", "--no-index", "--ignore-installed"]
    run(venv / "bin/python", "-m", "pip", "install", *flags, wanted)
    run(venv / "bin/python", "-c", f"import duscode.cli as c; assert {str(venv)!r} in c.__file__")

    story.program = str(venv / "bin/dus")
    play(story, env={"PATH": os.defpath + os.pathsep + os.environ["PATH"]})
