"""The tool that shows the current change where no command may run, as in a read-only skill."""

from typing import Annotated

from duscode.actors.agent.diffs import shortened
from duscode.actors.agent.tools.bench import Bench
from duscode.actors.agent.tools.reading import PAGE_CHARACTERS
from duscode.actors.agent.tools.tool import Arguments, Tool, about
from duscode.actors.drivers.copies.files import peek


class ShowChanges(Arguments, frozen=True):
    path: Annotated[str, about("Only this file or folder.")] = ""


def show_changes(bench: Bench, given: ShowChanges) -> str:
    copy, git = bench.assignment.copy, bench.assignment.copy.git
    homes = [ref for ref in bench.assignment.terms.default_refs if git.resolve(ref)]
    base = (git.fork_of("HEAD", *homes) if homes else None) or "HEAD"
    only = [str(bench.bounds.inside(given.path))] if given.path else []
    tree = peek(copy)
    if withheld := set(copy.withheld).intersection(git.changed_paths(base, tree)):
        tree = git.edit_tree(tree, dict.fromkeys(withheld))
    span = ("-r", "-M", base, tree, "--", *only)
    if not (summary := git.text("diff-tree", "--stat=200", "--stat-count=300", *span)):
        return "There is no change against the default branch, committed or not."
    commits = git.text("log", "--format=%h %s", "-30", f"{base}..HEAD")
    diff = bench.masker.mask(git.text("diff-tree", "-p", *span))
    more = "\n[Cut off. Give `path` to see the rest.]" if len(diff) > PAGE_CHARACTERS else ""
    return (
        f"Commits:\n{commits or '(none)'}\n\n{summary}\n\n{shortened(diff, PAGE_CHARACTERS)}{more}"
    )


SHOW_CHANGES = Tool(
    "show_changes",
    "Show the diff of all that the default branch lacks: this branch's commits, and what is "
    "uncommitted in your folder.",
    ShowChanges,
    show_changes,
    "reads",
    "looking at the changes {path}",
)
