"""Reads a Makefile's plain rules and variables, without running make."""

import re
from dataclasses import dataclass, field
from functools import lru_cache

NAMES = ("GNUmakefile", "makefile", "Makefile")
_MAX_EXPANSION = 10_000
_VARIABLE = re.compile(r"(?:export |override )?([\w.-]+)\s*(\?|\+|:{0,2})=(.*)")
_RULE = re.compile(r"([^\s:=#][^:=#]*)::?([^=#;]*)(?:;(.*)|#.*)?$")
_REFERENCE = re.compile(r"\$\$|\$[({]([\w.-]+)[)}]")


@dataclass
class Rule:
    prerequisites: list[str] = field(default_factory=list)
    recipe: list[str] = field(default_factory=list)


class Makefile:
    def __init__(self, text: str) -> None:
        self.rules: dict[str, Rule] = {}
        self.plain = not re.search(r"^(-?include|\.IGNORE|\.ONESHELL|MAKEFLAGS)\b", text, re.M)
        """Whether the rules as read are all there is to what make runs."""
        self.exports = "".join(re.findall(r"^export .*\n", text, re.M))
        self._variables = {"MAKE": "make"}
        current: list[Rule] = []
        for line in text.replace("\\\n", " ").splitlines():
            if line.lstrip("\t@").startswith(("$(info ", "$(warning ")):
                continue
            if line.startswith("\t"):
                for rule in current:
                    rule.recipe.append(line.strip())
            elif variable := _VARIABLE.match(line):
                self._assign(variable[1], variable[2], variable[3].split("#")[0].strip())
            elif header := _RULE.match(line):
                current = [self.rules.setdefault(name, Rule()) for name in header[1].split()]
                for rule in current:
                    rule.prerequisites += self.expand(header[2]).replace("|", " ").split()
                    rule.recipe += [header[3].strip()] if header[3] else []
            elif line.startswith(("ifeq", "ifneq", "ifdef", "ifndef")):
                self.plain = False

    def expand(self, text: str) -> str:
        """The text with the file's own variables filled in. Functions stay as they are."""
        for _ in range(5):
            text = _REFERENCE.sub(self._value, text[:_MAX_EXPANSION])
        return text.replace("$$", "$")

    def _value(self, reference: re.Match[str]) -> str:
        return self._variables.get(reference[1], "") if reference[1] else "$$"

    def _assign(self, name: str, operator: str, value: str) -> None:
        if operator == "+":
            value = f"{self._variables.get(name, '')} {value}"
        if operator != "?" or name not in self._variables:
            self._variables[name] = value[:_MAX_EXPANSION]


@lru_cache(maxsize=8)
def parsed(text: str) -> Makefile:
    """Following one command can come back to a Makefile hundreds of times."""
    return Makefile(text)
