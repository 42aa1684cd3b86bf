"""The tools that every role has: read, search and list."""

import difflib
import itertools
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Annotated

from duscode.actors.agent.excerpts import ends_of
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.bounds import Bounds
from duscode.actors.agent.tools.globs import ABOUT_GLOBS, matcher
from duscode.actors.agent.tools.text_file import TextFile, lines_of
from duscode.actors.agent.tools.tool import Arguments, Tool, ToolError, about
from duscode.actors.drivers.git import shown

PAGE_LINES = 1000
PAGE_CHARACTERS = 40_000
MOST_MATCHES = 100
MOST_PATHS = 400
_LONGEST_LINE = 2000
_LONGEST_MATCH = 300
_NO_MATCHES = "No matches. Binary and UTF-16 files, and those that git ignores, are not searched."


class ReadFile(Arguments, frozen=True):
    path: Annotated[str, about("From the project's root.")]
    offset: Annotated[int, about("The first line to show, from 1.", ge=0)] = 1
    limit: Annotated[int, about("How many lines to show.", ge=1)] = PAGE_LINES


class Search(Arguments, frozen=True):
    pattern: Annotated[str, about("A Perl-style regular expression.", min_length=1)]
    glob: Annotated[str, about(f"Search only these files. {ABOUT_GLOBS}")] = "**"
    ignore_case: bool = False


class ListFiles(Arguments, frozen=True):
    glob: Annotated[str, about(ABOUT_GLOBS)] = "**"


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
    return "\n".join(rows) or _NO_MATCHES


def list_files(bench: Bench, given: ListFiles) -> str:
    paths = list(filter(matcher(given.glob), _project_files(bench)))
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
    options = ["--untracked", "-Inz", "--no-color", "--no-column"]
    options.append(f"--max-count={MOST_MATCHES + 1}")
    if given.ignore_case:
        options.append("--ignore-case")
    plain = given.pattern.replace("\0", r"\x00")
    # The model is shown neither a BOM nor a CR, so `^` and `$` must not stop at one.
    perl = "(*ANYCRLF)" + re.sub(r"^\^", "^(?:\ufeff)?", plain)
    for syntax, pattern in (("--perl-regexp", perl), ("--extended-regexp", plain)):
        arguments = ("grep", *options, syntax, "-e", pattern)
        output = bench.assignment.copy.git.run(*arguments, allow=(0, 1, 128))
        if "USE_LIBPCRE" not in output.error:
            break
    if output.code == 128:
        problem = output.error.replace(perl, plain)
        raise ToolError(f"{problem}. To find ( [ * + ? as text, put a backslash before it.")
    found = defaultdict(list)
    for row in re.finditer(rb"([^\0]*)\0(\d+)\0.*\n", output.out):
        found[os.fsdecode(row[1])].append(int(row[2]))
    return {path: found[path] for path in filter(matcher(given.glob), found)}


def _rows(bench: Bench, found: dict[str, list[int]]) -> Iterator[str]:
    for path, numbers in found.items():
        try:
            lines = _masked_lines(bench, bench.bounds, bench.bounds.inside(path))
        except (ToolError, OSError):
            yield f"{shown(path)}: matches, but cannot be shown"
            continue
        for number in filter(lambda number: number <= len(lines), numbers):
            yield f"{shown(path)}:{number}: {ends_of(lines[number - 1], _LONGEST_MATCH)}"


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
