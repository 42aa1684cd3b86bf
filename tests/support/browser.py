"""Real Chromium, and `dus web` for it to look at."""

import contextlib
import json
import os
import shutil
import socket
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.support.story import PATIENCE_SECONDS, until

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
needs_chromium = pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
PHONE, DESK = {"width": 375, "height": 700}, {"width": 1100, "height": 760}
_OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--disable-background-networking"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


@contextlib.contextmanager
def chromium():
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=_OFFLINE)


def serve(story, env=None):
    """The address that `dus web` prints, and its process."""
    server = story.spawn("web", "--port", "0", "--json", env=env)
    until(lambda: server.out.endswith("\n") or server.process.poll() is not None, "dus web")
    assert server.out, server.result()
    return json.loads(server.out)["url"], server


def fits_a_phone(page, name):
    """With DUS_SCREENSHOTS naming a folder, it also leaves pictures there to look at."""
    if folder := os.environ.get("DUS_SCREENSHOTS"):
        page.wait_for_selector("body:not(.settling)")
        for size, scheme in ((DESK, "light"), (PHONE, "dark")):
            page.set_viewport_size(size)
            page.emulate_media(color_scheme=scheme)
            page.screenshot(path=Path(folder, f"{name}-{scheme}.png"), full_page=True)
    return page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


@contextlib.contextmanager
def tunnel(port):
    """Another local port that passes bytes to this one, as `ssh -L` does."""

    def pump(source, sink):
        with contextlib.suppress(OSError), sink:
            while data := source.recv(65536):
                sink.sendall(data)
            sink.shutdown(socket.SHUT_RDWR)

    def accept():
        with contextlib.suppress(OSError):
            while near := listener.accept()[0]:
                far = socket.create_connection(("127.0.0.1", port))
                for ends in ((near, far), (far, near)):
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1]
        with contextlib.suppress(OSError):
            listener.shutdown(socket.SHUT_RDWR)
