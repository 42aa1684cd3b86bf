"""A track's log: its worker's output and its milestones, as `dus log` shows them."""

import contextlib
import time

from duscode.protocol.places import Places


class TrackLog:
    def __init__(self, places: Places, run: str, track: str) -> None:
        self.path = places.track_log(run, track)

    def write(self, text: str) -> None:
        """Work goes on without its log, as on a full disk: the journal holds what matters."""
        with contextlib.suppress(OSError):
            self.path.parent.mkdir(parents=True, exist_ok=True)
            with self.path.open("a", encoding="utf-8", errors="replace") as file:
                file.write(text if text.endswith("\n") else text + "\n")

    def milestone(self, text: str) -> None:
        self.write(f"[{time.strftime('%H:%M:%S')}] {text}")
