"""Errors that are shown to the owner as they are, with no traceback."""


class DuscodeError(Exception):
    """Something stopped the work. The message says what happened and what to do next."""


class UsageError(DuscodeError):
    """The command, its input or the settings are wrong, and nothing was started."""
