"""`dus completion`."""

from argparse import Namespace

from argcomplete.shell_integration import shellcode


def completion(options: Namespace) -> int:
    """The script calls `dus` itself, so nothing of argcomplete's need be on the PATH."""
    print(shellcode(["dus"], use_defaults=False, shell=options.shell))
    return 0
