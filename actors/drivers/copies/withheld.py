"""What the owner's checkout holds that a copy would not, and that no agent may read."""

import os
from pathlib import Path

from pathspec import GitIgnoreSpec

from duscode.actors.drivers.copies import included
from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.copies.files import EXCLUDE_LEAVINGS
from duscode.actors.drivers.store.folders import real
from duscode.protocol.terms import Terms

_SECRET_NAMES = """
    .env .env.* *.env .envrc .dev.vars .netrc .npmrc .pypirc .pgpass .htpasswd *.pem *.key *.p12
    *.pfx *.jks *.keystore id_rsa id_ecdsa id_ed25519 *.tfvars *.tfstate *.tfstate.backup
    .secrets secrets/ *secret*.json *secret*.y*ml *secret*.toml *secret*.txt credentials
    *credentials*.json *service-account*.json local_settings.py !*.example !*.sample
"""
_INSTALLED = ("site-packages", "vendor", "target")


def withheld_in(copy: Copy, terms: Terms) -> tuple[str, ...]:
    """Ignored files with a secret's name, the `envFile`, and nested repositories' git folders.

    `.worktreeinclude` opens an ignored file to agents here, as it does in their copies.
    """
    others = ("ls-files", "-z", "--others", *EXCLUDE_LEAVINGS)
    every, unignored = copy.git.paths_of_each(
        (*others, *(f"--exclude={name}/" for name in _INSTALLED)), (*others, "--exclude-standard")
    )
    is_secret = GitIgnoreSpec.from_lines(_SECRET_NAMES.split()).match_file
    found = set(filter(is_secret, every)).difference(unignored)
    found -= set(included.named(terms.places)) if found else set()
    found |= {f"{path}.git" for path in every if path.endswith("/")}
    if name := terms.settings.env_file:
        path, root = real(Path(terms.places.root, os.path.expanduser(name))), real(copy.path)
        found |= {str(path.relative_to(root))} if path.is_relative_to(root) else set()
    return tuple(sorted(found))
