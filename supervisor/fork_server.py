"""A clean process, with no thread or socket, that imports once and forks an actor on demand."""

import gc
import os
import pkgutil
import signal
import socket
import sys

from duscode.supervisor.host import host


def serve(requests: socket.socket, preloads: list[str]) -> None:
    """Each request is a lifeline. Returns when the supervisor is gone."""
    gc.disable()
    for name, *arguments in map(str.split, preloads):
        loaded = pkgutil.resolve_name(name)
        if ":" in name:
            loaded(*arguments)
    # Frozen objects are never touched by the collector, so their pages stay shared.
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while lifelines := socket.recv_fds(requests, 1, 1)[1]:
        if os.fork() == 0:
            requests.close()
            signal.signal(signal.SIGCHLD, signal.SIG_DFL)
            host(lifelines[0])
        os.close(lifelines[0])


if __name__ == "__main__":
    serve(socket.socket(fileno=int(sys.argv[1])), sys.argv[3:])
    os._exit(0)
