"""The sandbox for agents' commands and all checks: bubblewrap, or `sandbox-exec` on macOS.

This file is on the start-up path of the command line, so it imports only the standard library.
"""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

SANDBOX_EXEC = "/usr/bin/sandbox-exec"
ISOLATION = (
    *("--unshare-all", "--cap-drop", "ALL"),
    *("--die-with-parent", "--new-session", "--as-pid-1"),
    *("--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"),
)
"""What every bubblewrap sandbox starts from."""
KILLED_CODES = (-signal.SIGKILL, 128 + signal.SIGKILL)
"""A sandbox, or the process in it, was killed, as when memory runs out."""

_PROBE_SECONDS = 20
_INSTALL = {
    "apt-get": "sudo apt-get install bubblewrap",
    "dnf": "sudo dnf install bubblewrap",
    "pacman": "sudo pacman -S bubblewrap",
    "zypper": "sudo zypper install bubblewrap",
    "apk": "sudo apk add bubblewrap",
}
_CONTAINER_FIX = (
    "This container forbids the namespaces that it needs. Start the container with "
    "`--security-opt seccomp=unconfined --security-opt apparmor=unconfined "
    "--security-opt systempaths=unconfined`."
)
_APPARMOR_FIX = (
    "AppArmor restricts user namespaces here. Put `abi <abi/4.0>, profile bwrap {program} "
    "flags=(unconfined) {{ userns, }}` in /etc/apparmor.d/bwrap, then run "
    "`sudo apparmor_parser -r /etc/apparmor.d/bwrap`."
)
_SWITCHES = {
    "kernel/unprivileged_userns_clone": "sudo sysctl kernel.unprivileged_userns_clone=1",
    "user/max_user_namespaces": "sudo sysctl user.max_user_namespaces=15000",
}


def probe() -> str | None:
    """Runs the sandbox. None if it works; otherwise what is wrong, and this system's fix."""
    if sys.platform == "darwin":
        failure = _failure([SANDBOX_EXEC, "-p", "(version 1)(allow default)(deny network*)"])
        fix = "It cannot start inside another sandbox: run Duscode from a plain terminal."
        return failure and f"sandbox-exec does not work here ({failure}). {fix}"
    if not (program := find_bubblewrap(os.environ.get("PATH", os.defpath))):
        commands = (command for tool, command in _INSTALL.items() if shutil.which(tool))
        fix = next((f"Run `{command}`." for command in commands), "Install its package.")
        return f"The sandbox needs bubblewrap, and `bwrap` is not on the PATH. {fix}"
    failure = _failure([program, *ISOLATION, "--perms", "0555", "--tmpfs", "/dev/shm"])
    if failure and "Unknown option" in failure:
        return f"The sandbox needs bubblewrap 0.5 or later, and {program} is older. Upgrade it."
    return failure and f"bubblewrap does not work here ({failure}). {fix_for(program, Path('/'))}"


def find_bubblewrap(path: str) -> str | None:
    """Relative entries of the PATH are passed over: they could lead into a copy."""
    return shutil.which("bwrap", path=":".join(filter(os.path.isabs, path.split(":"))))


def fix_for(program: str, system: Path) -> str:
    """How to let bubblewrap make namespaces, on the system whose root folder is `system`."""

    def switch(name: str) -> str:
        file = system / "proc/sys" / name
        return file.read_text().strip() if os.access(file, os.R_OK) else ""

    if any(os.path.exists(system / mark) for mark in (".dockerenv", "run/.containerenv")):
        return _CONTAINER_FIX
    if switch("kernel/apparmor_restrict_unprivileged_userns") == "1":
        return _APPARMOR_FIX.format(program=program)
    for name, command in _SWITCHES.items():
        if switch(name) == "0":
            return f"User namespaces are turned off. Run `{command}`."
    return "It needs a kernel that allows user namespaces. On Windows, use WSL 2."


def _failure(sandbox: list[str], tries: int = 3) -> str | None:
    try:
        ran = subprocess.run(
            [*sandbox, "/bin/sh", "-c", "echo ran"],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_PROBE_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        return str(error)
    if tries > 1 and ran.returncode in KILLED_CODES:
        return _failure(sandbox, tries - 1)
    return None if ran.stdout == "ran\n" else ran.stderr.strip() or f"exit {ran.returncode}"
