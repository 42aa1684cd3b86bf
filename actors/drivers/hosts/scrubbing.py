"""Takes the secrets out of text that is on its way to a host."""

import re
from collections.abc import Callable

from duscode.actors.drivers.git import Git
from duscode.actors.drivers.inspection import Inspector
from duscode.actors.guards.masking import MASK

_ID = re.compile(r"(?<!\S)[0-9a-f]{12,64}(?=[.,:]?(?:\s|$))")


def scrubber(inspector: Inspector, mask: Callable[[str], str], git: Git) -> Callable[[str], str]:
    """Masks the keys that Dus holds, and whatever the full scanner finds.

    The scanner takes seconds to load, so the ids of the repository's commits do not call for it.
    """

    def scrub(text: str) -> str:
        text = mask(text)
        if not inspector.find_secrets(_without_commits(text, git)):
            return text
        for secret in inspector.find_secrets(text):
            text = text.replace(secret.value, MASK)
        return text

    return scrub


def _without_commits(text: str, git: Git) -> str:
    if not (ids := list(dict.fromkeys(_ID.findall(text)))):
        return text
    kinds = git.text("cat-file", "--batch-check=%(objecttype)", stdin="\n".join(ids).encode())
    commits = {each for each, kind in zip(ids, kinds.split("\n"), strict=True) if kind == "commit"}
    return _ID.sub(lambda found: "commit" if found[0] in commits else found[0], text)
