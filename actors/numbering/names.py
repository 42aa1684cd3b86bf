"""Finds the migrations and decision records that a track added, by their names."""

import re
from typing import NamedTuple

PROSE = (".md", ".mdx", ".markdown", ".rst", ".txt", ".adoc")
DECISIONS = re.compile(r"(?i)(^|[/_-])(adrs?|decisions?|decision[_-](records|log))(/|\.\w+$|$)")
MIGRATIONS = re.compile(r"(?i)(^|[/_])(migrations?|migrate|alembic|flyway)(/|$)|/versions$")
NOT_THE_PROJECTS = re.compile(
    r"(?i)(^|/)(_*(fixtures?|snapshots?)_*|test_?data|vendor)/"
    r"|(^|/)((adr|\d+|x+|n+)[-_])*template\.(md|rst|txt|adoc)$"
)
UNKNOWN_NUMBER = r"(?:X{3,}|N{3,}|x{4}|n{4})\d?"
_NAMES = (
    re.compile(rf"([VU](?:\d{{1,3}}[._])*)(\d{{1,15}}|{UNKNOWN_NUMBER})(__.+)"),
    re.compile(rf"([A-Za-z]{{1,6}}-|)(\d{{1,15}}|{UNKNOWN_NUMBER})([-_.].+)"),
)
_TIMESTAMP = re.compile(r"\D*(\d{8}|(19|20)\d\d([-_.]?\d\d){2}|\d{6}[-_]\d{4})")
_RELEASE = re.compile(r"([A-Za-z]+-)?\d{1,2}[-_.]\d+[-_.]")
_SIDE_FILES = re.compile(r"(?i)/(assets|data|meta|seeds?)$")
_DIRECTION = re.compile(r"[-_](up|down|undo|rollback)$")
_SQL_FOLDER = re.compile(r"(?i)(^|/)(sql|schema|db|database)$")


class Name(NamedTuple):
    """`V1.3__add_tags.sql` is `V1.`, `3` and `__add_tags.sql`."""

    prefix: str
    digits: str
    rest: str

    def __str__(self) -> str:
        return "".join(self)

    @property
    def number(self) -> int | None:
        return int(self.digits) if self.digits.isdigit() else None

    @property
    def title(self) -> str:
        """The same for the files that apply and undo one migration."""
        return _DIRECTION.sub("", self.rest.split(".")[0])

    @property
    def stem(self) -> str:
        """How other files refer to it. A bare number keeps its suffix, to be told apart."""
        return self.prefix + self.digits + (self.rest.split(".")[0] or self.rest)

    @property
    def series(self) -> str:
        """Flyway's undo scripts are counted with its migrations."""
        return re.sub(r"^U(?![A-Za-z-])", "V", self.prefix)


def parse_name(name: str) -> Name | None:
    found = next(filter(None, (pattern.fullmatch(name) for pattern in _NAMES)), None)
    if not found or is_timestamped(name) or _RELEASE.match(name):
        return None
    return Name(*found.groups())


def is_timestamped(name: str) -> bool:
    return bool(_TIMESTAMP.match(name))


def numbered_part(path: str) -> tuple[str, Name] | None:
    """The folder and name of the file, or of a folder above it, where numbers are given out."""
    parts = path.split("/")
    for index, part in enumerate(() if NOT_THE_PROJECTS.search(path) else parts):
        folder = "/".join(parts[:index])
        if (name := parse_name(part)) and _is_counted(folder, name, path):
            return folder, name
    return None


def _is_counted(folder: str, name: Name, path: str) -> bool:
    if DECISIONS.search(folder):
        return str(name).endswith(PROSE)
    if path.endswith(PROSE) or _SIDE_FILES.search(folder):
        return False
    if MIGRATIONS.search(folder):
        return not folder.endswith("/versions") or (
            path.endswith((".py", ".sql")) and len(name.digits) > 2
        )
    flyway = name.series.startswith("V") and name.rest.startswith("__")
    plain = name.number is None or (len(name.digits) > 2 and bool(_SQL_FOLDER.search(folder)))
    return str(name).endswith(".sql") and (flyway or plain)
