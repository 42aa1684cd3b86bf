import asyncio
from concurrent.futures import ThreadPoolExecutor

from duscode.cli.web.site import Site


def test_an_answer_that_breaks_off_does_nothing_and_raises_nothing():
    headers = {"host": "localhost", "origin": "http://localhost", "authorization": "Bearer token"}
    scope = {
        "type": "http",
        "method": "POST",
        "path": "/act",
        "headers": [(name.encode(), value.encode()) for name, value in headers.items()],
    }
    arriving, sent = iter([{"type": "http.request", "body": b"{", "more_body": True}]), []

    async def receive():
        return next(arriving, {"type": "http.disconnect"})

    async def send(message):
        sent.append(message)

    with ThreadPoolExecutor(1) as thread:  # Another test's browser may hold this thread's loop.
        thread.submit(asyncio.run, Site(None, "token").app(scope, receive, send)).result()
    assert sent[0]["status"] == 400
