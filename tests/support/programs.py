"""Real package managers and a real Postgres, for stories about real projects."""

import contextlib
import os
import re
import shutil
import socket
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from filelock import FileLock

CACHE = Path(__file__).parents[2] / ".pytest_cache" / "programs"
TOOLS = Path(sys.prefix) / "tools"
_INSTALL = {
    "uv": [sys.executable, "-m", "pip", "install", "--target", ".", "uv==0.14.0"],
    "pnpm": ["npm", "install", "--global", "--prefix", ".", "pnpm@10.34.11"],
}
_FOR_REGISTRIES = re.compile(
    r"(PIP|UV|NPM_CONFIG)_.*|(HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR)|NODE_EXTRA_CA_CERTS", re.I
)


def tool(name):
    """The path of a program such as `gitea` or `zsh`. Without it, the test is skipped."""
    found = shutil.which(name, path=f"{TOOLS / 'conda' / 'bin'}:{os.environ['PATH']}")
    return found or pytest.skip(f"{name} is not on the PATH or in {TOOLS}/conda: see .ci/run")


def reach_registries(story, *programs):
    """Give the story this machine's way to PyPI and npm, and these programs on its PATH."""
    if trusted := ssl.get_default_verify_paths().cafile:  # By itself, uv trusts only its own list.
        story.env["SSL_CERT_FILE"] = trusted
    story.env |= {k: v for k, v in os.environ.items() if _FOR_REGISTRIES.fullmatch(k)}
    story.env["PATH"] = ":".join([*(str(_installed(name)) for name in programs), story.env["PATH"]])


def _installed(name):
    folder = CACHE / _INSTALL[name][-1]
    folder.mkdir(parents=True, exist_ok=True)
    if not shutil.which(_INSTALL[name][0]):
        pytest.skip(f"{_INSTALL[name][0]} is not installed")
    with FileLock(CACHE / f"{name}.lock"):
        if not (folder / "bin" / name).exists():
            done = subprocess.run(_INSTALL[name], cwd=folder, capture_output=True, text=True)
            if done.returncode:
                pytest.skip(f"{name} could not be installed: {done.stderr[-500:]}")
    return folder / "bin"


def as_owner(story, command):
    """What the owner's own command prints in the main checkout. It must pass."""
    done = subprocess.run(
        command, shell=True, cwd=story.root, env=story.env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextlib.contextmanager
def postgres():
    """A new server on a free port of the loopback, which trusts the user `shop`. Gives the port."""
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")][0]
    if not found:
        pytest.skip("PostgreSQL is not installed")
    user = "nobody" if os.getuid() == 0 else None  # It refuses to run as root.
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *words):
            command = [Path(found).resolve().with_name(program), "-D", "data", *words]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "--auth=trust", "--username=shop", "--no-sync", "--locale=C", "-E", "UTF8")
        options = f"-p {port} -h 127.0.0.1 -k '' -F"
        run("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield port
        finally:
            run("pg_ctl", "stop", "--wait", "--mode=immediate")
