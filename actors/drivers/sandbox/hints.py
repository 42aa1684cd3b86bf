"""Tells a failure that the sandbox caused from the project's own, by the words of its output."""

import os
import re
from collections.abc import Callable, Collection
from pathlib import Path

import psutil

_REFUSED = re.compile(
    r"connection refused|ECONNREFUSED|(could not|couldn't|can't|cannot|failed to|unable to) connect"
    r"|connect call failed|connection to server|connect ENOENT|dial unix",
    re.IGNORECASE,
)
_LOOPBACK_PORT = re.compile(
    r"(?:localhost|127\.0\.0\.1|::1)\b.{0,40}?\bport[ =]?(\d{1,5})\b"
    r"|(?:localhost|127\.0\.0\.1|::1\]?)(?::|['\"], ?)(\d{1,5})\b"
)
_PATH = re.compile(r"(?:(?<![\w./])|(?<=unix://))/[\w.][^\s'\"`:,;()]*")
_OFFLINE = re.compile(
    r"network is unreachable|ENETUNREACH|EAI_AGAIN|\bENOTFOUND|could(n't| not) resolve host"
    r"|failure in name resolution|name or service not known|dns error|dial tcp: lookup"
    r"|nodename nor servname",
    re.IGNORECASE,
)
_READ_ONLY = re.compile(r"^.*(?:read-only file system|\bEROFS\b).*$", re.IGNORECASE | re.MULTILINE)
_GIT_FILE = re.compile(r"\.git\b|index\.lock|lock (config|ref)|cannot lock|for (addition|object)")
_MISSING = re.compile(r"no such file|not found|ENOENT|permission denied|cannot open|can't", re.I)

_USUAL_SERVICES = (1433, 3306, 5432, 5672, 6379, 9092, 9200, 11211, 27017)
_LIMIT = "This looks like a limit of Duscode's sandbox, not a fault of the project:"
_SETTINGS = "in the owner's own settings"


def explain(
    command: str,
    output: str,
    *,
    network: bool,
    ports: Collection[int],
    is_hidden: Callable[[Path], bool],
) -> tuple[str, str]:
    """The rule that seems to have failed a command, with the safe path; and the blocked service.

    `is_hidden` says whether a path exists on the machine but not for the command.
    """
    was_refused = _REFUSED.search(output)
    connecting = "\n".join(line for line in output.splitlines() if ".connect(" in line)
    for socket in _paths(f"{output}\n{command}" if was_refused else connecting):
        if is_hidden(socket) and socket.is_socket():
            fix = f"To let it through, add it to `sandbox.sockets` {_SETTINGS}."
            return f"{_LIMIT} commands cannot reach the socket {socket}. {fix}", str(socket)
    if was_refused and not network:
        found = _LOOPBACK_PORT.findall(f"{output}\n{command}")
        services = {*_USUAL_SERVICES, *_listening()} - {*ports} if found else set()
        for port in (int(one or other) for one, other in found):
            if port in services:
                return closed_port(port), str(port)
    if refused := _READ_ONLY.search(output):
        if _GIT_FILE.search(refused[0]):
            rule = "git's branches, index and config are read-only."
            return f"{_LIMIT} {rule} Leave the changes in the files; Duscode commits them.", ""
        rule = "commands write only in their own copy and in $TMPDIR."
        return f"{_LIMIT} {rule} Write there, or add the folder to `sandbox.write` {_SETTINGS}.", ""
    if not network and _OFFLINE.search(output):
        fix = (
            "To add a dependency, edit the manifest: Duscode updates the lockfile and installs it. "
            f"Fetch anything else in `setup`, or set `sandbox.network` {_SETTINGS}."
        )
        return f"{_LIMIT} commands have no network. {fix}", ""
    for line in filter(_MISSING.search, output.splitlines()):
        for path in filter(is_hidden, _paths(line)):
            fix = f"If they need it, add it to `sandbox.read` {_SETTINGS}."
            return f"{_LIMIT} {path} is hidden from commands. {fix}", ""
    return "", ""


def closed_port(port: int) -> str:
    rule = f"commands have their own loopback, without this machine's port {port}."
    return f"{_LIMIT} {rule} To let it through, add it to `sandbox.ports` {_SETTINGS}."


def ports_that_may_be_meant(output: str) -> set[int]:
    """Those that this machine's users listen on, if a connection was refused at no named port."""
    unnamed = _REFUSED.search(output) and not _LOOPBACK_PORT.search(output)
    return {port for port in _listening() if port >= 1024} if unnamed else set()


def withheld_key(output: str, names: Collection[str]) -> str:
    """The rule and the safe path, if the output asks for a variable that was kept from it."""
    if "no password supplied" in output:
        output += " PGPASSWORD is not set"
    asking = r"KeyError|not (set|found|defined)|missing|required|\b[Ss]et the"
    for line in (line for line in output.splitlines() if re.search(asking, line)):
        for name in sorted({*re.findall(r"\w+", line)}.intersection(names)):
            fix = f"If they need it, add it to `sandbox.passEnv` {_SETTINGS}."
            return f"{_LIMIT} {name} is named like a key, so commands do not get it. {fix}"
    return ""


def _listening() -> list[int]:
    """Where nothing listens, a connection would have been refused without the sandbox too."""
    try:
        sockets = psutil.net_connections("tcp")
    except psutil.AccessDenied:
        return []
    return [each.laddr[1] for each in sockets if each.laddr and each.status == psutil.CONN_LISTEN]


def _paths(text: str) -> list[Path]:
    names = dict.fromkeys(name.rstrip(".") for name in _PATH.findall(text))
    return [Path(name) for name in names if os.path.exists(name)]
