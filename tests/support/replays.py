"""Real upstream releases, downloaded at test time and replayed as tracks."""

import hashlib
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from tests.support.story import track

CACHE = Path(__file__).parents[2] / ".pytest_cache" / "releases"
SHA256 = {
    "boltons==26.1.0": "5764468aba493b15995ed17f46a16789023f123ca2a62d491a9ce825c1cbe26c",
    "boltons==26.2.0": "d39cfd15c1a1c3bd4d705c82252fa9edb8e4f5e8cc039f8e39afac7b1b47e92c",
    "humanize==4.15.0": "1dd098483eb1c7ee8e32eb2e99ad1910baefa4b75c3aff3a82f4d78688993b10",
    "humanize==4.16.0": "7dc2244a2f84a4bfb1d36c37bac80cd78e35cdc5c119206d87b018e1445f3a3f",
    "more-itertools==10.2.0": "8fccb480c43d3e99a00087634c06dd02b0d50fbf088b380de5a41a015ec239e1",
    "more-itertools==10.3.0": "e5d93ef411224fbcef366a6e8ddc4c5781bc6359d43412a65dd5964e46111463",
}
_BOLTONS_STEMS = "cache dict iter json list math named set stats str table time url"
BOLTONS_MODULES = [f"{stem}utils" for stem in _BOLTONS_STEMS.split()]
PYTEST = (
    # Duscode's own plugins, and rewriting asserts with no cache, would double each run's cost.
    "python -m pytest -q --color=no --disable-plugin-autoload -p pytest_timeout --assert=plain"
)
HUMANIZE_MODULES = ["filesize", "lists", "number", "time"]


def unpack(release, folder):
    """Put the source of a release, such as `boltons==26.1.0`, into the folder."""
    folder.mkdir(parents=True, exist_ok=True)
    tar = [
        "tar",
        "-xzf",
        _archive(release),
        "-C",
        folder,
        "--strip-components=1",
        "--no-same-owner",
    ]
    subprocess.run(tar, check=True)
    return folder


def begin(story, older, newer, without=()):
    """Commit the older release in the story's project. Returns the newer one's folder."""
    unpack(older, story.root)
    for name in without:
        (story.root / name).unlink()
    story.commit({}, f"Release {older}")
    return unpack(newer, story.folder / "newer")


def copying(newer, *files):
    return " && ".join(f"cp {shlex.quote(str(newer / name))} {name}" for name in files)


def upgrading(name, newer, *files):
    """A track that takes these files from the newer release."""
    return track(name, copying(newer, *files), files=list(files))


def boltons_tracks(newer):
    """One brings its tests first, which fail, and its code in the next round."""
    tracks = {
        name: upgrading(name, newer, f"boltons/{name}.py", f"tests/test_{name}.py")
        for name in BOLTONS_MODULES
    }
    code, tests = (copying(newer, path) for path in tracks["strutils"]["files"])
    tracks["strutils"]["command"] = f'if [ "$DUS_ROUND" = 0 ]; then {tests}; else {code}; fi'
    return list(tracks.values())


def upgraded(story, report, newer, tracks):
    """Whether the run ended on its base with just the tracks' files from the newer release."""
    files = [path for each in tracks for path in each["files"]]
    for path in files:
        shutil.copy(newer / path, story.root / path)
    story.git("add", *files)
    return story.git("write-tree") == story.git("rev-parse", f"{report['head']}^{{tree}}")


def _archive(release):
    folder = CACHE / release
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / f"{release}.lock"):
        if not any(folder.glob("*.tar.gz")):
            _download(release, folder)
    (archive,) = folder.glob("*.tar.gz")
    assert hashlib.sha256(archive.read_bytes()).hexdigest() == SHA256[release]
    return archive


def _download(release, folder):
    source_only = ["--no-deps", "--no-binary", release.partition("==")[0]]
    command = [sys.executable, "-m", "pip", "download", *source_only, "-d", folder, release]
    env = {**os.environ, "PIP_RETRIES": "2"}
    done = subprocess.run(command, capture_output=True, text=True, env=env, check=False)
    if done.returncode:
        pytest.skip(f"{release} could not be downloaded: {done.stderr[-500:]}")
