"""Follows a command through package scripts, make targets and shell scripts to its programs."""

import fnmatch
import re
import shlex
from dataclasses import dataclass, field
from itertools import takewhile
from typing import NamedTuple

from duscode.actors.drivers.toolchains import makefile
from duscode.actors.drivers.toolchains.project import Documents, join, table
from duscode.actors.drivers.toolchains.words import Words, simple_commands, unwrapped

_MAX_DEPTH = 8
_MAX_COMMANDS = 500
_MAX_CHARACTERS = 200_000
_PACKAGE_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_ACROSS_WORKSPACES = {"-r", "--recursive", "--workspaces", "-ws", "workspaces"}
_KEYWORDS = {"if", "then", "else", "elif", "fi", "for", "while", "do", "done", "case", "{", "}"}
_WITHOUT_VERDICT = re.compile(r"(echo|printf|export|set|unset)( |$)|(source|\.) \S*/activate$")
_BUNS_OWN = (("bun", "test"), ("bun", "build"))
_CHANGES_FOLDER = ("-C", "--cwd", "--dir", "--prefix")


class Step(NamedTuple):
    words: Words
    """The program, without its launchers, and its arguments."""
    folder: str

    @property
    def across_workspaces(self) -> bool:
        return self.words[0] in _PACKAGE_MANAGERS and not _ACROSS_WORKSPACES.isdisjoint(self.words)


@dataclass
class Script:
    steps: list[Step] = field(default_factory=list)
    text: str = ""
    """All the shell text that was followed."""
    understood: bool = True
    """False if it has a pipe, a branch or anything else that may skip or hide a step."""


def follow(documents: Documents, command: str, folder: str = "") -> Script:
    """The programs that the command runs, in order, as far as the project's files tell."""
    follower = _Follower(documents)
    follower.shell(command, folder, 0)
    return follower.script


def _script_patterns(words: Words) -> list[str]:
    """The package scripts that one command starts by pattern, as `run-s lint:*` does."""
    if words[0] in ("run-s", "run-p", "npm-run-all"):
        return [word.split(" ")[0] for word in words[1:] if not word.startswith("-")]
    prefix = re.fullmatch(r"pnpm run /\^([\w:-]+)(\.\*)?/", " ".join(words))
    return [f"{prefix[1]}*"] if prefix else []


class _Follower:
    def __init__(self, documents: Documents) -> None:
        self.script = Script()
        self._documents = documents
        self._commands = 0

    def shell(self, text: str, folder: str, depth: int) -> None:
        if len(self.script.text) + len(text) > _MAX_CHARACTERS:
            self.script.understood = False
            return
        self.script.text += f"{text}\n"
        outer: list[str] = []  # A `cd` ends with its subshell.
        for words in self._split(text):
            if words == ("(",):
                outer.append(folder)
                continue
            if words == (")",):
                folder = outer.pop() if outer else folder
                continue
            self._commands += 1
            if depth > _MAX_DEPTH or self._commands > _MAX_COMMANDS:
                self.script.understood = False
                return
            if words[0] == "cd":
                folder = join(folder, words[-1])
            elif not _WITHOUT_VERDICT.match(" ".join(words)):
                self._run(Step(words, folder), depth + 1)

    def _split(self, text: str) -> list[Words]:
        commands: list[Words] = []
        variables: dict[str, str] = {}
        for line in filter(str.strip, text.replace("\\\n", " ").splitlines()):
            if assigned := re.match(r"""\s*(?:export )?(\w+)=(["']?)([\w ./=-]*)\2$""", line):
                self.script.understood &= assigned[1] not in variables
                variables.setdefault(assigned[1], assigned[3])
            line = re.sub(r"\$\{?(\w+)\}?", lambda use: variables.get(use[1], use[0]), line)
            try:
                for words, operator in simple_commands(line):
                    branches = len(list(takewhile(_KEYWORDS.__contains__, words)))
                    self.script.understood &= operator in ("", ";", "&&") and not branches
                    if program := unwrapped(words[branches:]):
                        commands.append(program)
                    commands += [(sign,) for sign in operator if sign in "()"]
            except ValueError:
                self.script.understood = False
        self.script.understood &= not re.search(r"`|^[ \t]*set \+e", text, re.M)
        return commands

    def _run(self, step: Step, depth: int) -> None:
        if patterns := _script_patterns(step.words):
            followed = self._matching_scripts(patterns, step.folder, depth)
        elif step.words[0] in _PACKAGE_MANAGERS and not step.across_workspaces:
            followed = self._package_script(step, depth)
        elif step.words[0] == "make":
            followed = self._make(step, depth)
        else:
            followed = self._shell_script(step, depth)
        if not followed:
            self.script.steps.append(step)

    def _package_script(self, step: Step, depth: int) -> bool:
        words = [word for word in step.words[1:] if word not in ("-s", "--silent", "--")]
        words = words[1:] if words[:1] in (["run"], ["run-script"]) else words
        if len(words) > 2 and words[0] in _CHANGES_FOLDER:
            rest = words[3:] if words[2] == "run" else words[2:]
            moved = Step((step.words[0], "run", *rest), join(step.folder, words[1]))
            return self._package_script(moved, depth)
        name, *arguments = words or [""]
        scripts = table(self._documents.json(join(step.folder, "package.json")), "scripts")
        if not isinstance(scripts.get(name), str) or step.words[:2] in _BUNS_OWN:
            return False
        self.script.understood &= not any(re.match("-w|--workspace|--prefix", w) for w in arguments)
        for hook, more in ((f"pre{name}", []), (name, arguments), (f"post{name}", [])):
            if isinstance(scripts.get(hook), str):
                self.shell(f"{scripts[hook]} {shlex.join(more)}", step.folder, depth)
        return True

    def _matching_scripts(self, patterns: list[str], folder: str, depth: int) -> bool:
        """These may run side by side, or stop one another, so the order of steps proves nothing."""
        self.script.understood = False
        names = table(self._documents.json(join(folder, "package.json")), "scripts")
        matching = [name for pattern in patterns for name in fnmatch.filter(names, pattern)]
        for name in matching[:_MAX_COMMANDS]:
            self.shell(shlex.join(("npm", "run", name)), folder, depth)
        return bool(matching)

    def _make(self, step: Step, depth: int) -> bool:
        texts = (self._documents.text(join(step.folder, name)) for name in makefile.NAMES)
        rules = makefile.parsed(next(filter(None, texts), ""))
        targets = [word for word in step.words[1:] if not re.match(r"-|.*=", word)]
        if not targets or "-C" in step.words or not set(targets) <= set(rules.rules):
            return False
        self.script.understood &= rules.plain and set(step.words[1:]) <= {*targets, "-s"}
        self.script.text += rules.exports
        made: set[str] = set()
        for target in targets:
            self._target(rules, target, made, step.folder, depth)
        return True

    def _target(
        self, rules: makefile.Makefile, name: str, made: set[str], folder: str, depth: int
    ) -> None:
        if name in made or name not in rules.rules:
            return
        made.add(name)
        if depth > _MAX_DEPTH:
            self.script.understood = False
            return
        for prerequisite in rules.rules[name].prerequisites:
            self._target(rules, prerequisite, made, folder, depth + 1)
        for line in map(rules.expand, rules.rules[name].recipe):
            self.script.understood &= not re.match(r"[@+ ]*-", line)
            self.shell(line.lstrip("@+- "), folder, depth)

    def _shell_script(self, step: Step, depth: int) -> bool:
        by_shell = step.words[0] in ("sh", "bash")
        path = step.words[by_shell] if len(step.words) > by_shell else ""
        if by_shell and path == "-c" and len(step.words) == 3:
            self.shell(step.words[2], step.folder, depth)
            return True
        if not by_shell and "/" not in path:
            return False
        text = self._documents.text(join(step.folder, path))
        if not text or not (by_shell or re.match(r"#!.*\b(ba)?sh\b", text)):
            return False
        self.shell(
            re.sub(r'"?\$[@*]"?', lambda _: shlex.join(step.words[by_shell + 1 :]), text),
            step.folder,
            depth,
        )
        return True
