# PYTHON_ARGCOMPLETE_OK
"""The `dus` command. It imports only what the chosen command needs, so that it starts quickly."""

import atexit
import gc
import importlib
import os
import signal
import sys

from duscode.cli.arguments import parse
from duscode.protocol.environment import GIT_LOCATION_VARIABLES
from duscode.protocol.errors import DuscodeError, UsageError


def main() -> int:
    # Imports make many objects and little garbage, and an exit frees everything anyway.
    gc.set_threshold(50_000, 1, 1)
    atexit.register(gc.freeze)
    options = parse(sys.argv[1:])
    for name in GIT_LOCATION_VARIABLES:
        # A commit hook's index is the very thing that `dus guard` is asked about.
        if (options.command, name) != ("guard", "GIT_INDEX_FILE"):
            os.environ.pop(name, None)
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        module, _, function = options.handler.partition(":")
        command = getattr(importlib.import_module(f"duscode.cli.commands.{module}"), function)
        code: int = command(options)
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 128 + signal.SIGPIPE
    except Exception as error:
        return _fail(error)
    return code


def _fail(error: Exception) -> int:
    from duscode.cli.terminal import say

    if os.environ.get("DUS_DEBUG"):
        raise error
    say(f"dus: {explain(error)}")
    return 2 if isinstance(error, UsageError) else 1


def explain(error: Exception) -> str:
    if isinstance(error, DuscodeError):
        return str(error)
    if isinstance(error, OSError):
        return f"{error}. Put that right and try again; `dus continue` carries on any work."
    return (
        f"an internal error ({type(error).__name__}: {error}). Your work is kept, and "
        "`dus continue` carries on. Run with DUS_DEBUG=1 for details to report."
    )


if __name__ == "__main__":
    sys.exit(main())
