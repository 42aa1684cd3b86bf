"""Errors that are shown to the owner as they are, with no traceback."""


class DuscodeError(Exception):
    """Something stopped the work. The message says what happened and what to do next."""


class UsageError(DuscodeError):
    """The command, its input or the settings are wrong, and nothing was started."""


class NewerFormat(DuscodeError):
    """A stored file has a later version than this Duscode knows."""

    def __init__(self, path: object) -> None:
        super().__init__(f"{path} was written by a newer Duscode. Update Duscode.")
