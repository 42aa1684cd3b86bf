"""A script that runs first in a sandbox: `python listen.py CHANNEL PORT,PORT PROGRAM...`.

It listens on the ports of the sandbox's own loopback, hands the sockets out through the channel,
and then becomes the program.
"""

import contextlib
import os
import signal
import socket
import sys


def hand_out(channel: socket.socket, port: int) -> None:
    def send(host: str, family: socket.AddressFamily) -> None:
        with socket.create_server((host, port), family=family) as listener:
            socket.send_fds(channel, [b"."], [listener.fileno()])

    try:
        send("127.0.0.1", socket.AF_INET)
    except OSError as error:
        sys.exit(f"port {port} of `sandbox.ports` cannot be opened in the sandbox: {error}")
    with contextlib.suppress(OSError):
        send("::1", socket.AF_INET6)


if __name__ == "__main__":
    with socket.socket(fileno=int(sys.argv[1])) as out:
        for number in sys.argv[2].split(","):
            hand_out(out, int(number))
    for ignored in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(sys.argv[3], sys.argv[3:])
