import shlex
import shutil
import tempfile
from pathlib import Path

import pytest

from duscode.actors.drivers.copies.copy import Copy
from duscode.protocol.settings import Sandbox, Worktrees
from tests.support.shells import Site, needs_sandbox, write

pytestmark = needs_sandbox


@pytest.fixture
def site():
    """Always under /tmp, whatever TMPDIR says: that is the folder which the sandbox covers."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        yield Site(Path(folder), {"README.md": "one\n", ".duscode/config.json": "{}"})


def those_that(site, copy, template, paths, **options):
    """The paths for which the command succeeds."""
    words = " ".join(shlex.quote(str(path)) for path in paths)
    loop = f'for p in {words}; do ({template}) >/dev/null 2>&1 && echo "$p"; done; true'
    ran = site.run(copy, loop, **options)
    assert ran.exit_code == 0, ran
    return ran.output.splitlines()


def test_only_the_copy_the_temporary_folders_and_the_allowed_folders_are_writable(site):
    copy, other = site.copy(), site.copy("w-two")
    (site.folder / "allowed").mkdir()
    (copy.path / "way-out").symlink_to(site.home)
    writable = ["new", "README.md", ".duscode/tmp/new", "/tmp/new", f"{site.folder}/allowed/new"]
    refused = [".git", ".duscode/config.json", ".duscode/new", "../new", "way-out/new"]
    refused += [site.home / "new", site.root / "other", site.root / ".git/hooks/pre-commit"]
    refused += [other.path / "README.md", copy.git_dir / "HEAD", site.folder / "new"]
    settings = {"sandbox": Sandbox(write=(f"{site.folder}/allowed", str(site.root / ".git")))}
    paths = [*writable, *refused]
    assert those_that(site, copy, 'echo x >> "$p"', paths, settings=settings) == writable
    assert (site.folder / "allowed/new").exists()
    assert those_that(site, copy, 'mv "$p" moved', [".git", ".duscode", ".duscode/tmp"]) == []
    assert site.git("status", "--porcelain") == ""


def test_keys_duscodes_own_files_and_other_copies_are_hidden_even_where_named(site):
    copy = site.copy()
    others = [site.copy("w-two").path, site.copy("w-three", site.home / "trees").path]
    in_home = [".ssh/id_test", ".aws/credentials", ".config/gh/hosts.yml", ".netrc", "dus.env"]
    in_home += [f"duscode/{name}/file" for name in ("state", "config", "cache")]
    write(site.home, dict.fromkeys([*in_home, "notes.txt", "cluster"], "one"))
    site.environment["KUBECONFIG"] = str(site.home / "cluster")
    paths = [site.home / name for name in (*in_home, "cluster", "notes.txt")]
    paths += [other / "README.md" for other in others]
    settings = {"env_file": "~/dus.env", "worktrees": Worktrees("~/trees")}
    found = those_that(site, copy, 'grep one "$p"', paths, settings=settings, owners=True)
    assert found == [str(site.home / "notes.txt")]
    assert site.run(copy, f"test -e {site.places.user_runtime}/shells", owners=True).exit_code == 1
    settings = {"sandbox": Sandbox(read=("~/.aws", "~/duscode/state"))}
    assert str(paths[1]) in those_that(site, copy, 'grep one "$p"', paths, settings=settings)
    assert str(paths[5]) not in those_that(site, copy, 'grep one "$p"', paths, settings=settings)


def test_settings_files_are_shown_without_their_logins(site):
    write(site.home, {".npmrc": "registry=https://npm.example/\n//npm.example/:_authToken=abc\n"})
    site.git("remote", "add", "origin", "https://me:abc@git.example/r.git")
    ran = site.run(site.copy(), "cat ~/.npmrc; git remote get-url origin")
    assert ran.output == "registry=https://npm.example/\nhttps://git.example/r.git\n"


def test_git_can_be_read_but_not_changed(site):
    remote = site.home / "remote.git"
    site.git("init", "-q", "--bare", remote)
    copy, before = site.copy(), (site.root / ".git/config").read_bytes()
    write(copy.path, {"README.md": "two\n"})
    ran = site.run(copy, "git status -s && git diff --stat && git log --format=%s")
    assert (ran.exit_code, ran.output.splitlines()[::3]) == (0, [" M README.md", "Change"])
    changes = ["commit -am x", "branch new", "stash", "config a.b c", "update-ref -d HEAD"]
    assert those_that(site, copy, "git $p", [*changes, f"push {remote} HEAD:main"]) == []
    assert (site.root / ".git/config").read_bytes() == before
    assert "Duscode commits them" in site.run(copy, "git commit -am x").sandbox_hint


def test_git_works_in_a_copy_with_a_private_git_directory(site):
    folder = site.places.data / "_checks/0"
    copy = Copy(folder / "files", folder / "git")
    head = site.git("rev-parse", "HEAD")
    write(copy.git_dir, {"HEAD": head, "commondir": site.places.git_dir})
    write(copy.path, {".git": f"gitdir: {copy.git_dir}\n"})
    copy.git.run("reset", "--hard")
    assert site.run(copy, "git status -s; git rev-parse HEAD").output == head


def test_the_main_checkout_can_be_the_copy(site):
    copy = Copy(site.root, site.root / ".git")
    assert those_that(site, copy, 'echo x > "$p"', ["new", ".git/new", "../new"]) == ["new"]
    assert (site.root / "new").exists()


def test_a_submodules_pointer_cannot_be_changed_or_swapped(site):
    copy = site.copy()
    listing = '[submodule "a"]\n\tpath = libs/a\n[submodule "b"]\n\tpath = libs/b\n'
    write(copy.path, {".gitmodules": listing, "libs/a/.git": "gitdir: x\n"})
    (copy.path / "libs/b").mkdir()
    tries = ["touch libs/a/file", "touch libs/a/.git", "mkdir libs/b/.git"]
    tries += ["mv libs/a libs/c", "mv libs other"]
    assert those_that(site, copy, "$p", tries) == ["touch libs/a/file"]


def test_a_link_in_place_of_duscodes_folder_opens_nothing(site):
    copy = site.copy()
    write(site.home, {".ssh/tmp/id_test": "one"})
    shutil.rmtree(copy.path / ".duscode")
    (copy.path / ".duscode").symlink_to(site.home / ".ssh")
    assert those_that(site, copy, 'cat "$p"', [".duscode/tmp/id_test"]) == []
    assert not (site.home / ".ssh/tmp/.gitignore").exists()


@pytest.mark.parametrize(
    "command",
    [
        "sh {folder}/plain/run.sh",
        "sh '{folder}/two words/run.sh'",
        'sh -c "sh {folder}/plain/r*.sh"',
        "cd {folder}/plain&&sh ./run.sh",
        "sh {folder}/link/run.sh",
        "sh '{root}/untracked/run.sh'",
        'sh "$SCRIPT"',
    ],
)
def test_only_the_owners_commands_read_the_paths_that_they_name(site, command):
    script = {"run.sh": 'cat "$(dirname "$0")/data"; ! touch "$0" 2>/dev/null', "data": "found"}
    for folder in ("plain", "two words", "by variable", site.root / "untracked"):
        write(site.folder / folder, script)
    (site.folder / "link").symlink_to("plain")
    site.environment["SCRIPT"] = f"{site.folder}/by variable/run.sh"
    command, copy = command.format(folder=site.folder, root=site.root), site.copy()
    ran = site.run(copy, command, owners=True)
    assert (ran.exit_code, ran.output) == (0, "found")
    assert site.run(copy, command).exit_code != 0


def test_the_main_checkouts_ignored_files_stay_hidden_when_the_owner_names_the_project(site):
    write(site.root, {".env": "one"})
    assert site.run(site.copy(), f"cd '{site.root}'; cat .env", owners=True).exit_code == 1


def test_a_hidden_path_and_a_refused_write_are_named_as_the_sandboxs_doing(site):
    copy = site.copy()
    write(site.folder, {"data/file": "one"})
    assert "sandbox.read" in site.run(copy, f"cat {site.folder}/data/file").sandbox_hint
    assert "sandbox.write" in site.run(copy, "touch ~/new").sandbox_hint
    assert site.run(copy, f"cat {site.folder}/data/absent").sandbox_hint == ""
    assert site.run(copy, "touch ~/new; true").sandbox_hint == ""


def test_each_copy_has_its_own_cache_in_which_the_owners_downloads_can_be_read(site):
    crate = "registry/cache/index/a-1.0.crate"
    write(site.home, {f".cargo/{crate}": "crate\n", ".cargo/credentials.toml": "one"})
    site.commit({"Cargo.toml": ""})
    one, two = site.copy(), site.copy("w-two")
    command = f'cat "$CARGO_HOME/{crate}"; cd "$XDG_CACHE_HOME"; ls mine cargo; touch mine'
    assert "mine\n" not in site.run(one, command).output
    assert site.run(one, command).output == "crate\nmine\n\ncargo:\nregistry\n"
    assert "mine\n" not in site.run(two, command).output
    assert site.run(one, f'echo x > "$CARGO_HOME/{crate}"').exit_code != 0


def test_a_program_that_the_path_links_to_is_found(site):
    write(site.folder, {"tool/run": "#!/bin/sh\necho ran", "bin/other": ""})
    (site.folder / "tool/run").chmod(0o755)
    (site.folder / "bin/tool").symlink_to(site.folder / "tool/run")
    site.environment["PATH"] += f":{site.folder}/bin"
    assert site.run(site.copy(), "tool").output == "ran\n"


def test_cargo_can_update_its_copy_of_the_owners_index(site):
    entry = "registry/index/crates/.cache/de/mo/demo"
    write(site.home, {f".cargo/{entry}": "1.0\n"})
    site.commit({"Cargo.toml": ""})
    command = f'cd "$CARGO_HOME"; echo 1.1 >> {entry}; cat {entry}'
    assert site.run(site.copy(), command).output == "1.0\n1.1\n"
    assert (site.home / ".cargo" / entry).read_text() == "1.0\n"


def test_a_tools_usual_temporary_folder_is_free_even_if_the_project_lies_in_one_of_that_name(site):
    top = site.root.parts[2]
    assert (
        site.run(site.copy(), f"mkdir -p $TMPDIR/{top} && chmod 700 $TMPDIR/{top}").exit_code == 0
    )


def test_a_project_with_thousands_of_files_at_its_top_still_runs_commands(site):
    copy = site.copy()
    write(copy.path, {"src/app.py": "copy\n", **{f"{number}.txt": "" for number in range(3100)}})
    ran = site.run(copy, f"cat {shlex.quote(str(site.root))}/src/app.py 3099.txt")
    assert (ran.problem, ran.output) == ("", "copy\n")
