"""Runs `dus` on a pseudo-terminal, as its foreground job."""

import fcntl
import os
import re
import select
import struct
import subprocess
import termios

from tests.support.story import until


class Terminal:
    def __init__(self, story, *words, env=None, columns=100, rows=24):
        self._ours, theirs = os.openpty()
        self.resize(columns, rows)
        self.raw = b""
        self._seen = 0
        self.process = subprocess.Popen(
            [story.program, *map(str, words)],
            cwd=story.root,
            env={**story.env, "TERM": "xterm-256color", **(env or {})},
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    def resize(self, columns, rows):
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("HHHH", rows, columns, 0, 0))

    def read(self, seconds=0):
        """What has arrived since the last time, waiting that long for the first of it."""
        before = len(self.raw)
        while select.select([self._ours], [], [], seconds)[0]:
            try:
                self.raw += os.read(self._ours, 65536)
            except OSError:
                break
            seconds = 0
        return self.raw[before:]

    @property
    def text(self):
        self.read()
        return re.sub(r"\x1b\[[0-?]*[ -/]*[@-~]|\r", "", self.raw.decode(errors="replace"))

    def expect(self, pattern):
        """Wait for it to appear after what was last expected."""
        found = until(lambda: re.compile(pattern).search(self.text, self._seen), repr(pattern))
        self._seen = found.end()

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def end(self):
        until(lambda: self.text is not None and self.process.poll() is not None, "dus to end")
        return self.process.returncode
