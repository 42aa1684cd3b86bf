import json
import os
import shutil
import subprocess

import pytest

from duscode.actors.drivers.toolchains.lockfiles import relock_command
from duscode.protocol.scope import LOCKFILES


def test_every_lockfile_that_a_track_may_change_can_be_rebuilt():
    assert all(relock_command(f"a/{name}", b"") for names in LOCKFILES.values() for name in names)
    assert relock_command("flake.lock", b"") is None


def test_the_content_tells_the_two_yarns_apart():
    assert "--ignore-scripts" in relock_command("yarn.lock", b"# yarn lockfile v1\n")
    assert "update-lockfile" in relock_command("yarn.lock", b"# a\r\n\r\n__metadata:\r\n")


@pytest.mark.skipif(not shutil.which("npm"), reason="needs npm")
def test_npm_adds_the_new_dependency_and_runs_no_script(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib/package.json").write_text('{"name": "lib", "version": "1.0.0"}')
    manifest = {"dependencies": {"lib": "file:lib"}, "scripts": {"prepare": "touch ran"}}
    (tmp_path / "package.json").write_text(json.dumps(manifest))
    lock = tmp_path / "package-lock.json"
    lock.write_text('{"lockfileVersion": 3, "packages": {}}')
    offline = {"npm_config_offline": "true", "npm_config_update_notifier": "false"}
    environment = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), **offline}
    command = relock_command(lock.name, lock.read_bytes())
    subprocess.run(command, shell=True, cwd=tmp_path, env=environment, check=True)
    assert "node_modules/lib" in lock.read_text()
    assert not (tmp_path / "ran").exists()
    assert not (tmp_path / "node_modules").exists()
