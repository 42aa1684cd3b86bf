"""Names an environment after everything that decides what a detected set-up installs."""

import hashlib
import os
import re

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.environments.products import in_installed
from duscode.protocol.scope import LOCKFILES
from duscode.protocol.terms import Terms

_NAMES = (
    *LOCKFILES,
    *(lockfile for lockfiles in LOCKFILES.values() for lockfile in lockfiles),
    *("setup.py", "setup.cfg", "uv.toml", "poetry.toml", ".python-version", ".tool-versions"),
    *(".npmrc", ".nvmrc", ".yarnrc", ".yarnrc.yml", "pnpm-workspace.yaml", ".pnpmfile.cjs"),
    *("go.work", "rust-toolchain", "rust-toolchain.toml"),
)
_MANIFEST = re.compile(
    rf"(^|/)({'|'.join(map(re.escape, _NAMES))})$"
    r"|(requirements|constraints).*\.(txt|in)$|(^|/)patches/|\.(whl|tgz)$"
)


def environment_name(terms: Terms, copy: Copy) -> str:
    facts = (terms.recipe.setup, terms.environment, terms.confinement == "sandbox")
    digest = hashlib.sha256(repr(facts).encode())
    listed = copy.git.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    for name in sorted({name for name in listed if _MANIFEST.search(name)}):
        if os.path.isfile(copy.path / name) and not in_installed(name):
            with (copy.path / name).open("rb") as file:
                digest.update(os.fsencode(name) + hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()[:16]
