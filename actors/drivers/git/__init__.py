"""Runs git: raw output, a time limit, no hooks, and nothing written to the shared config."""

import contextlib
import os
import shutil
import subprocess
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

from duscode.protocol.checks import Revision
from duscode.protocol.errors import DuscodeError
from duscode.protocol.terms import Author

# GitPython would otherwise refuse to load where git is only on the PATH that a run brings.
os.environ.setdefault("GIT_PYTHON_REFRESH", "quiet")
import git

TIMEOUT_SECONDS = 540
# Each overrides a setting of the owner's that would change what Duscode reads, writes or runs.
_OPTIONS = (
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    # Git's default leaves new objects unsynced, and the journal must never name a lost one.
    "core.fsync=committed",
    "core.fsyncMethod=batch",
    "core.ignoreStat=false",
    "core.quotePath=false",
    "core.safecrlf=false",
    "core.splitIndex=false",
    "commit.gpgSign=false",
    "gc.auto=0",
    "i18n.commitEncoding=UTF-8",
    "i18n.logOutputEncoding=UTF-8",
    "log.showSignature=false",
    "maintenance.auto=false",
    "submodule.recurse=false",
    "worktree.useRelativePaths=false",  # Git would note that in the shared config.
)
_ENVIRONMENT = {"GIT_TERMINAL_PROMPT": "0", "GIT_OPTIONAL_LOCKS": "0", "GIT_LITERAL_PATHSPECS": "1"}


class GitError(DuscodeError):
    """Git failed. The message holds its own words."""


class Output(NamedTuple):
    code: int
    out: bytes
    error: str

    @property
    def paths(self) -> list[str]:
        """For a command that was given `-z`."""
        return [os.fsdecode(path) for path in self.out.split(b"\0") if path]


class Entry(NamedTuple):
    """One file of a tree."""

    mode: str
    blob: str


class Git:
    """One git directory, always named outright so that no folder's `.git` can redirect it.

    Paths are decoded with `os.fsdecode`; pass them through `shown` before they enter a message.
    """

    def __init__(
        self, git_dir: Path | str, work_tree: Path | str | None = None, index: Path | None = None
    ) -> None:
        self._env = {**_ENVIRONMENT, **({"GIT_INDEX_FILE": str(index)} if index else {})}
        self.git_dir = Path(git_dir)
        self.work_tree = Path(work_tree) if work_tree else None
        self._git = git.Git(self.work_tree or self.git_dir)
        self._prefix = ["git", f"--git-dir={git_dir}"]
        self._prefix += [f"--work-tree={work_tree}"] if work_tree else []
        self._prefix += [word for option in _OPTIONS for word in ("-c", option)]

    def run(
        self,
        *arguments: str,
        stdin: bytes = b"",
        allow: Collection[int] = (0,),
        env: Mapping[str, str] | None = None,
        to_the_end: bool = False,
        holding: Sequence[int] = (),
    ) -> Output:
        """Raises `GitError` unless the exit code is one of `allow`.

        `to_the_end` lets a short command finish even if its actor is ended meanwhile.
        `holding` are descriptors that it keeps open for as long as it runs.
        """
        if not (self.work_tree or self.git_dir).is_dir():
            raise GitError(f"The folder {self.work_tree or self.git_dir} is gone.")
        handle = self._git.execute(
            [*self._prefix, *arguments],
            istream=subprocess.PIPE,
            as_process=True,
            start_new_session=to_the_end,
            pass_fds=holding,
            env={**self._env, **(env or {})},
        )
        process = handle.proc
        assert process is not None
        try:
            out, error = process.communicate(stdin, timeout=TIMEOUT_SECONDS)
        except subprocess.TimeoutExpired:
            process.terminate()  # On KILL, git would leave its locks behind.
            raise GitError(f"git {arguments[0]} did not end within {TIMEOUT_SECONDS} s.") from None
        output = Output(process.returncode, out, error.decode(errors="replace").strip())
        if output.code in allow:
            return output
        if output.code < 0:
            raise GitError(f"git {arguments[0]} was killed, by signal {-output.code}. Try again.")
        raise GitError(f"git {arguments[0]} failed (exit {output.code}): {output.error}")

    def text(self, *arguments: str, stdin: bytes = b"") -> str:
        """The output as text for people, without its last line end."""
        return self.run(*arguments, stdin=stdin).out.decode(errors="replace").removesuffix("\n")

    def paths(self, *arguments: str) -> list[str]:
        """The output of a command that was given `-z`."""
        return self.run(*arguments).paths

    def paths_of_each(self, *commands: Sequence[str]) -> list[list[str]]:
        return [output.paths for output in self.run_each(*commands)]

    def run_each(self, *commands: Sequence[str]) -> list[Output]:
        """For commands that scan a large tree and can do so side by side."""
        with ThreadPoolExecutor(len(commands)) as threads:
            return list(threads.map(lambda command: self.run(*command), commands))

    def resolve(self, revision: str) -> str | None:
        found = self.run("rev-parse", "-q", "--verify", "--end-of-options", revision, allow=(0, 1))
        return found.out.decode().strip() or None

    def set_ref(self, ref: str, commit: str) -> None:
        """For a ref that only the caller writes."""
        self.clear_lock(ref)
        self.run("update-ref", "--no-deref", ref, commit)

    def clear_lock(self, ref: str) -> None:
        """Remove the lock that a killed git left on a ref that only the caller writes."""
        with contextlib.suppress(FileNotFoundError, NotADirectoryError):
            (self.git_dir / f"{ref}.lock").unlink()

    def revision(self, name: str) -> Revision:
        """The commit that a ref or an id names, and its tree."""
        commit = self.text("log", "-1", "--format=%H %T", name, "--")
        return Revision(*commit.split())

    def tree_of(self, commit: str) -> str:
        return self.text("rev-parse", "--verify", f"{commit}^{{tree}}")

    def is_ancestor(self, older: str, newer: str) -> bool:
        return self.run("merge-base", "--is-ancestor", older, newer, allow=(0, 1)).code == 0

    def fork_of(self, commit: str, *others: str) -> str | None:
        """Where the commit parted from the others. None if they share no history."""
        return self.run("merge-base", commit, *others, allow=(0, 1)).out.decode().strip() or None

    def current_branch(self) -> str | None:
        ref = os.fsdecode(self.run("symbolic-ref", "-q", "HEAD", allow=(0, 1)).out)
        return shown(ref).removesuffix("\n").removeprefix("refs/heads/") or None

    def patch(self, old: str, new: str, *, binary: bool = False) -> bytes:
        flags = ["-r", "-p", "-M", *(["--binary"] if binary else [])]
        return self.run("diff-tree", *flags, old, new).out

    def changed_paths(self, old: str, new: str) -> list[str]:
        """A renamed file counts under both its names."""
        return self.paths("diff-tree", "-r", "-z", "--name-only", "--no-renames", old, new)

    def changed_files(self, old: str, new: str) -> dict[str, tuple[Entry | None, Entry | None]]:
        """Each of the changed paths, with its file before and after."""
        rows, found = self.paths("diff-tree", "-r", "-z", "--no-renames", old, new), {}
        for facts, path in zip(rows[::2], rows[1::2], strict=True):
            old_mode, mode, old_blob, blob, status = facts.removeprefix(":").split()
            before = None if status == "A" else Entry(old_mode, old_blob)
            found[path] = (before, None if status == "D" else Entry(mode, blob))
        return found

    def files(self, tree: str, among: Collection[str] = ()) -> dict[str, Entry]:
        """All of them. Given the paths that matter, it may leave others out, and so be quicker."""
        listing = (
            "ls-tree",
            "-rz",
            "--full-tree",
            tree,
            "--",
            *(among if len(among) < 200 else ()),
        )
        rows = (row.split("\t", 1) for row in self.paths(*listing))
        return {path: Entry(facts[:6], facts.rsplit(" ", 1)[1]) for facts, path in rows}

    def read(self, tree: str, path: str) -> bytes | None:
        found = self.run("cat-file", "blob", f"{tree}:{path}", allow=(0, 128))
        return found.out if found.code == 0 else None

    def write_blob(self, content: bytes) -> str:
        return self.text("hash-object", "-w", "--stdin", stdin=content)

    def edit_tree(self, tree: str, changes: Mapping[str, Entry | None]) -> str:
        """A tree like `tree`, with these files put in, or taken out where the entry is None."""
        with self.with_scratch_index() as git:
            git.run("read-tree", tree)
            git.stage(changes, len(tree))
            return git.text("write-tree")

    def stage(self, changes: Mapping[str, Entry | None], id_length: int) -> None:
        """Put these files into the index, or take them out where the entry is None."""
        gone = Entry("0", "0" * id_length)
        rows = (f"{' '.join(entry or gone)}\t{path}" for path, entry in changes.items())
        self.run("update-index", "-z", "--index-info", stdin=nul_separated(rows))

    @contextlib.contextmanager
    def with_scratch_index(self, like: Path | None = None) -> Iterator["Git"]:
        """The same git directory with an index of its own: a copy of `like`, or an empty one."""
        with tempfile.TemporaryDirectory() as folder:
            index = Path(folder, "index")
            if like and like.exists():
                shutil.copy2(like, index)  # Git compares the index's time with its files'.
            yield Git(self.git_dir, self.work_tree, index)

    def commit(self, tree: str, parents: Iterable[str], message: str, author: Author) -> str:
        own = (author.name, author.email)
        env = {
            f"GIT_{role}_{part}": value
            for role, who in (("AUTHOR", own), ("COMMITTER", author.committer or own))
            for part, value in zip(("NAME", "EMAIL"), who, strict=True)
        }
        flags = [word for parent in parents for word in ("-p", parent)]
        text = message.replace("\0", "").encode()
        return self.run("commit-tree", tree, *flags, stdin=text, env=env).out.decode().strip()


def nul_separated(paths: Iterable[str]) -> bytes:
    return b"".join(os.fsencode(path) + b"\0" for path in paths)


def shown(path: str) -> str:
    """A path as valid text, with bytes that are not UTF-8 written as escapes."""
    return os.fsencode(path).decode(errors="backslashreplace")
