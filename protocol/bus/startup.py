"""How the supervisor last came to start, in the words that the owner reads."""

import time
from typing import Literal

from msgspec import Struct

STARTUP_KEY = "supervisor"


class Startup(Struct):
    cause: Literal["first", "updated", "restarted", "crashed"]
    installed: float
    ended: Literal["no", "idle", "down", "handover"] = "no"
    pid: int | None = None
    born: float = 0.0
    unfinished: list[str] = []
    """The runs that it found under way."""

    @classmethod
    def after(cls, previous: "Startup | None", installed: float) -> "Startup":
        if previous is None:
            return cls("first", installed)
        if previous.ended == "no":
            return cls("crashed", installed)
        return cls("restarted" if previous.installed == installed else "updated", installed)

    def sentence(self) -> str:
        when = time.strftime("%Y-%m-%d %H:%M", time.localtime(self.installed))
        return {
            "first": "Duscode started.",
            "updated": f"Duscode was updated at {when}.",
            "restarted": "Duscode was restarted.",
            "crashed": "Duscode stopped unexpectedly, and has started again.",
        }[self.cause]
