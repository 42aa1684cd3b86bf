"""The start of an actor's process, whether it was forked or spawned."""

import _thread
import contextlib
import faulthandler
import os
import pkgutil
import signal
import socket
import struct
import sys
import traceback
from typing import NoReturn

import msgspec

from duscode.supervisor.launch import FENCE, NUMBER, Launch

decode_launch = msgspec.msgpack.Decoder(Launch).decode


def host(descriptor: int) -> NoReturn:
    """Run the actor that the lifeline names, until the lifeline closes."""
    try:
        os.setsid()
        lifeline = socket.socket(fileno=descriptor)
        lifeline.set_inheritable(False)
        FENCE.append(descriptor)
        lifeline.sendall(NUMBER.pack(os.getpid()))
        with lifeline.makefile("rb") as stream:
            launch = decode_launch(stream.read(NUMBER.unpack(stream.read(NUMBER.size))[0]))
        _thread.start_new_thread(_end_with, (lifeline,))
        faulthandler.register(signal.SIGUSR1, chain=True)
        pkgutil.resolve_name(launch.actor).start(launch, lifeline)
    except (ConnectionError, struct.error):
        pass  # The supervisor had already let go.
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(1)


def _end_with(lifeline: socket.socket) -> None:
    with contextlib.suppress(OSError):
        lifeline.recv(1)
    # TERM, so that a git command in this group removes its lock files as it goes.
    os.killpg(0, signal.SIGTERM)


if __name__ == "__main__":
    host(int(sys.argv[1]))
