"""What a repository's own files and history say about messages, descriptions and merging."""

import re
from posixpath import dirname

from duscode.actors.drivers.git.changes import read_texts
from duscode.actors.shipper.clerk.desk import Desk
from duscode.protocol.shipping.hosting import HostKind

_CONVENTIONAL = re.compile(r"[a-z]+(\([^)]*\))?!?: \S")
_TYPES = {
    "fix": r"fix|mend|correct|repair|apply",
    "docs": r"doc(s|ument)?",
    "test": r"tests?",
    "refactor": r"refactor|rename|simplify",
    "chore": r"merge|bring|run ci|bump|update|upgrade|remove",
}
_RECENT_COMMITS = 20
_TEMPLATE = re.compile(
    r"(.*/)?pull_request_template(\.md|\.txt)?|\.gitlab/.*/default\.md", re.IGNORECASE
)
_TEMPLATE_FOLDERS: dict[HostKind, tuple[str, ...]] = {
    "github": (".github/", "./", "docs/"),
    "gitlab": (".gitlab/merge_request_templates/",),
    "bitbucket": (".bitbucket/",),
    "gitea": ("./", ".forgejo/", ".gitea/", ".github/", "docs/"),
}
"""The first that has one counts."""
_INSTRUCTIONS = ("AGENTS.md", "CLAUDE.md", "CONTRIBUTING.md")
_MERGE_COMMAND = re.compile(
    r"(?im)^[ \t*>-]*(?:always )?(?:to )?merge\b(?: a| the)?"
    r"(?: (?:pull|merge) requests?| PRs?| MRs?| command)?(?: only)?"
    r"(?:,? (?:with|using|by running|run|via|through)|:) `([^`\n]+)`"
)
_NUMBER = re.compile(r"<(?:pr|mr|number|pr[-_ ]number|n)>|\{(?:pr|number)\}|\$PR\b", re.IGNORECASE)


def conventional(message: str) -> str:
    """The message with a type before it, as Conventional Commits has it."""
    if _CONVENTIONAL.match(message):
        return message
    fitting = (kind for kind, words in _TYPES.items() if re.match(rf"(?i)({words})\b", message))
    rest = message if message[1:2].isupper() else message[:1].lower() + message[1:]
    return f"{next(fitting, 'feat')}: {rest}"


def is_conventional(desk: Desk, base: str) -> bool:
    """Whether most of the base's latest commits have a type."""
    log = ("log", "--no-merges", "--format=%s", f"-n{_RECENT_COMMITS}")
    subjects = desk.git.text(*log, base, "--").splitlines()
    return 2 * sum(bool(_CONVENTIONAL.match(subject)) for subject in subjects) > len(subjects)


def template(desk: Desk, base: str) -> str:
    """The project's own for a pull request's description, or nothing."""
    folders = _TEMPLATE_FOLDERS[desk.host.kind]
    listed = desk.git.paths("ls-tree", "-z", "--name-only", "--full-tree", base, "--", *folders)
    paths = sorted(
        filter(_TEMPLATE.fullmatch, listed), key=lambda p: folders.index(f"{dirname(p) or '.'}/")
    )
    texts = read_texts(desk.git, [f"{base}:{path}" for path in paths])
    text = re.sub(r"(?s)\A---\n.*?\n---\n", "", next(iter(texts.values()), "") or "")
    return text.strip()[: desk.host.body_limit // 2]  # The rest is the Proof of Work's.


def merge_command(desk: Desk, base: str, number: int) -> str | None:
    """From the base's instructions, never the pull request's. GitHub merges only by its API."""
    if desk.host.kind == "github":
        return None
    texts = read_texts(desk.git, [f"{base}:{name}" for name in _INSTRUCTIONS]).values()
    commands = (found[1] for text in texts for found in _MERGE_COMMAND.finditer(text or ""))
    runnable = (each for each in commands if re.match(r"\w+ |\S*/", each) and each[:4] != "git ")
    return next((_NUMBER.sub(str(number), each) for each in runnable), None)
