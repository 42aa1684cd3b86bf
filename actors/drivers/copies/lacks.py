"""What the owner's checkout has, or should have, and copies will not."""

import shutil
from collections.abc import Iterator
from pathlib import Path

from duscode.actors.drivers.copies import included
from duscode.actors.drivers.git import Git, shown
from duscode.protocol.places import Places

_SETTINGS_FILES = (".env", ".env.local", ".env.test")


def lacks(places: Places) -> Iterator[str]:
    """One sentence for each, with the remedy."""
    root, git = Path(places.root), Git(places.git_dir, places.root)
    if not git.resolve("HEAD"):
        return
    files = git.files("HEAD")
    for name, entry in files.items():
        if entry.mode == "160000" and not (root / name / ".git").exists():
            fix = "Run `git submodule update --init --recursive`."
            yield f"The submodule {shown(name)} is not checked out here, so it is empty. {fix}"
    given = {*files, *included.named(places)}
    for name in _SETTINGS_FILES:
        if name not in given and (root / name).is_file():
            yield f"{name} is not copied. To copy it, ignore it and list it in .worktreeinclude."
    if b"filter=lfs" in (git.read("HEAD", ".gitattributes") or b""):
        filtered = git.run("config", "--get-regexp", r"^filter\.lfs\.", allow=(0, 1)).out
        if not (filtered and shutil.which("git-lfs")):
            yield "Files in Git LFS will be only pointers. Install git-lfs; run `git lfs install`."
