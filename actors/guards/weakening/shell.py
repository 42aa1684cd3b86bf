"""Splits shell text into its commands, and tells which of them check something."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_PIECE = re.compile(
    r"""(?<!\S)#[^\n]*|&&|\|\||[;|\n()]|&(?=\s|$)"""
    r"""|(?:\$\{\{[^\n]{,300}?\}\}|\$\([^()\n]{,300}\)|"[^"]{,2000}"|'[^']{,2000}'|[<>]&|[^\s;"""
    r"""|&()])+"""
)
_FAMILIES = {
    "test": r"pytest|py\.test|unittest|nosetests|doctest|_?mocha|jest|vitest|ava|tap|karma"
    r"|playwright test|node --test"
    r"|cypress run|go test|gotestsum|cargo (?:(?:hack )?test|nextest|miri|llvm-cov|tarpaulin)"
    r"|(?:deno|bun|cross) test|bats|borp|tape|jasmine|uvu|ginkgo|trial|runtests|airtap|testem",
    "lint": r"ruff|flake8|pylint|pyflakes|pycodestyle|black|isort|codespell|typos|eslint|tslint"
    r"|stylelint|biome|oxlint|prettier|golangci|golint|staticcheck|go vet|gofmt|clippy|cargo fmt"
    r"|rustfmt|shellcheck|xo|jshint|yapf|pydocstyle|revive|errcheck|gofumpt|goimports|standard",
    "types": r"mypy|pyright|ty check|pyrefly|tsc|tsd|flow check|cargo (?:check|hack)",
    "audit": r"bandit|pip[-_]audit|(?:npm|cargo|yarn|pnpm) (?:audit|deny)|govulncheck|gosec|codeql",
    "coverage": r"coverage (?:report|xml)|coveralls|codecov|nyc check-coverage",
    "build": r"cargo (?:build|doc|bench|semver-checks|udeps)|go build|sphinx-build|twine check"
    r"|check-manifest",
    "any": r"tox|nox|pre-commit",
}
_TOOL = re.compile(
    r"(?<![\w.=:$-])(?:"
    + "|".join(f"(?P<{family}>{tools})" for family, tools in _FAMILIES.items())
    + r")(?:-lint|-action|-check|-format)?(?![\w.=:-])"
)
CHECK_NAME = re.compile(
    r"(?<![a-z])(?:(?!latest)[a-z]{,8}(?:tests?|check)|lint|ci|verify|clippy|vet|e2e|cov(?:erage)?)\d*(?![a-z])"
)
_RUNNER = re.compile(
    r"(?:make|\$\(MAKE\)|just|task|npm|yarn|pnpm|bun|hatch|pdm|poe|run-[sp]|npm-run-all|turbo)$"
)
_NO_WORK = re.compile(
    r"echo|printf|true|:|exit|cd|set|export|source|\.|mkdir|rm|cp|mv|ls|cat|tee|tail|head|sleep"
    r"|touch|trap|curl"
    r"|mount|ln|tar|unzip|wget|which|command|chmod|fi|done|esac|for|case|local|pushd|popd|\[\[?|\}|"
)
_INSTALLS = re.compile(
    r"(?:\S+ ){,3}\S*(?:pip[3x]?|uv|poetry|pdm|pipenv|conda|mamba|npm|yarn|bun|go|cargo|rustup"
    r"|apt(?:-get)?|apk|brew|gem|bundle|composer|pre-commit|playwright)"
    r"(?: (?!run )\S+){,2} (?:(?:un)?install|add|sync|get|download|fetch|rm|ci|i)(?: |$)|yarn$"
)
_MEASURED = re.compile(r"coverage run|\b(?:nyc|c8|istanbul) ")
_LEADS = re.compile(r"if|then|else|elif|do|time|exec|sudo|env|\{|!")
_VARIABLE = re.compile(r"[A-Z_]+=")
_PYTEST = re.compile(r'^"?\$\{?(?=PYTEST\b).*')
_ERREXIT = re.compile(r"set .*?([-+])(?:[a-z]*e|o errexit)")
_RESCUES = ("true", ":", "echo", "/bin/true", "[", "[[")
_MOST_WORDS = 500


class Command(NamedTuple):
    words: tuple[str, ...]
    is_forgiven: bool = False  # Its failure does not fail what runs it.
    conditions: int = 0  # How many tests must hold for it to run.

    @property
    def text(self) -> str:
        return " ".join(self.words)


class Purpose(NamedTuple):
    tool: str
    family: str  # "test", "lint" and so on; "any" for what runs other checks; "" if it is no check.
    arguments: tuple[str, ...]


def commands_of(script: str, stops_at_failure: bool) -> Iterator[Command]:
    """The commands that can run. `stops_at_failure` is the state of `set -e` at the start."""
    chains = list(_chains(script))
    reads_status = bool(re.search(r"\$\?|PIPESTATUS", script))
    pipes_fail, around, ways_out = "pipefail" in script, list[int](), 0
    ends = ("fi", "done", "}", "esac")
    last = max((i for i, chain in enumerate(chains) if chain[0][0][0] not in ends), default=0)
    for index, chain in enumerate(chains):
        first = chain[0][0]
        if first[0] in ("if", "case", "{") or first[-1] == "{":
            signs = [sign for _, sign in chain]
            around.append(max(2 + signs.count("&&") - signs.count("||"), 1))
        elif first[0] in ("fi", "esac", "}"):
            del around[-1:]
        depth, is_gated = len(around), first[0] in ("[", "[[", "test") and bool(chain[1:])
        if first[0] == "set" and (flag := _ERREXIT.match(" ".join(first))):
            stops_at_failure = flag[1] == "-"
        if first[first[0] == "then" :] in (["exit"], ["exit", "0"]):
            if not depth:
                return
            ways_out += 1
        ways_out += bool(chain[1:]) and chain[-1][0] in (["exit", "0"], ["travis_terminate", "0"])
        is_passed_over = chains[index + 1 : index + 2] == [[(["exit", "0"], "")]]
        is_passed_over = is_passed_over or not (index == last or depth)
        is_lost = is_passed_over and not (stops_at_failure or reads_status)
        rescue = False
        for words, sign in reversed(chain):
            if sign == "||":
                is_lost = rescue
            piped = sign == "|" and not pipes_fail and not reads_status
            rescue = words[0] in _RESCUES or words == ["exit", "0"]
            while words and _LEADS.fullmatch(words[0]):
                words = words[1:]
            if words:
                conditions = 0 if first[0] == "if" else sum(around) + is_gated + ways_out
                yield Command(tuple(words), bool(is_lost or piped or sign == "&"), conditions)


def _chains(script: str) -> Iterator[list[tuple[list[str], str]]]:
    """Commands joined by `&&`, `||` and `|`, each with the sign that follows it."""
    chain: list[tuple[list[str], str]] = []
    words: list[str] = []
    pieces = [*_PIECE.findall(script.replace("\\\n", " ")), ";"]
    for at, piece in enumerate(pieces):
        if piece == "\n" and pieces[at + 1 : at + 3] == [")", "||"]:
            continue  # That `||` is about the subshell's last command.
        if piece in ("&&", "||", "|", "&", ";", "\n"):
            if words:
                chain.append((words[:_MOST_WORDS], piece.strip(";\n")))
            if chain and chain[-1][1] in ("", "&"):
                yield chain
                chain = []
            words = []
        elif piece not in "()" and not piece.startswith("#"):
            words.append(piece)


def purpose_of(words: tuple[str, ...]) -> Purpose | None:
    """None for a command that only prepares or reports."""
    variables = tuple(filter(_VARIABLE.match, words))
    kept = (word for word in words if word not in variables and not word.startswith("+"))
    words = tuple(_PYTEST.sub("pytest", word) if "$" in word else word for word in kept)
    text = " ".join(words)
    prepares = is_install(text) or re.search(r"--version|/setup-|/install-", text)
    if not words or prepares or _NO_WORK.fullmatch(words[0]):
        return None
    if words[0] not in ("grep", "sed", "awk") and (found := _TOOL.search(text)):
        arguments = words[_word_at(words, found.end()) + 1 :]
        arguments += ("--cov",) * bool(_MEASURED.search(text, 0, found.start()))
        tool = {"py.test": "pytest", "_mocha": "mocha"}.get(found[0], found[found.lastgroup or 0])
        return Purpose(tool, found.lastgroup or "", variables + arguments)
    if words[0].startswith("python") and words[2:] and re.fullmatch(r"-\w*m", words[1]):
        words = words[2:]
    program = words[0].rpartition("/")[2]
    names = [word for word in words[1:] if word != "run" and not word.startswith("-")]
    if _RUNNER.match(program) or re.fullmatch(r"(?:ba|z)?sh|python[\d.]*|node", program):
        family = "any" if any(map(CHECK_NAME.search, names[:3])) else ""
        tool = "make" if "MAKE" in program else program
        return Purpose(tool, family, variables + tuple(word for word in words[1:] if word != "run"))
    is_script = re.search("[/.]", words[0]) and CHECK_NAME.search(words[0].partition("@")[0])
    family = "any" if is_script or {"test", "lint", "verify"} & set(names[:2]) else ""
    return Purpose(program.partition("@")[0], family, variables + words[1:])


def is_install(text: str) -> bool:
    return bool(_INSTALLS.match(text[:300]))


def _word_at(words: tuple[str, ...], offset: int) -> int:
    for index, word in enumerate(words):
        offset -= len(word) + 1
        if offset < 0:
            return index
    return len(words)
