"""Carries connections from a sandbox's own loopback to the same ports on this machine's."""

import asyncio
import contextlib
import socket
import threading

_CHUNK_BYTES = 1 << 16


class Relay:
    """Serves the listening sockets that arrive over `channel`, until it is closed."""

    def __init__(self) -> None:
        self._ours, self.channel = socket.socketpair()
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._thread.start()

    def close(self) -> None:
        self.channel.close()
        self._thread.join()
        self._ours.close()

    async def _serve(self) -> None:
        readable = asyncio.Event()
        servers = []
        self._ours.setblocking(False)
        asyncio.get_running_loop().add_reader(self._ours, readable.set)
        while await readable.wait():
            readable.clear()
            with contextlib.suppress(BlockingIOError):
                if not (descriptors := socket.recv_fds(self._ours, 1, 1)[1]):
                    break
                listener = socket.socket(fileno=descriptors[0])
                servers.append(await asyncio.start_server(_carry, sock=listener))
        for server in servers:
            server.close()


async def _carry(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    port = writer.get_extra_info("sockname")[1]
    with contextlib.closing(writer), contextlib.suppress(OSError, asyncio.CancelledError):
        answers, service = await asyncio.open_connection("localhost", port)
        with contextlib.closing(service):
            await asyncio.gather(_pour(reader, service), _pour(answers, writer))


async def _pour(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    while chunk := await reader.read(_CHUNK_BYTES):
        writer.write(chunk)
        await writer.drain()
    writer.write_eof()
