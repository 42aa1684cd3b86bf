"""Names an environment after everything that decides what a detected set-up installs."""

import hashlib
import os
import re

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.environments.products import in_installed
from duscode.protocol.scope import says_what_to_install
from duscode.protocol.terms import Terms

_ALSO_DECIDES = re.compile(
    r"(^|/)(\.python-version|\.tool-versions|\.nvmrc|rust-toolchain(\.toml)?)$"
    r"|(^|/)(patches|requirements)/|\.(whl|tgz|in)$"
)


def environment_name(terms: Terms, copy: Copy) -> str:
    facts = (terms.recipe.setup, terms.environment, terms.confinement == "sandbox")
    digest = hashlib.sha256(repr(facts).encode())
    listed = copy.git.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in sorted({n for n in listed if says_what_to_install(n) or _ALSO_DECIDES.search(n)}):
        if os.path.isfile(copy.path / name) and not in_installed(name):
            with (copy.path / name).open("rb") as file:
                digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
