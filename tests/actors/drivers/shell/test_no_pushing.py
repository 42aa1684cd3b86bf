import subprocess

import pytest

from duscode.actors.drivers.shell import no_pushing


@pytest.mark.parametrize("key", ["url", "pushurl"])
def test_a_script_cannot_push_to_the_projects_remote_but_can_to_its_own(tmp_path, key):
    env = {"HOME": str(tmp_path), "PATH": "/usr/bin:/bin", "EMAIL": "a@example.com"}
    env |= {"GIT_CONFIG_COUNT": "1", "GIT_CONFIG_KEY_0": "user.name", "GIT_CONFIG_VALUE_0": "A"}

    def run(script):
        command = ["sh", "-ec", script]
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    run(
        "for r in one two own; do git init -q --bare $r.git; done; git init -q -b main p; cd p;"
        f"git remote add origin {tmp_path}/one.git; git config remote.origin.{key} $PWD/../two.git"
    )
    env |= no_pushing.variables(str(tmp_path / "p/.git"), env)

    assert not run("cd p; git commit -qm A --allow-empty; git push ../own.git main").returncode
    assert not run("cd p; git fetch origin").returncode
    (said,) = run("cd p; git push --force origin main").stderr.splitlines()
    assert "Duscode blocked this push" in said
    assert "ships them with dus ship" in said
    assert not run("git -C two.git for-each-ref").stdout
