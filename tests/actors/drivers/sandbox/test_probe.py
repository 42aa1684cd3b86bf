import subprocess
import sys

import pytest

from duscode.actors.drivers.sandbox import fix_for, probe
from tests.support.shells import write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="bubblewrap is for Linux")


def only_program(folder, monkeypatch, name, script):
    write(folder, {name: f"#!/bin/sh\n{script}\n"})
    (folder / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(folder))


def test_a_missing_bubblewrap_names_this_systems_package(tmp_path, monkeypatch):
    only_program(tmp_path, monkeypatch, "dnf", "")
    assert "sudo dnf install bubblewrap" in probe()


@pytest.mark.parametrize(
    ("script", "words"),
    [
        ("echo no >&2; exit 1", "(no)"),
        ("", "(exit 0)"),
        ('case "$*" in *--perms*) echo Unknown option >&2;; *) echo ran;; esac', "0.5 or later"),
    ],
)
def test_a_bubblewrap_that_runs_nothing_is_reported(tmp_path, monkeypatch, script, words):
    only_program(tmp_path, monkeypatch, "bwrap", script)
    assert words in probe()


@pytest.mark.parametrize("death", ["kill -9 $$", "exit 137"])
def test_a_probe_that_is_killed_is_tried_again(tmp_path, monkeypatch, death):
    only_program(tmp_path, monkeypatch, "bwrap", death)
    assert "does not work" in probe()

    once = f'[ -e "$0.died" ] || {{ : > "$0.died"; {death}; }}; echo ran'
    only_program(tmp_path, monkeypatch, "bwrap", once)
    assert probe() is None


@pytest.mark.parametrize(
    ("files", "fix"),
    [
        ({".dockerenv": ""}, "--security-opt"),
        (
            {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"},
            "profile bwrap /b/bwrap",
        ),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, "sysctl user.max_user_namespaces"),
        ({"proc/sys/user/max_user_namespaces": "10\n"}, "a kernel that allows"),
    ],
)
def test_the_fix_fits_the_system(tmp_path, files, fix):
    write(tmp_path, files)
    assert fix in fix_for("/b/bwrap", tmp_path)


def test_the_probe_loads_no_heavy_library():
    script = "import sys, duscode.actors.drivers.sandbox; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"git", "psutil", "msgspec", "asyncio"}.isdisjoint(loaded)
