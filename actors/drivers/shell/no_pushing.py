"""Keeps a command from pushing to the project's remotes, also from within a script."""

import os
from collections.abc import Mapping
from pathlib import Path

from duscode.actors.drivers.git import Git

_NOWHERE = (
    "url.Duscode blocked this push, since only it may push, after its guards and checks. "
    "Leave your files as they are and go on without pushing. The owner ships them with dus ship://"
)
"""Git's error quotes a scheme that is not valid, so this reaches any agent, through any script."""


def variables(git_dir: str, environment: Mapping[str, str]) -> dict[str, str]:
    """By address, so that a test's own repositories can still be pushed to."""
    config = Path(git_dir, "config")
    if not config.is_file() or b"[remote" not in config.read_bytes():
        return {}
    listing = ("config", "-z", "--get-regexp", r"^remote\..*\.(push)?url$")
    output = os.fsdecode(Git(git_dir).run(*listing, allow=(0, 1)).out)
    rows = [row.partition("\n")[::2] for row in output.split("\0") if row]
    fetched = {url for key, url in rows if key.endswith(".url")}
    # Git applies `pushInsteadOf` to no `pushurl`. An address with a login stays out of sight.
    rules = [
        ("pushInsteadOf" if url in fetched else "insteadOf", _before_login(url)) for _, url in rows
    ]
    count = environment.get("GIT_CONFIG_COUNT", "")
    first = int(count) if count.isdigit() else 0
    found = {"GIT_CONFIG_COUNT": str(first + len(rules))}
    for number, (rule, url) in enumerate(rules, first):
        found[f"GIT_CONFIG_KEY_{number}"] = f"{_NOWHERE}.{rule}"
        found[f"GIT_CONFIG_VALUE_{number}"] = url
    return found


def _before_login(url: str) -> str:
    scheme, _, rest = url.partition("://")
    return f"{scheme}://{rest[:4]}" if scheme.startswith("http") and "@" in rest else url
