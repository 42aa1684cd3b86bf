"""Joins stdin and stdout to a socket. A script, started as `python -I -S bridge.py SOCKET`."""

import socket
import sys
import threading


def _send(connection: socket.socket) -> None:
    with open(0, "rb", buffering=0) as stdin:
        while chunk := stdin.read(1 << 16):
            connection.sendall(chunk)
    connection.shutdown(socket.SHUT_WR)


def join(path: str) -> None:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(path)
        threading.Thread(target=_send, args=(connection,), daemon=True).start()
        while chunk := connection.recv(1 << 16):
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    join(sys.argv[1])
