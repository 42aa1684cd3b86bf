"""The macOS back end: a profile for `sandbox-exec`, in which the last rule that matches wins."""

import contextlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from duscode.actors.drivers.sandbox import SANDBOX_EXEC
from duscode.actors.drivers.sandbox.bounds import Access, Bounds
from duscode.actors.drivers.shell.launch import Launch, kept

_START = """\
(version 1)
(deny default)
(allow process-exec process-fork sysctl-read ipc-posix-sem ipc-posix-shm pseudo-tty)
(allow signal process-info* (target same-sandbox))
(allow file-read*)
(allow file-write-data file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/ptmx")
  (literal "/dev/dtracehelper") (subpath "/dev/fd") (regex #"^/dev/ttys[0-9]+$"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo")
  (global-name "com.apple.system.logger") (global-name "com.apple.system.notification_center")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.FSEvents"))
(allow system-socket)
(allow network-bind network-inbound (local ip "localhost:*"))"""
_NETWORK = """\
(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))
(allow mach-lookup (global-name "com.apple.SystemConfiguration.DNSConfiguration")
  (global-name "com.apple.SystemConfiguration.configd") (global-name "com.apple.trustd.agent"))"""
_SOCKETS = "network-bind network-inbound network-outbound"
_RULES = {
    Access.HIDDEN: ("", f"file-read-data file-write* {_SOCKETS}"),
    Access.READ: ("file-read-data", f"file-write* {_SOCKETS}"),
    Access.WRITE: (f"file-read-data file-write* {_SOCKETS}", ""),
}
"""For each access: the operations that are allowed, and those that are denied."""


def launch(
    program: Sequence[str], bounds: Bounds, held: contextlib.ExitStack, *, own_ports: range
) -> Launch:
    return kept([SANDBOX_EXEC, "-p", profile(bounds, own_ports), *program], held, bounds.tmp)


def profile(bounds: Bounds, own_ports: range) -> str:
    """macOS has no private loopback, so a command reaches only its own ports and those allowed."""
    lines = [_START, *_file_rules(bounds), *([_NETWORK] if bounds.network else [])]
    ports = (f'(remote ip "localhost:{port}")' for port in (*bounds.ports, *own_ports))
    sockets = (f"(literal {_quoted(socket)})" for socket in bounds.sockets)
    return "\n".join([*lines, f"(allow network-outbound {' '.join([*ports, *sockets])})"])


def _file_rules(bounds: Bounds) -> Iterator[str]:
    rules = {**bounds.rules, bounds.tmp: Access.WRITE}
    # Nothing can be put in a file's place here. Git cannot run without its settings.
    rules |= {path: Access.HIDDEN for path in bounds.stand_ins if "config" not in path.name}
    for path in sorted(rules, key=lambda path: len(path.parts)):
        for verdict, operations in zip(("allow", "deny"), _RULES[rules[path]], strict=True):
            if operations:
                yield f"({verdict} {operations} (subpath {_quoted(path)}))"
    for path in rules:
        yield f"(deny file-write-unlink (literal {_quoted(path)}))"


def _quoted(path: Path) -> str:
    return '"' + str(path).replace("\\", "\\\\").replace('"', '\\"') + '"'
