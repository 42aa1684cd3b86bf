"""The tools that every role has: read, search and list."""

import difflib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import Annotated

from pathspec import PathSpec

from duscode.actors.agent.excerpts import ends_of
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.bounds import Bounds
from duscode.actors.agent.tools.text_file import TextFile, lines_of
from duscode.actors.agent.tools.tool import Arguments, Tool, ToolError, about
from duscode.actors.drivers.git import shown

PAGE_LINES = 1000
PAGE_CHARACTERS = 40_000
MOST_MATCHES = 100
MOST_PATHS = 400
_LONGEST_LINE = 2000
_LONGEST_MATCH = 300
_GLOB = "A pattern as in .gitignore: `*.py`, `src/**/*.{ts,tsx}`, a folder, or `**` for all."


class ReadFile(Arguments, frozen=True):
    path: Annotated[str, about("From the project's root.")]
    offset: Annotated[int, about("The first line to show, from 1.", ge=0)] = 1
    limit: Annotated[int, about("How many lines to show.", ge=1)] = PAGE_LINES


class Search(Arguments, frozen=True):
    pattern: Annotated[str, about("A Perl-style regular expression.", min_length=1)]
    glob: Annotated[str, about(f"Search only these files. {_GLOB}")] = "**"
    ignore_case: bool = False


class ListFiles(Arguments, frozen=True):
    glob: Annotated[str, about(_GLOB)]


def read_file(bench: Bench, given: ReadFile) -> str:
    bounds = Bounds(bench.outputs) if given.path.startswith(f"{bench.outputs}/") else bench.bounds
    lines = _masked_lines(bench, bounds, bounds.inside(given.path))
    first = max(given.offset, 1)
    if first > len(lines):
        return f"[The file has {len(lines)} lines.]"
    page: list[str] = []
    size = 0
    for number, line in enumerate(lines[first - 1 : first - 1 + given.limit], first):
        page.append(f"{number}\t{ends_of(line, _LONGEST_LINE)}")
        if (size := size + len(page[-1]) + 1) > PAGE_CHARACTERS:
            break
    if (last := first - 1 + len(page)) < len(lines):
        page.append(f"[Lines {first}-{last} of {len(lines)}. Use offset={last + 1} to read on.]")
    return "\n".join(page)


def search(bench: Bench, given: Search) -> str:
    found = _matching_lines(bench, given)
    rows = list(itertools.islice(_rows(bench, found), MOST_MATCHES + 1))
    if len(rows) > MOST_MATCHES:
        rows[-1] = f"[More matches are left out; {len(found)} files match. Narrow the search.]"
    return "\n".join(rows) or "No matches. Files that git ignores are not searched."


def list_files(bench: Bench, given: ListFiles) -> str:
    paths = list(filter(_matcher(given.glob), _project_files(bench)))
    if len(paths) <= MOST_PATHS:
        return "\n".join(map(shown, paths)) or "No files match. Those that git ignores never do."
    # The top of the tree says most about a project, so that is what is kept.
    top = sorted(sorted(paths, key=lambda path: path.count("/"))[:MOST_PATHS])
    note = f"[{len(paths) - MOST_PATHS} more files lie as deep or deeper. Narrow the glob.]"
    return "\n".join([*map(shown, top), note])


def missing(bench: Bench, path: PurePosixPath) -> ToolError:
    files = _project_files(bench)
    same_name = [each for each in files if each.rpartition("/")[2] == path.name]
    beside = [each for each in files if each.rpartition("/")[0] == str(path).rpartition("/")[0]]
    near = same_name[:3] or difflib.get_close_matches(str(path), beside[:2000], cutoff=0.8)
    hint = f"Did you mean {' or '.join(map(shown, near))}?" if near else "Try list_files."
    return ToolError(f"There is no file {path}. {hint}")


def _masked_lines(bench: Bench, bounds: Bounds, path: PurePosixPath) -> list[str]:
    """Masked as a whole, since one line of a private key does not show what it is."""
    if (content := bounds.read(path)) is None:
        raise missing(bench, path)
    return lines_of(bench.masker.mask(TextFile.of(content).plain))


def _project_files(bench: Bench) -> list[str]:
    git = bench.assignment.copy.git
    present = git.paths("ls-files", "-z", "--cached", "--others", "--exclude-standard")
    gone = git.paths("ls-files", "-z", "--deleted")
    return sorted(path for path in set(present) - set(gone) if not path.startswith(".duscode/tmp/"))


def _matching_lines(bench: Bench, given: Search) -> dict[str, list[int]]:
    options = [
        "--untracked",
        "-Inz",
        "--no-color",
        "--no-column",
        f"--max-count={MOST_MATCHES + 1}",
    ]
    options += ["--ignore-case"] * given.ignore_case
    for syntax in ("--perl-regexp", "--extended-regexp"):
        arguments = ("grep", *options, syntax, "-e", given.pattern.replace("\0", r"\x00"))
        output = bench.assignment.copy.git.run(*arguments, allow=(0, 1, 128))
        if "USE_LIBPCRE" not in output.error:
            break
    if output.code == 128:
        raise ToolError(f"{output.error}. To find ( [ * + ? as text, put a backslash before it.")
    found = defaultdict(list)
    for row in re.finditer(rb"([^\0]*)\0(\d+)\0.*\n", output.out):
        found[os.fsdecode(row[1])].append(int(row[2]))
    return {path: found[path] for path in filter(_matcher(given.glob), found)}


def _rows(bench: Bench, found: dict[str, list[int]]) -> Iterator[str]:
    for path, numbers in found.items():
        try:
            lines = _masked_lines(bench, bench.bounds, bench.bounds.inside(path))
        except (ToolError, OSError):
            yield f"{shown(path)}: matches, but cannot be shown"
            continue
        for number in filter(lambda number: number <= len(lines), numbers):
            yield f"{shown(path)}:{number}: {ends_of(lines[number - 1], _LONGEST_MATCH)}"


def _matcher(glob: str) -> Callable[[str], bool]:
    glob = glob.strip().removeprefix("./")
    patterns = ["**" if glob in ("", ".") else glob]
    if choice := re.fullmatch(r"([^{]*)\{([^{}]*)\}(.*)", glob):
        patterns += [f"{choice[1]}{option}{choice[3]}" for option in choice[2].split(",")]
    # Brackets are as often a folder's name, as in `app/[id]`, as a set of characters.
    patterns += [re.sub(r"[\[\]]", r"\\\g<0>", pattern) for pattern in patterns]
    try:
        return PathSpec.from_lines("gitignore", patterns).match_file
    except (ValueError, re.error):
        raise ToolError(f"That is not a valid glob. {_GLOB}") from None


READ_FILE = Tool(
    "read_file",
    "Read a text file. Each line comes after its number and a tab, which are not part of the "
    "file. A long file comes in pages. Ask for several files at once when you can.",
    ReadFile,
    read_file,
    "reads",
    "reading {path}",
)
SEARCH = Tool(
    "search",
    "Find the lines that match a pattern in the project's files, as `path:line: text`.",
    Search,
    search,
    "reads",
    "searching for {pattern}",
)
LIST_FILES = Tool(
    "list_files",
    "List the project's files that match a glob, without those that git ignores.",
    ListFiles,
    list_files,
    "reads",
    "listing {glob}",
)
