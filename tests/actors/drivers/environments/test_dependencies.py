import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

from duscode.actors.drivers.copies.copy import Copy
from duscode.actors.drivers.environments.dependencies import forget, prepare
from duscode.actors.drivers.shell.shell import Shell
from duscode.protocol.terms import Recipe
from tests.support.shells import PYTHON, Site, either_way, needs_sandbox, write

# Leaves what a real editable install does: a link to the sources, and a script's interpreter.
INSTALL = """
echo installing
python3 -m venv --without-pip .venv
packages=$(echo .venv/lib/*/site-packages)
echo "$PWD/src" > $packages/app.pth
mkdir $packages/library; cp requirements.txt $packages/library/__init__.py
printf '#!%s\\nimport app, library; print(app.WHOSE, library.V)\\n' "$PWD/.venv/bin/python" > .venv/bin/show
chmod +x .venv/bin/show
touch "$packages/$(printf 'caf\\351')"
"""  # noqa: E501
FILES = {"install.sh": INSTALL, "requirements.txt": "V = 1\n", "src/app.py": "WHOSE = 'base'\n"}


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path, FILES)


def set_up(site, copy, confinement="off", setup="sh install.sh", detected=True):
    terms = site.terms(confinement, Recipe(setup=setup, setup_detected=detected))
    with Shell(terms, copy, site.environment) as shell:
        return prepare(shell, terms, copy, log=site.log, network=False)


def installs(site):
    return site.log.read_text().count("installing")


def library(copy):
    return next(copy.path.glob(".venv/lib/*/site-packages")) / "library/__init__.py"


@either_way
def test_one_build_serves_copies_made_at_once_and_each_runs_its_own_code(site, confinement):
    copies = [site.copy(), site.copy("w-two"), site.copy("w-3", site.root / "in here")]
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda copy: set_up(site, copy, confinement), copies)) == [None] * 3
    assert installs(site) == 1
    for copy in copies:
        assert site.git("status", "--porcelain", cwd=copy.path) == ""
        write(copy.path, {"src/app.py": f"WHOSE = {copy.path.name!r}\n"})
    for copy in copies:
        assert site.run(copy, ".venv/bin/show", confinement).output == f"{copy.path.name} 1\n"


@either_way
def test_a_change_to_one_copys_packages_reaches_no_other(site, confinement):
    builder, other, later = (site.copy(name) for name in ("w-one", "w-two", "w-three"))
    assert set_up(site, builder, confinement) is set_up(site, other, confinement) is None
    assert site.run(builder, f"echo 'V = 9' > '{library(builder)}'", confinement).exit_code == 0
    assert set_up(site, later, confinement) is None
    assert [library(copy).read_text() for copy in (other, later)] == ["V = 1\n"] * 2


def test_a_recycled_copy_gets_its_environment_back_as_it_was_built(site):
    copy = site.copy()
    set_up(site, copy)
    untouched = (copy.path / ".venv/bin/Activate.ps1").stat()
    facts = library(copy).stat()
    library(copy).write_text("V = 9\n")
    os.utime(library(copy), ns=(facts.st_atime_ns, facts.st_mtime_ns))
    write(library(copy).parent, {"added/file": ""})
    (copy.path / ".venv/pyvenv.cfg").unlink()
    shutil.rmtree(copy.path / ".venv/include")
    (copy.path / ".venv/include").symlink_to(site.home)
    forget(copy)
    site.git("clean", "-qffdx", cwd=copy.path)
    moved = Copy(copy.path.with_name("w-moved"), copy.git_dir)
    site.git("worktree", "move", copy.path, moved.path)
    assert set_up(site, moved) is None
    assert site.run(moved, ".venv/bin/show", "off").output == "base 1\n"
    assert not (library(moved).parent / "added").exists()
    assert not (moved.path / ".venv/include").is_symlink()
    assert (moved.path / ".venv/bin/Activate.ps1").stat().st_ctime_ns == untouched.st_ctime_ns
    assert installs(site) == 1


def test_an_environment_returns_after_a_reset_without_warning(site):
    copy = site.copy()
    set_up(site, copy)
    site.git("clean", "-qffdx", cwd=copy.path)
    assert set_up(site, copy) is None
    assert (site.run(copy, ".venv/bin/show", "off").output, installs(site)) == ("base 1\n", 1)


def test_other_manifests_get_another_environment_free_of_what_was_installed_by_hand(site):
    one, two = site.copy(), site.copy("w-two")
    set_up(site, one)
    write(one.path, {"requirements.txt": "V = 2\n", "node_modules/by-hand": ""})
    write(one.path, {".venv/by-hand": ""})
    assert set_up(site, one) is set_up(site, two) is None
    assert [library(copy).read_text() for copy in (one, two)] == ["V = 2\n", "V = 1\n"]
    assert (installs(site), list(site.places.data.rglob("by-hand"))) == (2, [])


@pytest.mark.parametrize(
    "build",
    [
        "mkdir -p dist; cp src/app.py dist",
        "d=$(echo .venv/lib/*/site-packages)/app-1.dist-info; mkdir $d; "
        "echo '{\"dir_info\": {}}' > $d/direct_url.json",
    ],
)
def test_a_set_up_that_builds_the_projects_code_runs_in_every_copy(site, build):
    setup = f"sh install.sh; {build}; cp src/app.py .venv/built"
    one, two = site.copy(), site.copy("w-two")
    write(two.path, {"src/app.py": "changed"})
    assert set_up(site, one, setup=setup) is set_up(site, two, setup=setup) is None
    assert (two.path / ".venv/built").read_text() == "changed"


def test_a_failed_build_is_returned_and_not_kept(site):
    copy = site.copy()
    setup = "sh install.sh; test -e works"
    assert set_up(site, copy, setup=setup).exit_code == 1
    write(copy.path, {"works": ""})
    assert set_up(site, copy, setup=setup) is None
    assert library(copy).exists()


def test_the_owners_set_up_runs_in_each_copy_but_never_in_the_main_checkout(site):
    for copy in (site.copy(), site.copy("w-two"), Copy(site.root, site.root / ".git")):
        assert set_up(site, copy, setup="echo installing", detected=False) is None
    assert installs(site) == 2


def test_with_nothing_to_do_nothing_runs(site):
    assert set_up(site, site.copy(), setup=None) is None
    assert not site.log.exists()


@needs_sandbox
def test_a_removed_copys_private_folder_goes_when_the_next_is_made(site):
    gone, stays = site.copy(), site.copy("w-two")
    for copy in (gone, stays):
        site.run(copy, 'touch "$XDG_CACHE_HOME/$(basename "$PWD")"')
    site.git("worktree", "remove", "--force", gone.path)
    site.run(site.copy("w-three"), "true")
    assert [file.name for file in site.places.data.glob("_private/*/cache/w-*")] == ["w-two"]


@either_way
def test_with_no_set_up_a_copy_borrows_the_owners_packages(site, confinement):
    site.commit({"packages/a/package.json": "{}", "packages/a/name": "owner\n"})
    subprocess.run([PYTHON, "-m", "venv", "--without-pip", site.root / ".venv"], check=True)
    write(next(site.root.glob(".venv/lib/*/site-packages")), {"app.pth": f"{site.root}/src\n"})
    write(site.root, {"node_modules/b/name": "b\n", "packages/a/node_modules/c/name": "c\n"})
    (site.root / "node_modules/@x").mkdir()
    (site.root / "node_modules/@x/a").symlink_to("../../packages/a")
    copy = site.copy()
    assert set_up(site, copy, confinement, setup=None) is None
    assert site.git("status", "--porcelain", cwd=copy.path) == ""
    write(copy.path, {"packages/a/name": "copy\n", "src/app.py": "print('copy')"})
    command = (
        "mkdir node_modules/.vite-temp; .venv/bin/python -c 'import app'; "
        "cat node_modules/@x/a/name node_modules/b/name packages/a/node_modules/c/name"
    )
    assert site.run(copy, command, confinement).output == "copy\ncopy\nb\nc\n"
    if confinement == "sandbox":
        assert site.run(copy, "echo x > node_modules/b/name").exit_code != 0


@needs_sandbox
@pytest.mark.skipif(not shutil.which("npm"), reason="npm is not installed")
def test_a_real_npm_workspace_links_to_each_copys_own_packages(tmp_path):
    files = {
        "package.json": json.dumps({"name": "top", "workspaces": ["a"]}),
        "a/package.json": json.dumps({"name": "a", "version": "1.0.0"}),
        "a/index.js": "console.log('base')",
    }
    site, setup = Site(tmp_path, files), "npm install --offline --no-package-lock --no-audit"
    one, two = site.copy(), site.copy("w-two")
    assert set_up(site, one, "sandbox", setup) is set_up(site, two, "sandbox", setup) is None
    write(two.path, {"a/index.js": "console.log('two')"})
    assert site.run(two, "node -e 'require(\"a\")'").output == "two\n"
    assert site.log.read_text().count("added 1 package") == 1
